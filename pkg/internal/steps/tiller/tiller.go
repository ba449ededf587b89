// Package tiller installs Helm 2's server, or takes over one that is running.
package tiller

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/Masterminds/semver/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/lease"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/staged"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

const stepType = "tiller"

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

func (t *Tiller) key() staged.Key { return staged.Key{Namespace: t.spec.Namespace, Type: stepType} }

// Lock implements engine.Locker.
func (t *Tiller) Lock() *lease.Key { return t.key().Lock() }

// Render implements engine.Component.
func (t *Tiller) Render(ctx context.Context, env *engine.Env) ([]*object.Object, error) {
	t.warnIfOpen(ctx)
	objects := t.objects(
		choices{version: cmp.Or(t.spec.Version, spec.DefaultTillerVersion), bindingName: t.newBindingName(false)},
	)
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
	chosen, err := t.chooseIdentity(ctx, env.Cluster, inventory)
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
		Await:     func(ctx context.Context, applied []*object.Object) error { return t.awaitRollout(ctx, env, applied) },
	})
	if err == nil {
		if t.warnIfOpen(ctx); existing != nil {
			plan.PreviousVersion = existing.version
		}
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

// OutputNames returns those of the step's outputs.
func OutputNames() []string { return slices.Sorted(maps.Keys(new(Tiller).outputs(""))) }
