package cmd

import (
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
)

func TestTerraformPlanTakesEveryFlagOfApply(t *testing.T) {
	a := newApp(Program{})
	plan := a.terraformPlanCommand().Flags()
	a.terraformApplyCommand().Flags().VisitAll(func(flag *pflag.Flag) {
		assert.NotNil(t, plan.Lookup(flag.Name), flag.Name)
	})
}
