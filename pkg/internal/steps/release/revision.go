package release

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	helm "helm.sh/helm/v3/pkg/release"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

const (
	// stampKey names both the chart annotation that holds a stamp, and the label
	// with the number of the last revision that the plugin made, which helm upgrade inherits.
	stampKey    = object.Prefix + "revision"
	stampFormat = 1
)

// stamp is what the plugin keeps with a revision, beyond what Helm's record has.
type stamp struct {
	Format int `json:"format"`
	// Revision and Manifest bind it to its record, since helm rollback copies it to another.
	Revision int    `json:"revision"`
	Manifest string `json:"manifest"`

	// Chart is empty when the inputs are not known.
	Chart        string `json:"chart,omitempty"`
	PostRenderer string `json:"postRenderer,omitempty"`
	// Integers holds a JSON pointer to each value that was one. Helm's record does not tell them from floats, but
	// templates do.
	Integers []string `json:"integers,omitempty"`
	// Rendered is the digest of the manifest before post-rendering.
	Rendered       string     `json:"rendered,omitempty"`
	IsInstall      bool       `json:"isInstall,omitempty"`
	ReusedDefaults bool       `json:"reusedDefaults,omitempty"`
	APIs           apiAnswers `json:"apis,omitzero"`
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

// revision is one of Helm's records, and what it means.
type revision struct {
	record *helm.Release
	// stamp is nil for a revision that someone else made.
	stamp *stamp
	// objects are the manifest's, as Helm writes them: with their namespace and its marks of ownership.
	objects []*object.Object
	// apis is what placed the objects in their namespaces, or nil.
	apis *kube.APIs
	// serverSide says that Helm 4 applied the objects server-side, and will in its next upgrade.
	serverSide bool
}

// wasInstall reports whether the chart was rendered for an install. Helm's own record tells only by its number.
func (r *revision) wasInstall() bool {
	if r.stamp != nil && r.stamp.Chart != "" {
		return r.stamp.IsInstall
	}
	return r.record.Version == 1
}

// hookObjects returns the objects of the hooks that an install, an upgrade or a rollback can leave in the cluster.
func (r *revision) hookObjects() []*object.Object {
	var objects []*object.Object
	for _, hook := range r.record.Hooks {
		if isNeverRun(hook) ||
			!slices.ContainsFunc(hook.Events, func(event helm.HookEvent) bool { return !isDeleteEvent(event) }) {
			continue
		}
		// A hook that cannot be parsed has never been created.
		found, _ := object.ParseStored(hook.Path, []byte(hook.Manifest))
		for _, obj := range found {
			r.apis.Place(obj, r.record.Namespace)
		}
		objects = append(objects, found...)
	}
	return objects
}

func (r *revision) status() helm.Status { return r.record.Info.Status }

// stampOf returns the stamp in a record, which may have been made for another.
func stampOf(record *helm.Release) *stamp {
	found := &stamp{}
	if json.Unmarshal([]byte(record.Chart.Metadata.Annotations[stampKey]), found) != nil || found.Format != stampFormat {
		return nil
	}
	return found
}

func (s *stamp) belongsTo(record *helm.Release) bool {
	return s != nil && s.Revision == record.Version && s.Manifest == digestOf(record.Manifest)
}

// seal writes the stamp into the record.
func (r *revision) seal() {
	r.stamp.Format, r.stamp.Revision, r.stamp.Manifest = stampFormat, r.record.Version, digestOf(r.record.Manifest)
	r.stamp.Integers = values.Integers(r.record.Config)
	data, _ := json.Marshal(r.stamp)
	loaded, metadata := *r.record.Chart, *r.record.Chart.Metadata
	metadata.Annotations = with(metadata.Annotations, map[string]string{stampKey: string(data)})
	loaded.Metadata = &metadata
	r.record.Chart = &loaded
	r.record.Labels = with(r.record.Labels, map[string]string{stampKey: strconv.Itoa(r.record.Version)})
}

// parse reads the manifest's objects. Without apis they stay as rendered.
func (r *revision) parse(
	env *engine.Env,
	apis *kube.APIs,
	parse func(string, []byte) ([]*object.Object, error),
) (err error) {
	if r.objects, err = parse(object.Manifest, []byte(r.record.Manifest)); err != nil {
		return fmt.Errorf("revision %d: %w", r.record.Version, err)
	}
	all := slices.Clip(r.objects)
	for _, hook := range r.record.Hooks {
		if hook.Kind == object.Secret {
			secrets, _ := object.ParseStored(hook.Path, []byte(hook.Manifest))
			all = append(all, secrets...)
		}
	}
	env.Secrets.AddSecrets(all...)
	env.Secrets.AddInputs(r.record.Config, all)
	if apis == nil {
		return nil
	}
	apis = apis.With(r.objects)
	r.apis = apis
	for _, obj := range r.objects {
		obj.SetGroupVersionKind(apis.Moved(obj.GroupVersionKind()))
		apis.Place(obj, r.record.Namespace)
		markOwned(obj, r.record)
	}
	return nil
}

func with[K comparable, V any](base, extra map[K]V) map[K]V {
	merged := map[K]V{}
	maps.Copy(merged, base)
	maps.Copy(merged, extra)
	return merged
}

func digestOf(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil))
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
