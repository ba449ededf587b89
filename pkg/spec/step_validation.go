package spec

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
)

// Validate returns an error, wrapping a [*FieldError], for each setting that cannot work, joined.
// It takes text as it stands; [Bootstrap.Validate] also knows references, names and order.
func (s *Step) Validate() error { return errors.Join(s.mistakes()...) }

func (s *Step) mistakes() []error {
	s = withDefaults(*s)
	check := checker{origin: *yamlfile.OriginOf(s), step: s.Name}
	for i, condition := range s.WaitFor {
		field := fmt.Sprintf("waitFor[%d].", i)
		check.valid(field+"object", condition.Object, isTypeAndName)
		check.dnsLabel(field+"namespace", condition.Namespace)
		findsValue := strings.HasPrefix(condition.For, "jsonpath=") || check.origin.IsUnknown(field+"for")
		check.require(condition.Output == "" || findsValue, field+"output",
			"needs a jsonpath= condition to take its value from")
	}
	for i, object := range s.NoWait {
		check.valid(fmt.Sprintf("noWait[%d]", i), object, isTypeAndName)
	}
	for i, rule := range s.IgnoreDrift {
		field := fmt.Sprintf("ignoreDrift[%d].", i)
		check.valid(field+"object", rule.Object, isTypeAndName)
		check.require(len(rule.Paths) > 0, field+"paths", "is required")
		for _, path := range rule.Paths {
			check.require(strings.HasPrefix(path, "/"), field+"paths", "%q is not a JSON pointer such as /spec/replicas", path)
		}
	}
	for i, object := range s.Recreate {
		check.valid(fmt.Sprintf("recreate[%d]", i), object, isRecreatable)
	}
	check.require(len(s.Recreate) == 0 || s.Manifests != nil || (s.Release != nil && !s.Release.CRDsOnly), "recreate",
		"is only for the objects of a release or of manifests")
	components := s.components()
	onlyWaits := len(components) == 0 && (len(s.WaitFor) > 0 || check.origin.IsUnknown("waitFor"))
	if len(components) != 1 && !onlyWaits {
		check.fail("", "a step needs waitFor or exactly one of %s, and this has %d", strings.Join(kindKeys(), ", "),
			len(components))
	}
	check.labels("labels", s.Labels)
	check.require(!s.Absent || !s.Protect, "absent", "cannot go with protect")
	for _, found := range components {
		check.prefix = found.key + "."
		found.settings.validate(&check)
	}
	return check.errs
}

func isTypeAndName(object string) []string {
	if kind, name, _ := strings.Cut(object, "/"); kind == "" || name == "" {
		return []string{"write TYPE/NAME, as in deployment/web"}
	}
	return nil
}

// isRecreatable knows the usual names of the kinds that hold data. The guard refuses them under any other.
func isRecreatable(object string) []string {
	kind, _, _ := strings.Cut(strings.ToLower(object), "/")
	switch strings.TrimSuffix(strings.TrimSuffix(kind, ".apiextensions.k8s.io"), "s") {
	case "pvc", "persistentvolumeclaim", "pv", "persistentvolume", "namespace", "crd", "customresourcedefinition":
		return []string{"claims, volumes, namespaces and CRDs are never recreated, since their data would be lost"}
	default:
		return isTypeAndName(object)
	}
}

// withDefaults returns a copy, so that validating changes nothing.
func withDefaults(s Step) *Step {
	for _, found := range s.components() {
		original := reflect.ValueOf(found.settings).Elem()
		copied := reflect.New(original.Type())
		copied.Elem().Set(original)
		settings.Field(reflect.ValueOf(&s), found.key).Set(copied)
	}
	s.SetDefaults()
	return &s
}
