package operator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// site is OLM's objects in one namespace, seen from one package.
type site struct {
	// own is the package's Subscription, or nil.
	own        *subscription
	neighbours []*subscription
	groups     []*object.Object
	plans      []*object.Object
	// csvs holds the package's, oldest first: two during an upgrade.
	csvs      []*object.Object
	otherCSVs []*object.Object
}

// subscription is a Subscription, with the fields that matter here read out.
type subscription struct {
	*object.Object

	pkg, channel, catalog, startingCSV string
	manual                             bool
	// currentCSV is the one that OLM works towards, by the InstallPlan named plan.
	currentCSV, installedCSV, plan string
}

func asSubscription(obj *object.Object) *subscription {
	return &subscription{
		Object:       obj,
		pkg:          object.String(obj, "spec", "name"),
		channel:      object.String(obj, "spec", "channel"),
		catalog:      object.String(obj, "spec", "sourceNamespace") + "/" + object.String(obj, "spec", "source"),
		startingCSV:  object.String(obj, "spec", "startingCSV"),
		manual:       object.String(obj, "spec", "installPlanApproval") == manual,
		currentCSV:   object.String(obj, "status", "currentCSV"),
		installedCSV: object.String(obj, "status", "installedCSV"),
		plan:         object.String(obj, "status", "installPlanRef", "name"),
	}
}

func kindOf(kind string) schema.GroupVersionKind { return schema.ParseGroupKind(kind).WithVersion("") }

func list(ctx context.Context, cluster *kube.Cluster, kind, namespace string) ([]*object.Object, error) {
	objects, err := cluster.List(ctx, kindOf(kind), namespace, metav1.ListOptions{LabelSelector: object.NotCopied})
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", strings.ToLower(kind), err)
	}
	return objects, nil
}

func readSite(ctx context.Context, cluster *kube.Cluster, namespace, pkg string) (*site, error) {
	var objects []*object.Object
	// In the order in which OLM makes them, so that none refers to one that was missed.
	for _, kind := range []string{object.OperatorGroup, object.Subscription, object.InstallPlan, object.CSV} {
		found, err := list(ctx, cluster, kind, namespace)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return newSite(pkg, objects), nil
}

// newSite sorts objects, in which Subscriptions come before CSVs.
func newSite(pkg string, objects []*object.Object) *site {
	s := &site{}
	for _, obj := range objects {
		switch kind := object.KindOf(obj); {
		case kind == object.OperatorGroup:
			s.groups = append(s.groups, obj)
		case kind == object.InstallPlan:
			s.plans = append(s.plans, obj)
		case kind == object.Subscription && s.own == nil && asSubscription(obj).pkg == pkg:
			s.own = asSubscription(obj)
		case kind == object.Subscription:
			s.neighbours = append(s.neighbours, asSubscription(obj))
		case bundleOf(obj).pkg == pkg,
			s.own != nil && (s.own.installedCSV == obj.GetName() || s.own.currentCSV == obj.GetName()):
			s.csvs = append(s.csvs, obj)
		default:
			s.otherCSVs = append(s.otherCSVs, obj)
		}
	}
	slices.SortFunc(s.csvs, func(a, b *object.Object) int { return compareVersions(versionOf(a), versionOf(b)) })
	return s
}

// installed returns the package's newest CSV, or nil. The Subscription's status would trail it by seconds.
func (s *site) installed() *object.Object {
	for _, csv := range slices.Backward(s.csvs) {
		if csv.GetDeletionTimestamp() == nil {
			return csv
		}
	}
	return nil
}

// version returns that of the installed CSV, or "".
func (s *site) version() string {
	if csv := s.installed(); csv != nil {
		return versionOf(csv)
	}
	return ""
}

// plan returns the InstallPlan that the package's Subscription refers to, or nil.
func (s *site) plan() *object.Object {
	for _, plan := range s.plans {
		if s.own != nil && plan.GetName() == s.own.plan {
			return plan
		}
	}
	return nil
}

// hasManual reports whether the namespace's plans need approval, which one manual Subscription brings about.
func (s *site) hasManual() bool {
	return slices.ContainsFunc(s.subscriptions(), func(sub *subscription) bool { return sub.manual })
}

// subscriptions returns all in the namespace.
func (s *site) subscriptions() []*subscription {
	if s.own == nil {
		return slices.Clone(s.neighbours)
	}
	return append([]*subscription{s.own}, s.neighbours...)
}

func (s *site) hasCSV(name string) bool {
	return slices.ContainsFunc(slices.Concat(s.csvs, s.otherCSVs), func(csv *object.Object) bool {
		return csv.GetName() == name
	})
}

func versionOf(csv *object.Object) string { return object.String(csv, "spec", "version") }

// compareVersions orders by semantic version, and by text what that leaves equal or cannot read.
func compareVersions(a, b string) int {
	if first, err := version.ParseSemantic(a); err == nil {
		if order, err := first.Compare(b); err == nil && order != 0 {
			return order
		}
	}
	return strings.Compare(a, b)
}

func stringsAt(obj *object.Object, path ...string) []string {
	values, _, _ := unstructured.NestedStringSlice(obj.Object, path...)
	return values
}

func isApproved(plan *object.Object) bool {
	approved, _, _ := unstructured.NestedBool(plan.Object, "spec", "approved")
	return approved
}
