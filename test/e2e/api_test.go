package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/bootstrap"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

func TestGoAPI(t *testing.T) {
	f := newFileLab(t)
	file := &spec.Bootstrap{
		Name:            "api",
		Namespace:       f.Namespace,
		RecordNamespace: f.Namespace,
		Dir:             f.Home,
		Vars:            map[string]spec.Variable{"size": {}},
		Steps: []spec.Step{
			{Name: "app", Release: &spec.Release{Chart: "./setup/chart", Values: map[string]any{"size": "${var.size.small}"}}},
		},
	}
	options := bootstrap.Options{Config: f.Config}
	only := func(result *report.Report, err error) report.Step {
		require.NoError(t, err)
		return result.Steps[0]
	}
	_, err := bootstrap.Apply(t.Context(), file, options)
	require.ErrorContains(t, err, "the variable size has no value")

	options.Vars = map[string]any{"size": map[string]int{"small": 3}}
	assert.Equal(t, report.Installed, only(bootstrap.Plan(t.Context(), file, options)).Action)
	assert.Equal(t, report.Absent, only(bootstrap.Status(t.Context(), file, options)).State)
	assert.Contains(t, only(bootstrap.Apply(t.Context(), file, options)).Outputs["manifest"], "kind: ConfigMap")
	assert.JSONEq(t, `{"size": 3}`, f.valuesOf("app"))
	assert.True(t, only(bootstrap.Status(t.Context(), file, options)).Settled())
	assert.Equal(t, report.Removed, only(bootstrap.Destroy(t.Context(), file, options)).Action)
	assert.False(t, isPresent(f.Env, "configmap/app"))
}
