// Package manifests is the step for plain objects: files, folders, URLs, kustomizations and inline ones.
package manifests

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/charts"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/lease"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/patch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/staged"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Type is the type of the inventories, and begins their Owners.
const Type = "manifests"

// Manifests is the engine.Component for one step's objects.
type Manifests struct {
	spec    spec.Manifests
	key     staged.Key
	shared  *Shared
	files   *charts.Finder
	patches []patch.Source
	// gitDir is where a git URL starts that is a path. commit is the one that has been read.
	gitDir, commit string
	// objects is nil until Load.
	objects []*object.Object
}

// New returns the component whose inventory is named FILE.STEP and lives in a
// namespace, which is the record's: the step's own may not exist before it has run.
func New(settings spec.Manifests, namespace, name string, shared *Shared, files *charts.Finder) *Manifests {
	return &Manifests{
		spec:   settings,
		key:    KeyOf(namespace, name),
		shared: shared,
		files:  files,
	}
}

// KeyOf returns the key of the inventory that is named FILE.STEP.
func KeyOf(namespace, name string) staged.Key {
	return staged.Key{Namespace: namespace, Type: Type, Name: name}
}

// Find returns a step for each inventory in a namespace, or in all for "".
func Find(ctx context.Context, cluster *kube.Cluster, namespace string) ([]spec.Step, error) {
	keys, err := staged.Find(ctx, cluster, Type, namespace)
	steps := make([]spec.Step, len(keys))
	for i, key := range keys {
		steps[i] = spec.Step{Name: key.Name, Manifests: &spec.Manifests{Namespace: key.Namespace}}
	}
	return steps, err
}

// Inventories returns those of the manifests steps in a namespace, or in all for "", by their steps' Owners.
func Inventories(ctx context.Context, cluster *kube.Cluster, namespace string) (map[string]*staged.Inventory, error) {
	found, err := staged.ReadInventories(ctx, cluster, Type, namespace)
	byOwner := make(map[string]*staged.Inventory, len(found))
	for key, inventory := range found {
		byOwner[path.Join(Type, key.Namespace, key.Name)] = inventory
	}
	return byOwner, err
}

// Describe names the step that an Owner stands for.
func Describe(owner string) string {
	file, step, _ := strings.Cut(path.Base(owner), ".")
	return fmt.Sprintf("the step %s of the file %s", step, file)
}

// sameFile reports whether two inventory names, or two steps' Owners, are of one bootstrap file.
func sameFile(a, b string) bool {
	fileA, _, _ := strings.Cut(a, ".")
	fileB, _, _ := strings.Cut(b, ".")
	return fileA == fileB
}

// Lock implements engine.Locker.
func (m *Manifests) Lock() *lease.Key { return m.key.Lock() }

// Load implements engine.Component.
func (m *Manifests) Load(ctx context.Context, env *engine.Env) (err error) {
	if len(m.spec.Paths)+len(m.spec.Objects) == 0 && m.spec.Git == nil {
		return errors.New("neither paths nor objects are given")
	}
	env.Secrets.Add(m.spec.RepositoryPassword)
	if m.objects, err = m.read(ctx, env); err != nil {
		return err
	}
	env.Secrets.AddSecrets(m.objects...)
	if err := m.applyPatches(ctx, env); err != nil {
		return err
	}
	placed, err := m.placed(ctx, env.Cluster)
	if err != nil || env.Mode == engine.ListObjects {
		return err
	}
	return m.shared.add(m.key.Name, placed)
}

// Inputs implements engine.Reader.
func (m *Manifests) Inputs() engine.Inputs {
	return engine.Inputs{Parts: map[string]any{"manifests": m.objects}, Resolved: m.commit}
}

// Wanted implements engine.Lister.
func (m *Manifests) Wanted(ctx context.Context, env *engine.Env) (engine.Wanted, error) {
	placed, err := m.placed(ctx, env.Cluster)
	return engine.Wanted{Objects: object.RefsOf(placed)}, err
}

// placed returns copies of the objects with their namespaces. That takes the cluster's APIs, as they are now.
func (m *Manifests) placed(ctx context.Context, cluster *kube.Cluster) ([]*object.Object, error) {
	apis, err := m.apis(ctx, cluster)
	if err != nil {
		return nil, err
	}
	placed := make([]*object.Object, len(m.objects))
	for i, obj := range m.objects {
		placed[i] = obj.DeepCopy()
		apis.Place(placed[i], m.spec.Namespace)
	}
	return placed, nil
}

// apis returns those of a cluster, which may be nil, with the kinds that the objects define.
func (m *Manifests) apis(ctx context.Context, cluster *kube.Cluster) (*kube.APIs, error) {
	if cluster == nil {
		return kube.Offline{}.APIs().With(m.objects), nil
	}
	apis, err := cluster.APIs(ctx)
	if err != nil {
		return nil, err
	}
	return apis.With(m.objects), nil
}

// Render implements engine.Component.
func (m *Manifests) Render(ctx context.Context, _ *engine.Env) ([]*object.Object, error) {
	objects, err := m.placed(ctx, nil)
	object.SortForInstall(objects)
	return objects, err
}

// PlanInstall implements engine.Component.
func (m *Manifests) PlanInstall(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	inventory, err := staged.ReadInventory(ctx, env.Cluster, m.key)
	if err != nil {
		return nil, err
	}
	set := staged.Set{Key: m.key, Inventory: inventory, WillBeScaled: m.shared.Scales}
	set.Origin = func(live *object.Object) remove.Origin { return OriginOf(env.Owner, inventory, live) }
	if set.Objects, err = m.placed(ctx, env.Cluster); err != nil {
		return nil, err
	}
	if err := markNamespaces(ctx, env, set.Objects); err != nil {
		return nil, err
	}
	return staged.PlanInstall(ctx, env, set)
}

// PlanRemoval implements engine.Component.
func (m *Manifests) PlanRemoval(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	inventory, err := staged.ReadInventory(ctx, env.Cluster, m.key)
	if err != nil {
		return nil, err
	}
	live, err := env.Cluster.Existing(ctx, inventory.Refs())
	if err != nil {
		return nil, err
	}
	inventory.Conceal(env.Secrets, live...)
	guard := env.Guard()
	guard.History = inventory.History(func(live *object.Object) remove.Origin {
		return OriginOf(env.Owner, inventory, live)
	})
	return staged.PlanRemoval(ctx, guard, env.Wait, m.key, inventory, live)
}

// Status implements engine.Component. The inventory holds no content, which may be secret, so only after Load does it
// find edits.
func (m *Manifests) Status(ctx context.Context, env *engine.Env) (*engine.Status, error) {
	inventory, err := staged.ReadInventory(ctx, env.Cluster, m.key)
	if err != nil {
		return nil, err
	}
	status, err := staged.Status(ctx, env, inventory)
	if err == nil && m.objects == nil {
		inventory.Conceal(env.Secrets, status.Objects...)
	}
	if err != nil || m.objects == nil || status.State == report.Absent || status.State == report.Broken {
		return status, err
	}
	if env.Mode != engine.ShowStatus {
		return status, nil // A preview asks only whether it is installed, after its objects have been refused.
	}
	tolerant := *env
	// What would become of the objects that have left is for plan to say.
	tolerant.Mode, tolerant.Others = engine.PreviewLater, nil
	plan, err := m.PlanInstall(ctx, &tolerant)
	if err != nil {
		return nil, err
	}
	status.State, status.Drift = plan.State, plan.Changes
	return status, nil
}
