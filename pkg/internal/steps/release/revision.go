package release

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

const (
	// stampKey names both the chart annotation that holds a stamp, and the label
	// with the number of the last revision that the plugin made, which helm upgrade inherits.
	stampKey    = object.Prefix + "revision"
	stampFormat = 1
)

// stamp is what the plugin keeps with a revision, beyond what Helm stores.
type stamp struct {
	Format int `json:"format"`
	// Revision and Manifest bind it to its revision, since helm rollback copies it to another.
	Revision int    `json:"revision"`
	Manifest string `json:"manifest"`

	// Helm is the version that rendered the chart. A stamp that lacks it is from before the plugin had Helm 4.
	Helm helm.Version `json:"helm,omitempty"`
	// Chart is empty when the inputs are not known.
	Chart        string `json:"chart,omitempty"`
	PostRenderer string `json:"postRenderer,omitempty"`
	Patches      string `json:"patches,omitempty"`
	Mirrors      string `json:"mirrors,omitempty"`
	// Integers holds a JSON pointer to each value that was one. Helm's JSON does not tell them from floats, but
	// templates do.
	Integers []string `json:"integers,omitempty"`
	// Output is the digest of the templates' text.
	Output string `json:"output,omitempty"`
	// Rendered is the digest of the manifest before post-rendering.
	Rendered       string          `json:"rendered,omitempty"`
	IsInstall      bool            `json:"isInstall,omitempty"`
	ReusedDefaults bool            `json:"reusedDefaults,omitempty"`
	APIs           helm.APIAnswers `json:"apis,omitzero"`
	// Tested says that the step asks for the chart's tests. Their results are with the hooks, as after helm test.
	Tested bool `json:"tested,omitempty"`
	// CRDs names what was applied beside the manifest, and outlives the release.
	CRDs []object.Ref `json:"crds,omitempty"`

	// Sensitive holds JSON pointers into the values.
	Sensitive []string `json:"sensitive,omitempty"`
	// SensitiveNames says that one of those values has gone into the name of an object.
	SensitiveNames bool `json:"sensitiveNames,omitempty"`
	// Adopted holds the objects that the release has and did not create.
	Adopted []adoption `json:"adopted,omitempty"`
	// Postponed holds the objects that have left the manifest, and could not be pruned yet.
	Postponed []postponed `json:"postponed,omitempty"`
	// ForeignValues says that the values came from a revision that someone else made.
	ForeignValues bool `json:"foreignValues,omitempty"`
}

type adoption struct {
	object.Ref
	Origin remove.Origin `json:"origin"`
}

type postponed struct {
	object.Ref
	// Keep says that its manifest had helm.sh/resource-policy: keep.
	Keep bool `json:"keep,omitempty"`
	// Unconfirmed says that pruning it needs --prune, since all of the release's objects left with it.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
}

// revision is what Helm stores of an install, an upgrade or a rollback, and what it means.
type revision struct {
	release *helm.Release
	// stamp is nil for a revision that someone else made.
	stamp *stamp
	// objects are the manifest's, as Helm writes them: with their namespace and its marks of ownership.
	objects []*object.Object
	// apis is what placed the objects in their namespaces, or nil.
	apis *kube.APIs
	// overridden holds the objects of which the manifest has a different copy further down.
	overridden []*object.Object
}

// wasRenderedHere reports whether the plugin has rendered the revision, and not merely put a stamp on it.
func (r *revision) wasRenderedHere() bool { return r.stamp != nil && r.stamp.Chart != "" }

// wasInstall reports whether the chart was rendered for an install. Helm's own revision tells only by its number,
// or by its description if it follows an uninstall.
func (r *revision) wasInstall() bool {
	if r.wasRenderedHere() {
		return r.stamp.IsInstall
	}
	return r.release.Version == 1 || r.release.Info.Description == "Install complete"
}

