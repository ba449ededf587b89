package patch

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Target is spec.PatchTarget. Its JSON goes into digests that are stored.
type Target struct {
	Group              string `json:"group,omitempty"`
	Version            string `json:"version,omitempty"`
	Kind               string `json:"kind,omitempty"`
	Name               string `json:"name,omitempty"`
	Namespace          string `json:"namespace,omitempty"`
	LabelSelector      string `json:"labelSelector,omitempty"`
	AnnotationSelector string `json:"annotationSelector,omitempty"`
}

// Placer gives an object the namespace that it will have in the cluster.
type Placer func(*object.Object)

type selector struct {
	target Target
	// home says that only an object in the step's namespace, or in none, matches.
	home                bool
	names               *types.SelectorRegex
	labels, annotations labels.Selector
	// wanted is the target as an error shows it.
	wanted string
}

func (t Target) compile() (compiled *selector, err error) {
	if t == (Target{}) {
		// More likely a slip of indentation than a wish.
		return nil, errors.New(`the target is empty; to patch every object, give it name: ".*"`)
	}
	compiled = &selector{target: t, wanted: t.describe()}
	compiled.names, err = types.NewSelectorRegex(&types.Selector{ResId: resid.ResId{
		Gvk: resid.Gvk{Group: t.Group, Version: t.Version, Kind: t.Kind}, Name: t.Name, Namespace: t.Namespace,
	}})
	if err != nil {
		return nil, fmt.Errorf("a target's group, version, kind, name and namespace are regular expressions: %w", err)
	}
	if compiled.labels, err = labels.Parse(t.LabelSelector); err != nil {
		return nil, fmt.Errorf("the target's labelSelector: %w", err)
	}
	if compiled.annotations, err = labels.Parse(t.AnnotationSelector); err != nil {
		return nil, fmt.Errorf("the target's annotationSelector: %w", err)
	}
	return compiled, nil
}

// selectorOf returns the selector for the one object that a strategic merge patch names.
func selectorOf(named *object.Object) (*selector, error) {
	kind := named.GroupVersionKind()
	if kind.Kind == "" || named.GetName() == "" {
		return nil, errors.New("the patch needs a target, or the kind and metadata.name of its object")
	}
	plain := Target{
		Group: kind.Group, Version: kind.Version, Kind: kind.Kind, Name: named.GetName(), Namespace: named.GetNamespace(),
	}
	exact := plain
	for _, field := range []*string{&exact.Group, &exact.Version, &exact.Kind, &exact.Name, &exact.Namespace} {
		*field = regexp.QuoteMeta(*field)
	}
	if kind.Group == "" && kind.Version != "" {
		exact.Group = "^$" // The core group, where an empty pattern would be any.
	}
	compiled, err := exact.compile()
	if err != nil {
		return nil, err
	}
	if compiled.wanted, compiled.home = plain.describe(), plain.Namespace == ""; compiled.home {
		compiled.wanted += " in the step's namespace"
	}
	return compiled, nil
}

func (t Target) describe() string {
	var parts []string
	for _, field := range [][2]string{
		{"group", t.Group},
		{"version", t.Version},
		{"kind", t.Kind},
		{"name", t.Name},
		{"namespace", t.Namespace},
		{"labelSelector", t.LabelSelector},
		{"annotationSelector", t.AnnotationSelector},
	} {
		if field[1] != "" {
			parts = append(parts, field[0]+": "+field[1])
		}
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

func (s *selector) matches(obj *object.Object, place Placer) bool {
	kind, ref := obj.GroupVersionKind(), object.RefOf(obj)
	namespaceOf := func(written string) string {
		ref.Namespace = written
		placed := object.Named(ref, kind.Version)
		place(placed)
		return placed.GetNamespace()
	}
	namespace := namespaceOf(obj.GetNamespace())
	return s.names.MatchGvk(resid.Gvk{Group: kind.Group, Version: kind.Version, Kind: kind.Kind}) &&
		s.names.MatchName(ref.Name) && s.names.MatchNamespace(namespace) && (!s.home || namespace == namespaceOf("")) &&
		s.labels.Matches(marksOf(obj, "labels")) && s.annotations.Matches(marksOf(obj, "annotations"))
}

// marksOf differs from GetLabels in that one value which is null, or no string, does not hide the others.
func marksOf(obj *object.Object, field string) labels.Set {
	metadata, _ := obj.Object["metadata"].(map[string]any)
	marks, _ := metadata[field].(map[string]any)
	set := labels.Set{}
	for key, value := range marks {
		set[key], _ = value.(string)
	}
	return set
}
