// Command tiller is a stand-in for Helm 2's Tiller, for tests that can pull no image. It serves the
// probes and GetVersion, reads the same flags and variables for them, and manages no releases.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"k8s.io/helm/pkg/proto/hapi/services"
	"k8s.io/helm/pkg/proto/hapi/version"
)

func main() {
	listen := flag.String("listen", ":44134", "address of the gRPC server")
	probeListen := flag.String("probe-listen", ":44135", "address of the probes")
	storage := flag.String("storage", "configmap", "where release records would be kept")
	flag.Parse()
	log.Fatal(serve(*listen, *probeListen, *storage))
}

func serve(listen, probeListen, storage string) error {
	if !slices.Contains([]string{"configmap", "secret", "memory", "sql"}, storage) {
		return fmt.Errorf("unknown storage driver %q", storage)
	}
	options, err := tlsOptions()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return err
	}
	tag := os.Getenv("STANDIN_VERSION")
	server := grpc.NewServer(options...)
	services.RegisterReleaseServiceServer(server, releaseService{tag: tag})

	history, _ := strconv.Atoi(os.Getenv("TILLER_HISTORY_MAX")) // as in Tiller, anything else means no limit
	log.Printf("Starting stand-in Tiller %s (tls=%t)", tag, len(options) > 0)
	log.Printf("GRPC listening on %s", listen)
	log.Printf("Storage driver is %s", storage)
	log.Printf("Max history per release is %d", history)

	probes := http.NewServeMux()
	probes.HandleFunc("/liveness", func(http.ResponseWriter, *http.Request) {})
	probes.HandleFunc("/readiness", func(http.ResponseWriter, *http.Request) {})
	failed := make(chan error)
	go func() { failed <- server.Serve(listener) }()
	go func() { failed <- http.ListenAndServe(probeListen, probes) }()
	return <-failed
}

// tlsOptions follows Tiller in taking any value of a variable, "false" too, for yes.
func tlsOptions() ([]grpc.ServerOption, error) {
	verify := os.Getenv("TILLER_TLS_VERIFY") != ""
	if !verify && os.Getenv("TILLER_TLS_ENABLE") == "" {
		return nil, nil
	}
	dir := os.Getenv("TILLER_TLS_CERTS")
	certificate, err := tls.LoadX509KeyPair(filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"))
	if err != nil {
		return nil, err
	}
	config := &tls.Config{Certificates: []tls.Certificate{certificate}}
	if verify {
		authority, err := os.ReadFile(filepath.Join(dir, "ca.crt"))
		if err != nil {
			return nil, err
		}
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		if !config.ClientCAs.AppendCertsFromPEM(authority) {
			return nil, errors.New("ca.crt holds no certificate")
		}
	}
	return []grpc.ServerOption{grpc.Creds(credentials.NewTLS(config))}, nil
}

// releaseService has GetVersion only; a call of any other method ends the process.
type releaseService struct {
	services.ReleaseServiceServer
	tag string
}

func (s releaseService) GetVersion(context.Context, *services.GetVersionRequest) (*services.GetVersionResponse, error) {
	return &services.GetVersionResponse{
		Version: &version.Version{SemVer: s.tag, GitCommit: "stand-in", GitTreeState: "clean"},
	}, nil
}