// hookObjects returns the objects of the hooks that an install, an upgrade, a rollback or the step's tests can leave
// in the cluster.
func (r *revision) hookObjects() []*object.Object {
	var objects []*object.Object
	for _, hook := range r.release.Hooks {
		if (isNeverRun(hook) && !r.runsTest(hook)) ||
			!slices.ContainsFunc(hook.Events, func(event helm.HookEvent) bool { return !isDeleteEvent(event) }) {
			continue
		}
		// A hook that cannot be parsed has never been created.
		found, _ := object.ParseStored(hook.Path, []byte(hook.Manifest))
		for _, obj := range found {
			if r.apis != nil {
				r.apis.Place(obj, r.release.Namespace)
			}
		}
		objects = append(objects, found...)
	}
	return objects
}

func (r *revision) status() helm.Status { return r.release.Info.Status }

// stampOf returns the stamp in a revision, which may have been made for another.
func stampOf(release *helm.Release) *stamp {
	found := &stamp{}
	if json.Unmarshal([]byte(release.Chart.Metadata.Annotations[stampKey]), found) != nil || found.Format != stampFormat {
		return nil
	}
	return found
}

func (s *stamp) belongsTo(release *helm.Release) bool {
	return s != nil && s.Revision == release.Version && s.Manifest == helm.Digest(release.Manifest)
}

// seal writes the stamp into the revision.
func (r *revision) seal() {
	r.stamp.Format, r.stamp.Revision, r.stamp.Manifest = stampFormat, r.release.Version, helm.Digest(r.release.Manifest)
	r.stamp.Integers = values.Integers(r.release.Config)
	data, _ := json.Marshal(r.stamp)
	loaded, metadata := *r.release.Chart, *r.release.Chart.Metadata
	metadata.Annotations = with(metadata.Annotations, map[string]string{stampKey: string(data)})
	loaded.Metadata = &metadata
	r.release.Chart = &loaded
	r.release.Labels = with(r.release.Labels, map[string]string{stampKey: strconv.Itoa(r.release.Version)})
}

// parse reads the manifest's objects. Without apis they stay as rendered.
func (r *revision) parse(
	env *engine.Env,
	apis *kube.APIs,
	parse func(string, []byte) ([]*object.Object, error),
) (err error) {
	if r.objects, err = parse(object.Manifest, []byte(r.release.Manifest)); err != nil {
		return fmt.Errorf("revision %d: %w", r.release.Version, err)
	}
	all := slices.Clip(r.objects)
	for _, hook := range r.release.Hooks {
		if hook.Kind == object.Secret {
			secrets, _ := object.ParseStored(hook.Path, []byte(hook.Manifest))
			all = append(all, secrets...)
		}
	}
	env.Secrets.AddSecrets(all...)
	env.Secrets.AddInputs(r.release.Config, all)
	if apis == nil {
		return nil
	}
	apis = apis.With(r.objects)
	r.apis = apis
	for _, obj := range r.objects {
		obj.SetGroupVersionKind(apis.Moved(obj.GroupVersionKind()))
		apis.Place(obj, r.release.Namespace)
		markOwned(obj, r.release)
	}
	r.keepLastCopies()
	return nil
}

// keepLastCopies leaves one of the objects that have the same name. Helm writes them all, so the last one stays.
func (r *revision) keepLastCopies() {
	last := map[object.Ref]*object.Object{}
	for _, obj := range r.objects {
		last[object.RefOf(obj)] = obj
	}
	r.objects = slices.DeleteFunc(slices.Clone(r.objects), func(obj *object.Object) bool {
		kept := last[object.RefOf(obj)]
		if reference.HasPlaceholder(object.RefOf(obj)) {
			return false
		}
		if !reflect.DeepEqual(kept, obj) {
			r.overridden = append(r.overridden, obj)
		}
		return kept != obj
	})
}

func with[K comparable, V any](base, extra map[K]V) map[K]V {
	merged := map[K]V{}
	maps.Copy(merged, base)
	maps.Copy(merged, extra)
	return merged
}

// moveToServedAPI gives a stored object the version in which the cluster serves its kind, and reports whether there is
// one.
func moveToServedAPI(obj *object.Object, apis *kube.APIs) bool {
	resource, served := apis.Successor(obj.GroupVersionKind())
	if served {
		obj.SetAPIVersion(resource.GroupVersion().String())
	}
	return served
}
