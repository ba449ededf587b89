package steps

import (
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

func TestEveryKindInTheSpecHasARowThatFitsIt(t *testing.T) {
	var declared, listed []string
	for _, setting := range settings.Of(reflect.TypeFor[spec.Step]()) {
		if setting.Type.Kind() == reflect.Pointer && setting.Type.Elem().Kind() == reflect.Struct {
			declared = append(declared, setting.Key)
		}
	}
	for _, kind := range kinds() {
		if kind.OnlyWaits {
			continue // It has no settings.
		}
		listed = append(listed, kind.Name)
		var step spec.Step
		kind.setEmptySettings(&step)
		step.SetDefaults()
		for _, key := range slices.Concat([]string{kind.nameKey}, kind.recorded, kind.toRemove) {
			assert.True(t, key == "" || kind.setting(&step, key).IsValid(), "%s has no setting %s", kind.Name, key)
		}
		assert.NotEqual(t, kind.namespace != "", kind.setting(&step, "namespace").IsValid(), kind.Name)
		_, lists := new(Factory).Build(step).Component.(engine.Lister)
		assert.Equal(t, kind.SharesObjects, lists, kind.Name)
	}
	assert.ElementsMatch(t, declared, listed)
}
