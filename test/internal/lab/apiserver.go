package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// startAPIServer runs etcd and kube-apiserver on loopback, and returns the path of an administrator's kubeconfig.
func (c *Cluster) startAPIServer() (string, error) {
	dir, err := os.MkdirTemp("", "kubectl-bootstrap-apiserver")
	if err != nil {
		return "", err
	}
	var running []*exec.Cmd
	c.stop = func() error {
		for _, cmd := range running {
			_ = cmd.Process.Kill() // it may have ended by itself
			_ = cmd.Wait()
		}
		return os.RemoveAll(dir)
	}
	ports, err := freePorts(3)
	if err != nil {
		return "", err
	}
	etcd, peer := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1]
	kubeconfig, err := writeCredentials(dir, "https://127.0.0.1:"+ports[2])
	if err != nil {
		return "", err
	}
	if err := c.audit.setUp(dir); err != nil {
		return "", err
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return "", err
	}
	defer log.Close()
	for _, program := range [][]string{
		{
			"etcd", "--data-dir=etcd", "--listen-client-urls=" + etcd, "--advertise-client-urls=" + etcd,
			"--listen-peer-urls=" + peer, "--unsafe-no-fsync",
		},
		{
			"kube-apiserver", "--etcd-servers=" + etcd, "--bind-address=127.0.0.1", "--secure-port=" + ports[2],
			"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
			"--tls-cert-file=server.crt", "--tls-private-key-file=server.key", "--token-auth-file=tokens",
			"--authorization-mode=RBAC",
			"--service-account-key-file=server.key", "--service-account-signing-key-file=server.key",
			"--service-account-issuer=test",
			"--audit-policy-file=" + auditPolicyFile, "--audit-log-path=" + auditLogFile,
			// No controller makes the default ServiceAccount, without which this one refuses every pod.
			"--disable-admission-plugins=ServiceAccount",
		},
	} {
		path, err := c.hack("tool", program[0])
		if err != nil {
			return "", err
		}
		cmd := exec.Command(path, program[1:]...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
		cmd.Env = append(cmd.Environ(), lessGarbageCollection)
		if err := cmd.Start(); err != nil {
			return "", err
		}
		running = append(running, cmd)
	}
	if err := awaitReady(kubeconfig); err != nil {
		said, _ := os.ReadFile(log.Name())
		return "", fmt.Errorf("waiting for the API server: %w\n%s", err, said)
	}
	return kubeconfig, nil
}

func freePorts(count int) ([]string, error) {
	var ports []string
	for range count {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}

func writeCredentials(dir, server string) (kubeconfig string, err error) {
	certificate, key, err := certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return "", err
	}
	token, kubeconfig := rand.Text(), filepath.Join(dir, "kubeconfig")
	return kubeconfig, errors.Join(
		certutil.WriteCert(filepath.Join(dir, "server.crt"), certificate),
		keyutil.WriteKey(filepath.Join(dir, "server.key"), key),
		os.WriteFile(
			filepath.Join(dir, "tokens"),
			fmt.Appendf(
				nil,
				"%s,admin,admin,system:masters\n%[1]s%[2]s,%[2]s,%[2]s,system:masters\n",
				token,
				auditedUser,
			),
			0o600,
		),
		clientcmd.WriteToFile(clientcmdapi.Config{
			CurrentContext: Context,
			Contexts:       map[string]*clientcmdapi.Context{Context: {Cluster: Context, AuthInfo: Context}},
			Clusters:       map[string]*clientcmdapi.Cluster{Context: {Server: server, CertificateAuthorityData: certificate}},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{Context: {Token: token}},
		}, kubeconfig))
}

func awaitReady(kubeconfig string) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(
		context.Background(),
		200*time.Millisecond,
		time.Minute,
		true,
		func(ctx context.Context) (bool, error) {
			return client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() == nil, nil
		},
	)
}
