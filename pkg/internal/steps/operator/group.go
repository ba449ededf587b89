package operator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

const (
	ownNamespace    = "OwnNamespace"
	singleNamespace = "SingleNamespace"
	multiNamespace  = "MultiNamespace"
	allNamespaces   = "AllNamespaces"
)

// targetsOf returns the namespaces that an OperatorGroup selects: none means all.
func targetsOf(group *object.Object) []string {
	if targets := stringsAt(group, "spec", "targetNamespaces"); len(targets) > 0 {
		return targets
	}
	if settings, _ := group.Object["spec"].(map[string]any); settings["selector"] == nil {
		return nil
	}
	return slices.DeleteFunc(stringsAt(group, "status", "namespaces"), func(name string) bool { return name == "" })
}

func (o *Operator) modeFor(targets []string) string {
	switch unique := sets.New(targets...); {
	case unique.Len() == 0:
		return allNamespaces
	case unique.Len() > 1:
		return multiNamespace
	case unique.Has(o.spec.Namespace):
		return ownNamespace
	default:
		return singleNamespace
	}
}

func describeTargets(targets []string) string {
	if len(targets) == 0 {
		return "all namespaces"
	}
	return strings.Join(targets, ", ")
}

// hasGroup reports whether the namespace has one OperatorGroup, with the targets that were asked for.
func (o *Operator) hasGroup(here *site) bool {
	wanted := o.spec.TargetNamespaces
	return len(here.groups) == 1 && (len(wanted) == 0 || sets.New(wanted...).Equal(sets.New(targetsOf(here.groups[0])...)))
}

// groupFault says what is wrong with a namespace that has not exactly one group. OLM does not.
func groupFault(here *site) string {
	if len(here.groups) == 0 {
		return "has no OperatorGroup, and OLM does nothing without one"
	}
	var names []string
	for _, group := range here.groups {
		names = append(names, group.GetName())
	}
	return fmt.Sprintf("has %d OperatorGroups (%s), and OLM does nothing unless there is exactly one; delete the others",
		len(names), strings.Join(names, ", "))
}

// neededGroup returns the OperatorGroup to write for an operator with some install modes, or nil if the present one
// fits.
func (o *Operator) neededGroup(ctx context.Context, here *site, modes []string, owner string) (*object.Object, error) {
	supported := fmt.Sprintf("%s supports %s", o.spec.Package, listed(modes, ""))
	name, targets := groupName, o.spec.TargetNamespaces
	switch {
	case o.hasGroup(here):
		group := here.groups[0]
		if mode := o.modeFor(targetsOf(group)); !slices.Contains(modes, mode) {
			return nil, fmt.Errorf(
				"%s in namespace %s targets %s, which needs the install mode %s, but %s; give it a namespace of its own, "+
					"with %s and %s",
				object.RefOf(group),
				o.spec.Namespace,
				describeTargets(targetsOf(group)),
				mode,
				supported,
				settings.Name(ctx, "namespace"),
				settings.Enabled(ctx, "createNamespace"),
			)
		}
		return nil, nil
	case len(here.groups) == 1:
		group := here.groups[0]
		if group.GetAnnotations()[engine.CreatedBy] == "" || len(here.neighbours) > 0 {
			return nil, fmt.Errorf(
				"%s in namespace %s targets %s, and is not %s's alone to change; leave out %s, or use a namespace of its own",
				object.RefOf(group),
				o.spec.Namespace,
				describeTargets(targetsOf(group)),
				o.spec.Package,
				settings.Name(ctx, "targetNamespaces"),
			)
		}
		name = group.GetName()
	case len(targets) == 0 && slices.Contains(modes, ownNamespace):
		targets = []string{o.spec.Namespace}
	}
	if mode := o.modeFor(targets); !slices.Contains(modes, mode) {
		return nil, fmt.Errorf("managing %s needs the install mode %s, but %s; choose %s to fit", describeTargets(targets),
			mode, supported, settings.Name(ctx, "targetNamespaces"))
	}
	return o.operatorGroup(name, targets, owner), nil
}
