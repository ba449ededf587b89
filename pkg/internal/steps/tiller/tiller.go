// Package tiller installs Helm 2's server, or takes over one that is running.
package tiller

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/staged"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/textfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Tiller is the engine.Component for one namespace's Tiller.
type Tiller struct {
	spec spec.Tiller
	// certificates is the data of the TLS Secret, or nil without TLS.
	certificates map[string][]byte
}

// New returns the component for settings, whose defaults are set.
func New(settings spec.Tiller) *Tiller {
	// Tiller's tags all start with a v.
	if _, err := semver.StrictNewVersion(settings.Version); err == nil {
		settings.Version = "v" + settings.Version
	}
	return &Tiller{spec: settings}
}

func (t *Tiller) key() staged.Key { return staged.Key{Namespace: t.spec.Namespace, Type: "tiller"} }

// Load implements engine.Component. It refuses certificates with which Tiller would only crash.
func (t *Tiller) Load(context.Context, *engine.Env) error {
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

// Render implements engine.Component.
func (t *Tiller) Render(ctx context.Context, env *engine.Env) ([]*object.Object, error) {
	t.warnIfOpen(ctx)
	objects := t.objects(choices{version: cmp.Or(t.spec.Version, spec.DefaultTillerVersion), bindingName: t.newBindingName(false)})
	if t.spec.Namespace != metav1.NamespaceSystem {
		objects = append([]*object.Object{env.NewNamespace(t.spec.Namespace)}, objects...)
	}
	return objects, nil
}

// PlanInstall implements engine.Component.
func (t *Tiller) PlanInstall(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	namespace, err := env.MissingNamespace(ctx, t.spec.Namespace)
	if err != nil {
		return nil, err
	}
	inventory, err := staged.ReadInventory(ctx, env.Cluster, t.key())
	if err != nil {
		return nil, err
	}
	existing, err := t.readRunning(ctx, env.Cluster)
	if err != nil {
		return nil, err
	}
	chosen, err := t.chooseIdentity(ctx, env.Cluster, inventory, t.spec.ServiceAccount)
	if err != nil {
		return nil, err
	}
	chosen.version = chooseVersion(t.spec.Version, existing)
	if existing != nil && !env.Force {
		if err := t.refuseHarm(ctx, env, inventory, existing, chosen); err != nil {
			return nil, err
		}
	}
	plan, err := staged.PlanInstall(ctx, env, staged.Set{
		Key:       t.key(),
		Inventory: inventory,
		Objects:   t.objects(chosen),
		Version:   chosen.version,
		Outputs:   t.outputs(chosen.version),
		Namespace: namespace,
		Remember:  true,
		Leftovers: leftovers,
	})
	if err == nil {
		t.warnIfOpen(ctx)
	}
	return plan, err
}

func (t *Tiller) outputs(version string) report.Outputs {
	return report.Outputs{"namespace": t.spec.Namespace, "version": version}
}

// chooseVersion keeps a running Tiller that may be newer than the default: one whose tag is no version, too.
func chooseVersion(asked string, existing *running) string {
	if asked == "" && existing != nil && existing.version != "" && !isOlder(existing.version, spec.DefaultTillerVersion) {
		return existing.version
	}
	return cmp.Or(asked, spec.DefaultTillerVersion)
}

func isOlder(version, than string) bool {
	a, errA := semver.NewVersion(version)
	b, errB := semver.NewVersion(than)
	return errA == nil && errB == nil && a.LessThan(b)
}

// refuseHarm lists every change that would hide releases or weaken a running Tiller.
func (t *Tiller) refuseHarm(ctx context.Context, env *engine.Env, inventory *staged.Inventory, existing *running, chosen choices) error {
	var harms []string
	if isOlder(chosen.version, existing.version) {
		harms = append(harms, fmt.Sprintf("downgrade it from %s to %s", existing.version, chosen.version))
	}
	if existing.storage != t.spec.Storage {
		harms = append(harms, fmt.Sprintf("change its storage from %s to %s, which hides its releases (see --storage)", existing.storage, t.spec.Storage))
	}
	if existing.tls && t.certificates == nil {
		harms = append(harms, "drop its TLS (see --tls and --tls-verify)")
	} else if existing.tlsVerify && !t.spec.TLSVerify {
		harms = append(harms, "drop its TLS check of clients (see --tls-verify)")
	}
	if *t.spec.NetHost && !existing.hostNetwork {
		harms = append(harms, "give it the host network (see --net-host=false)")
	}
	if !inventory.Owns(bindingRef(chosen.bindingName)) {
		admin, err := t.isClusterAdmin(ctx, env.Cluster, existing.account)
		if err != nil {
			return err
		}
		if !admin {
			harms = append(harms, fmt.Sprintf("give it cluster-admin, which its ServiceAccount %q does not have", existing.account))
		}
	}
	if len(harms) == 0 {
		return nil
	}
	return fmt.Errorf("a Tiller runs in %s, and this would:\n- %s\nUse --force to do so anyway", t.spec.Namespace, strings.Join(harms, "\n- "))
}

func (t *Tiller) warnIfOpen(ctx context.Context) {
	if !t.spec.ListenLocalhost && !t.spec.TLSVerify {
		progress.Warn(ctx, "anyone who can reach Tiller's port is cluster-admin; close it with --listen-localhost or --tls-verify")
	}
}
