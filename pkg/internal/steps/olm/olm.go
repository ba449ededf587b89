// Package olm installs, upgrades and removes Operator Lifecycle Manager.
package olm

import (
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/lease"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/staged"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// OLM is the engine.Component for OLM.
type OLM struct {
	spec spec.OLM
	// releases holds what has been loaded, by the version that was asked for.
	releases map[string]*release
	// loaded is the release that Load has chosen, or nil.
	loaded *release
	// resolved and files are the mirror's.
	resolved string
	files    *fetch.Client
}

// New returns the component for settings whose defaults are set.
func New(settings spec.OLM) *OLM { return &OLM{spec: settings, releases: map[string]*release{}} }

func inventoryKey() staged.Key { return staged.Key{Namespace: metav1.NamespaceSystem, Type: "olm"} }

// Lock implements engine.Locker.
func (*OLM) Lock() *lease.Key { return inventoryKey().Lock() }

// Load implements engine.Component. Which release is needed may depend on what is installed.
func (o *OLM) Load(ctx context.Context, env *engine.Env) (err error) {
	found := &installation{}
	if env.Cluster != nil {
		if found, err = inspect(ctx, env.Cluster); err != nil {
			return err
		}
	}
	o.resolved = env.Resolved
	o.loaded, err = o.choose(ctx, env, found)
	return err
}

// Inputs implements engine.Reader.
func (o *OLM) Inputs() engine.Inputs {
	if o.loaded == nil {
		return engine.Inputs{}
	}
	inputs := engine.Inputs{Parts: map[string]any{"release files": o.loaded.objects}}
	if o.spec.Version != "" {
		inputs.Resolved = o.loaded.version
	}
	return inputs
}

// Render implements engine.Component.
func (o *OLM) Render(ctx context.Context, env *engine.Env) ([]*object.Object, error) {
	wanted, err := o.choose(ctx, env, &installation{})
	if err != nil {
		return nil, err
	}
	return wanted.customized(o.spec), nil
}

// choose returns the release to converge on, or nil if the cluster's OLM is to be left as it is.
func (o *OLM) choose(ctx context.Context, env *engine.Env, found *installation) (*release, error) {
	switch {
	case found.foreign != nil:
		found.warnOfForeign(ctx)
		return nil, nil
	case o.spec.Version == "" && !isNewer(found.version, spec.DefaultOLMVersion):
		return o.release(ctx, spec.DefaultOLMVersion)
	case o.spec.Version == "":
		wanted, err := o.release(ctx, found.version)
		// Without a setting to carry out, the files would only have served to repair it.
		if err != nil && ctx.Err() == nil && o.spec.Image+o.spec.ImagePullPolicy == "" && *o.spec.DefaultCatalog {
			progress.Warn(ctx, "leaving OLM %s as it is: %v", found.version, err)
			return nil, nil
		}
		return wanted, err
	}
	wanted, err := o.release(ctx, o.spec.Version)
	if err == nil && isNewer(found.version, wanted.version) && !env.Force {
		return nil, fmt.Errorf("OLM %s is installed, and %s is older; --force would downgrade it", found.version,
			wanted.version)
	}
	return wanted, err
}

func (o *OLM) release(ctx context.Context, version string) (*release, error) {
	if loaded := o.releases[version]; loaded != nil {
		return loaded, nil
	}
	from := mirror{location: o.spec.Source, needsCatalog: *o.spec.DefaultCatalog, resolved: o.resolved, files: o.files}
	loaded, err := from.release(ctx, version)
	o.releases[version] = loaded
	return loaded, err
}

// PlanInstall implements engine.Component.
func (o *OLM) PlanInstall(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	if err := awaitNamespaces(ctx, env); err != nil {
		return nil, err
	}
	found, err := inspect(ctx, env.Cluster)
	if err != nil {
		return nil, err
	}
	wanted, err := o.choose(ctx, env, found)
	if err != nil {
		return nil, err
	}
	if wanted == nil {
		return planWaiting(ctx, env, found), nil
	}
	objects := wanted.customized(o.spec)
	if !found.inventory.Exists() && found.version != "" {
		if err := o.adoptDropped(ctx, env, found, wanted, objects); err != nil {
			return nil, err
		}
	}
	var plan *engine.Plan
	plan, err = staged.PlanInstall(ctx, env, staged.Set{
		Key:       inventoryKey(),
		Inventory: found.inventory,
		Objects:   objects,
		Version:   wanted.version,
		Outputs:   outputs(wanted.version),
		Remember:  true,
		Await: func(ctx context.Context, applied []*object.Object) error {
			if plan.Ready {
				return nil
			}
			return awaitServing(ctx, env, applied)
		},
	})
	if err != nil {
		return nil, err
	}
	plan.PreviousVersion = found.version
	plan.Ready = plan.Ready && env.Waiter.AllReady(ctx, found.vitals()) && rolledOut(found.csv)(found.deployment).Ready
	return plan, nil
}

// adoptDropped enters into the inventory what another installer has made and objects no longer
// holds, so that it is pruned as if the plugin had made it.
func (o *OLM) adoptDropped(
	ctx context.Context,
	env *engine.Env,
	found *installation,
	wanted *release,
	objects []*object.Object,
) error {
	earlier := wanted
	if found.version != wanted.version {
		if loaded, err := o.release(ctx, found.version); err == nil {
			earlier = loaded
		} else {
			progress.Warn(ctx, "not pruning what OLM %s had and %s has not: %v", found.version, wanted.version, err)
		}
	}
	kept := object.ByRef(objects)
	dropped := slices.DeleteFunc(slices.Clone(earlier.objects), func(obj *object.Object) bool {
		return kept[object.RefOf(obj)] != nil
	})
	live, err := env.Cluster.Live(ctx, dropped)
	for i, obj := range live {
		// A catalog that has been pointed at another image is its user's.
		if obj != nil && object.String(obj, "spec", "image") == object.String(dropped[i], "spec", "image") {
			found.inventory.Entries = append(found.inventory.Entries, staged.Entry{Ref: object.RefOf(obj)})
		}
	}
	return err
}

// planWaiting is the plan for an OLM that is not to be written to.
func planWaiting(ctx context.Context, env *engine.Env, found *installation) *engine.Plan {
	return &engine.Plan{
		State:   report.Current,
		Action:  report.Unchanged,
		Ready:   env.Waiter.AllReady(ctx, found.vitals()),
		Outputs: outputs(found.version),
		Version: found.version,
		Execute: func(ctx context.Context) (report.Outputs, error) {
			if !env.Wait {
				return outputs(found.version), nil
			}
			return outputs(found.version), env.Waiter.Ready(ctx, found.vitals())
		},
	}
}

func outputs(version string) report.Outputs {
	return report.Outputs{"subscription_resource": subscriptionCRD, "version": version}
}

// OutputNames returns those of the step's outputs.
func OutputNames() []string { return slices.Sorted(maps.Keys(outputs(""))) }
