package tiller

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// Load implements engine.Component. It refuses certificates with which Tiller would only crash.
func (t *Tiller) Load(_ context.Context, env *engine.Env) error {
	t.spec.Image = env.Mirrors.Image(t.spec.Image)
	if !t.spec.TLS && !t.spec.TLSVerify {
		return nil
	}
	cert, certErr := textfile.ReadFile(t.spec.TLSCert)
	key, keyErr := textfile.ReadFile(t.spec.TLSKey)
	if err := errors.Join(certErr, keyErr); err != nil {
		return fmt.Errorf("reading Tiller's certificate and key: %w", err)
	}
	if _, err := tls.X509KeyPair(cert, key); err != nil {
		return fmt.Errorf("%s and %s are not a certificate and its key: %w", t.spec.TLSCert, t.spec.TLSKey, err)
	}
	t.certificates = map[string][]byte{corev1.TLSCertKey: cert, corev1.TLSPrivateKeyKey: key}
	if !t.spec.TLSVerify {
		return nil
	}
	authority, _, err := readAuthority(t.spec.TLSCACert)
	t.certificates[corev1.ServiceAccountRootCAKey] = authority
	return err
}

func readAuthority(path string) ([]byte, *x509.CertPool, error) {
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the certificate authority: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return text, pool, nil
}

// Inputs implements engine.Reader.
func (t *Tiller) Inputs() engine.Inputs {
	return engine.Inputs{Parts: map[string]any{"certificates": t.certificates}}
}
