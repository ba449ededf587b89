package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	validation "k8s.io/apimachinery/pkg/util/validation/field"
)

func TestARefusalQuotesNoContent(t *testing.T) {
	spec, template := validation.NewPath("spec"), map[string][]string{"args": {"a}: b"}}
	for want, cause := range map[string]*validation.Error{
		"spec: field is immutable":                          validation.Invalid(spec, template, "field is immutable"),
		`spec: Invalid value: "Opaque": field is immutable`: validation.Invalid(spec, "Opaque", "field is immutable"),
		"spec: Forbidden: pod updates may not change fields other than `image`": validation.Forbidden(spec,
			"pod updates may not change fields other than `image`\n- old\n+ new"),
	} {
		refusal := apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, "a", validation.ErrorList{cause})
		assert.EqualError(t, withoutQuotedContent(refusal), `Pod "a" is invalid: `+want)
	}
}
