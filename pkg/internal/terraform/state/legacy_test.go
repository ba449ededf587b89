package state

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestProvidersWithoutANamespaceAreFound(t *testing.T) {
	const (
		format3 = `{"version":3,"modules":[{"path":["root"],"resources":{"aws_vpc.a":{"type":"aws_vpc","provider":%q}}}]}`
		format4 = `{"version":4,"resources":[{"type":"aws_vpc","name":"a","provider":%q,"instances":[{}]}]}`
	)
	for _, test := range []struct {
		format, address string
		want            []string
	}{
		{format3, "provider.aws", []string{"aws"}},
		{format3, "module.net.provider.google-beta.europe", []string{"google-beta"}},
		{format3, "", []string{"aws"}},
		{format3, "provider.terraform", nil},
		{format4, "provider.aws", []string{"aws"}},
		{format4, `provider["registry.opentofu.org/-/aws"].europe`, []string{"aws"}},
		{format4, `provider["registry.terraform.io/hashicorp/aws"]`, nil},
		{format4, `module.provider.provider["registry.opentofu.org/hashicorp/aws"]`, nil},
	} {
		file, err := Parse(fmt.Appendf(nil, test.format, test.address))
		require.NoError(t, err)
		assert.Equal(t, test.want, file.LegacyProviders, test.address)
	}
}
