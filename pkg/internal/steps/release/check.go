package release

import (
	"context"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/patch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Parts implements engine.Checker.
func (r *Release) Parts(env *engine.Env) []engine.Part {
	parts := []engine.Part{
		r.chartPart(env),
		{Field: "release.patches", Read: func(context.Context) error {
			_, err := patch.Parse(r.inputs.Patches)
			return err
		}},
	}
	addValues := func(field string, only spec.Release) {
		parts = append(parts, engine.Part{Field: "release." + field, Read: func(ctx context.Context) error {
			_, err := values.Merge(ctx, only, r.valuesSources(), env.Secrets, r.offlineVersion() == helm.V4)
			return err
		}})
	}
	for i, name := range r.spec.ValuesFiles {
		addValues(yamlfile.Item("valuesFiles", i), spec.Release{ValuesFiles: []string{name}})
	}
	for i, source := range r.spec.ValuesFrom {
		addValues(yamlfile.Item("valuesFrom", i), spec.Release{ValuesFrom: []spec.ValuesSource{source}})
	}
	addValues("set", spec.Release{Set: r.spec.Set})
	addValues("setList", spec.Release{SetList: r.spec.SetList})
	addValues("setSensitive", spec.Release{SetSensitive: r.spec.SetSensitive})
	return parts
}

// AsksCluster implements engine.Checker.
func (r *Release) AsksCluster() bool {
	if r.chart == nil {
		return false
	}
	loaded, err := r.chart.Load(r.offlineVersion())
	given := r.byVersion[r.offlineVersion()].given.Values
	return err == nil && (helm.MayAskForAPIs(loaded, given) || helm.MayLookUp(loaded, given))
}

// Parts implements engine.Checker.
func (c *CRDs) Parts(env *engine.Env) []engine.Part { return c.release.Parts(env) }

// AsksCluster implements engine.Checker.
func (c *CRDs) AsksCluster() bool { return c.release.AsksCluster() }
