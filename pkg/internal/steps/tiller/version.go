package tiller

import (
	"context"
	"crypto/tls"
	"fmt"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/util/podutils"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/helm2"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
)

// ClientTLS is how a client talks to a Tiller that serves TLS, as in Helm 2's flags.
type ClientTLS struct {
	// Enable uses TLS without checking the server. Verify checks it against CACert and Hostname.
	Enable, Verify              bool
	CACert, Cert, Key, Hostname string
}

// AskVersion asks a ready Tiller pod for its version, over a port-forward.
func AskVersion(
	ctx context.Context,
	cluster *kube.Cluster,
	namespace string,
	client ClientTLS,
) (*helm2.Version, error) {
	transport, err := client.credentials()
	if err != nil {
		return nil, err
	}
	pods, err := cluster.Typed.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: podSelector})
	if err != nil {
		return nil, fmt.Errorf("looking for Tiller: %w", err)
	}
	i := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp == nil && podutils.IsPodReady(&pod)
	})
	if i < 0 {
		return nil, fmt.Errorf("no Tiller pod is ready in namespace %s; `tiller status` says why", namespace)
	}
	pod := pods.Items[i]
	switch server := describe(pod.Spec); {
	case server.tls && !client.Enable && !client.Verify:
		return nil, fmt.Errorf("the Tiller in %s serves TLS; use --tls or --tls-verify", namespace)
	case server.tlsVerify && client.Cert == "":
		return nil, fmt.Errorf("the Tiller in %s requires a client certificate; use --tls-cert and --tls-key", namespace)
	}

	address, stop, err := cluster.Forward(ctx, namespace, pod.Name, grpcPort)
	if err != nil {
		return nil, err
	}
	defer stop()
	connection, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(transport),
		grpc.WithNoProxy())
	if err != nil {
		return nil, err
	}
	defer func() { _ = connection.Close() }()
	version, err := helm2.AskVersion(ctx, connection)
	if err != nil {
		return nil, fmt.Errorf("asking pod/%s for its version: %s", pod.Name, status.Convert(err).Message())
	}
	return &version, nil
}

func (c ClientTLS) credentials() (credentials.TransportCredentials, error) {
	if !c.Enable && !c.Verify {
		return insecure.NewCredentials(), nil
	}
	config := &tls.Config{InsecureSkipVerify: !c.Verify, ServerName: c.Hostname, MinVersion: tls.VersionTLS12}
	if c.Cert != "" || c.Key != "" {
		pair, err := tls.LoadX509KeyPair(c.Cert, c.Key)
		if err != nil {
			return nil, fmt.Errorf("reading --tls-cert and --tls-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if c.Verify {
		var err error
		if _, config.RootCAs, err = readAuthority(c.CACert); err != nil {
			return nil, fmt.Errorf("--tls-verify needs --tls-ca-cert: %w", err)
		}
	}
	return credentials.NewTLS(config), nil
}
