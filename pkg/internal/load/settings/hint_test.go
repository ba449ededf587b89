package settings

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAHintNamesWhatWorksWhereTheUserIs(t *testing.T) {
	file, command := t.Context(), WithFlags(t.Context(),
		map[string]string{"skipCRDs": "skip-crds", "namespace": "namespace"})

	assert.Equal(t, "catalogImage", Name(file, "catalogImage"))
	assert.Equal(t, "--catalog-image", Name(command, "catalogImage"))
	assert.Equal(t, "skipCRDs: true", Enabled(file, "skipCRDs"))
	assert.Equal(t, "--skip-crds", Enabled(command, "skipCRDs"))
	assert.Equal(t, "netHost: false", Assignment(file, "netHost", "false"))
	assert.Equal(t, "--net-host=false", Assignment(command, "netHost", "false"))
}
