package object

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFileName(t *testing.T) {
	for want, ref := range map[string]Ref{
		"deployment.apps_shop_web":             {Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"},
		"namespace_shop":                       {Kind: "Namespace", Name: "shop"},
		"role_system%3aview":                   {Kind: "Role", Name: "system:view"},
		"role_%56iew":                          {Kind: "Role", Name: "View"},
		"role_%2556iew":                        {Kind: "Role", Name: "%56iew"},
		"role_a_b":                             {Kind: "Role", Namespace: "a", Name: "b"},
		"role_a%5fb":                           {Kind: "Role", Name: "a_b"},
		"role_a%7e2":                           {Kind: "Role", Name: "a~2"},
		"%2e.%2fup_%2e._%2e.%2f..%5cetc%0a%1b": {Kind: "../up", Namespace: "..", Name: "../..\\etc\n\x1b"},
	} {
		assert.Equal(t, want, FileName(Named(ref, "v1")))
	}

	generated := Named(Ref{Kind: "Pod"}, "v1")
	generated.SetGenerateName("test-")
	assert.Equal(t, "pod_test-", FileName(generated))

	long := func(end string) string {
		return FileName(Named(Ref{Kind: "Pod", Name: strings.Repeat("a", 250) + end}, "v1"))
	}
	assert.Len(t, long("1"), longestFileName)
	assert.NotEqual(t, long("1"), long("2"))
}
