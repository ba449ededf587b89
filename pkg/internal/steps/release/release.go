// Package release converges a Helm release.
//
// It is loaded, rendered and stored as by Helm, so Helm itself can read, upgrade
// and roll back the result. The life cycle between those is this package's own:
// Helm's actions render again after a preview, take no context, swallow failed
// deletions, and delete what a failed install had only adopted.
package release

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/charts"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/plugin"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/lease"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/patch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// FieldManager is Helm's own. Under any other, later upgrades by Helm 4 conflict or keep stale fields.
const FieldManager = "helm"

// Inputs is where releases get what their settings name.
type Inputs struct {
	Charts *charts.Finder
	// DirOf, if set, returns the folder at which the relative path in a field, such as "chart", starts.
	DirOf func(field string) string
	// Stdin, if set, reads the file named "-".
	Stdin   func() ([]byte, error)
	Flags   values.Flags
	Patches []patch.Source
	Origin  yamlfile.Origin
	// WillBeScaled, if set, reports whether another step has an autoscaler for a workload.
	WillBeScaled func(object.Ref) bool
}

// Release is the engine.Component for one Helm release.
type Release struct {
	spec   spec.Release
	inputs Inputs

	// Load sets these.
	chart     *charts.Chart
	patches   patch.List
	byVersion map[helm.Version]versioned
	// withVersion sets this.
	versioned
}

// New returns the component for settings, whose defaults and namespace are set.
func New(settings spec.Release, inputs Inputs) *Release {
	return &Release{spec: settings, inputs: inputs}
}

// SetFileDefaults gives a release the defaults that hold in a bootstrap file.
func SetFileDefaults(step *spec.Step, file *spec.Bootstrap) {
	step.Release.HelmVersion = cmp.Or(step.Release.HelmVersion, file.HelmVersion)
	// What the file says is all the values.
	step.Release.ResetValues = step.Release.ResetValues || !step.Release.ReuseValues
}

// Load implements engine.Component.
func (r *Release) Load(ctx context.Context, env *engine.Env) (err error) {
	s := r.spec
	if s.Chart == "" && s.Git == nil {
		return errors.New("no chart is named")
	}
	env.Secrets.Add(s.RepositoryPassword)
	ctx = plugin.WithTarget(ctx, env.Cluster, s.Namespace)
	if r.patches, err = patch.Parse(r.inputs.Patches); err != nil {
		return err
	}
	if err := r.loadVersioned(ctx, env); err != nil {
		return err
	}
	if err := r.findChart(ctx, env); err != nil {
		return err
	}
	return r.checkValuesAhead(ctx, env)
}

// Render implements engine.Component.
func (r *Release) Render(ctx context.Context, env *engine.Env) ([]*object.Object, error) {
	r, err := r.withVersion(ctx, r.offlineVersion())
	if err != nil {
		return nil, err
	}
	offline := *env
	offline.Cluster = nil
	rendered, err := r.renderOrExplain(ctx, &offline, r.firstInstall())
	if err == nil {
		err = r.checkValues(ctx, &offline, rendered, nil)
	}
	if err != nil {
		return nil, err
	}
	var objects []*object.Object
	if r.spec.CreateNamespace {
		objects = append(objects, r.decorateNew(env.NewNamespace(r.spec.Namespace)))
	}
	hooks, err := r.allHooks(rendered)
	if err != nil {
		return nil, err
	}
	objects = slices.Concat(objects, rendered.crds, rendered.objects, hooks)
	apis := env.Offline.With(objects).APIs()
	for _, obj := range objects {
		apis.Place(obj, r.spec.Namespace)
	}
	return objects, nil
}

// Wanted implements engine.Lister.
func (r *Release) Wanted(ctx context.Context, env *engine.Env) (engine.Wanted, error) {
	r, h, err := r.withHistory(ctx, env)
	if err != nil {
		return engine.Wanted{}, err
	}
	options, err := r.nextRevision(h)
	if err != nil {
		return engine.Wanted{}, err
	}
	rendered, err := r.renderOrExplain(ctx, env, options)
	if err != nil {
		return engine.Wanted{}, err
	}
	return engine.Wanted{
		Objects: object.RefsOf(slices.Concat(rendered.crds, rendered.objects, rendered.hookObjects())),
		MayGrow: rendered.mayGrow(),
	}, nil
}

// Lock implements engine.Locker.
func (r *Release) Lock() *lease.Key {
	return &lease.Key{Namespace: r.spec.Namespace, Name: "release." + r.spec.Name}
}

func (r *Release) writer(env *engine.Env) apply.Writer {
	writer := env.Writer()
	writer.Manager, writer.DropUnknownFields = FieldManager, r.spec.DisableOpenAPIValidation
	writer.WillBeScaled = r.inputs.WillBeScaled
	if r.spec.CreateNamespace {
		writer.NewNamespace = r.spec.Namespace
	}
	return writer
}

// waits reports whether the step waits for readiness.
func (r *Release) waits(env *engine.Env) bool { return env.Wait || r.spec.Atomic || r.spec.Test }

// awaited returns the objects whose readiness counts.
func (r *Release) awaited(objects []*object.Object) []*object.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(obj *object.Object) bool {
		return object.KindOf(obj) == object.Job && !r.spec.WaitForJobs
	})
}
