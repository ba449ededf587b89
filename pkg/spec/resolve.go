package spec

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/yamlfile"
)

// Resolve returns one of the file's steps as it runs: with its references
// replaced, the file's defaults, and paths that start at Dir. It validates all
// that is known. It is for the plugin's own use, as its parameters show.
func (b *Bootstrap) Resolve(original Step, lookup reference.Lookup, secrets *redact.Redactor) (Step, error) {
	var unknown []string
	step, err := reference.Resolve(original, original.Origin, func(ref reference.Reference) (reference.Value, error) {
		value, err := lookup(ref)
		if value.Unknown {
			unknown = append(unknown, ref.Field)
		}
		return value, err
	}, secrets)
	if err != nil {
		return step, err
	}
	b.inherit(&step)
	step.SetDefaults()
	for _, found := range step.components() {
		anchorPaths(reflect.ValueOf(found).Elem(), b.Dir)
	}
	errs := slices.DeleteFunc(unjoin(step.Validate()), func(err error) bool {
		var invalid *FieldError
		return errors.As(err, &invalid) && slices.ContainsFunc(unknown, func(field string) bool { return strings.HasPrefix(field, invalid.Field) })
	})
	return step, errors.Join(locate(step.Origin, errs, step.Name)...)
}

func (b *Bootstrap) inherit(step *Step) {
	namespace := cmp.Or(b.Namespace, "default")
	if strings.Contains(namespace, "${") {
		namespace = "default" // The file is only being validated.
	}
	if release := step.Release; release != nil {
		release.Name, release.Namespace = cmp.Or(release.Name, step.Name), cmp.Or(release.Namespace, namespace)
		// What the file says is all the values.
		release.ResetValues = release.ResetValues || !release.ReuseValues
	}
	if terraform := step.Terraform; terraform != nil {
		terraform.Name, terraform.Namespace = cmp.Or(terraform.Name, step.Name), cmp.Or(terraform.Namespace, namespace)
	}
	if manifests := step.Manifests; manifests != nil {
		manifests.Namespace = cmp.Or(manifests.Namespace, namespace)
	}
}

// anchorPaths makes the relative paths among a struct's settings start at dir.
func anchorPaths(value reflect.Value, dir string) {
	anchor := func(field reflect.Value) {
		if path := field.String(); path != "" && !filepath.IsAbs(path) && !strings.Contains(path, "://") {
			field.SetString(filepath.Join(dir, path))
		}
	}
	for _, setting := range settings.Of(value.Type()) {
		switch field := value.FieldByIndex(setting.Index); {
		case !setting.IsPath:
		case field.Kind() == reflect.Slice:
			for _, item := range field.Seq2() {
				anchor(item)
			}
		default:
			anchor(field)
		}
	}
}

// locate gives each *FieldError its line, and the name of its step, if any.
func locate(origin yamlfile.Origin, errs []error, step string) []error {
	located := make([]error, len(errs))
	for i, err := range errs {
		invalid := &FieldError{}
		if errors.As(err, &invalid); step != "" {
			err = fmt.Errorf("step %s: %w", step, err)
		}
		located[i] = origin.Errorf(invalid.Field, "%w", err)
	}
	return located
}

func unjoin(err error) []error {
	if joined := interface{ Unwrap() []error }(nil); errors.As(err, &joined) {
		return joined.Unwrap()
	} else if err != nil {
		return []error{err}
	}
	return nil
}
