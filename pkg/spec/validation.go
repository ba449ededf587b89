package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
)

// FieldError is a setting with a value that cannot work.
type FieldError struct {
	// Field is the setting's path within its step, such as "tiller.replicas", or else within the file.
	// It is empty for the step as a whole.
	Field  string
	Reason string
}

func (e *FieldError) Error() string {
	if e.Field == "" {
		return e.Reason
	}
	return e.Field + ": " + e.Reason
}

// checker collects every FieldError of a step, so that users see them all at once.
type checker struct {
	// origin and step, if set, begin each error with its line and its step's name.
	origin yamlfile.Origin
	step   string
	prefix string
	errs   []error
}

func (c *checker) fail(field, format string, args ...any) {
	if field = c.prefix + field; c.origin.IsUnknown(field) {
		return
	}
	var err error = &FieldError{Field: field, Reason: fmt.Sprintf(format, args...)}
	if c.step != "" {
		err = fmt.Errorf("step %s: %w", c.step, err)
	}
	c.errs = append(c.errs, c.origin.Errorf(field, "%w", err))
}

func (c *checker) require(ok bool, field, format string, args ...any) {
	if !ok {
		c.fail(field, format, args...)
	}
}

// valid fails with the complaints, if any, that rule has about value.
func (c *checker) valid(field, value string, rule func(string) []string) {
	if complaints := rule(value); len(complaints) > 0 {
		// The regular expression that Kubernetes appends helps nobody.
		complaint, _, _ := strings.Cut(complaints[0], " (e.g.")
		c.fail(field, "%q is not valid: %s", value, complaint)
	}
}

// dnsLabel accepts a DNS label, such as a namespace, or nothing.
func (c *checker) dnsLabel(field, value string) {
	if value != "" {
		c.valid(field, value, validation.IsDNS1123Label)
	}
}

func (c *checker) labels(field string, labels map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		c.valid(field, key, validation.IsQualifiedName)
		c.valid(field, labels[key], validation.IsValidLabelValue)
	}
}

func (c *checker) image(field, value string) {
	c.require(!strings.ContainsAny(value, " \t\n"), field, "%q is not an image name", value)
}

func (c *checker) oneOf(field, value string, allowed ...string) {
	c.require(slices.Contains(allowed, value), field, "%q is not one of %s", value, strings.Join(allowed, ", "))
}

func countTrue(conditions ...bool) int {
	return len(slices.DeleteFunc(conditions, func(holds bool) bool { return !holds }))
}
