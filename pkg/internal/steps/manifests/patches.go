package manifests

import (
	"context"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/patch"
)

// WithPatches sets the patches that Load applies to what it has read.
func (m *Manifests) WithPatches(patches []patch.Source) *Manifests {
	m.patches = patches
	return m
}

func (m *Manifests) applyPatches(ctx context.Context, env *engine.Env) error {
	patches, err := patch.Parse(m.patches)
	if len(patches) == 0 {
		return err
	}
	apis, err := m.apis(ctx, env.Cluster)
	if err != nil {
		return err
	}
	pass := patches.NewPass()
	m.objects, err = pass.Apply(m.objects, func(obj *object.Object) { apis.Place(obj, m.spec.Namespace) })
	if err != nil {
		return err
	}
	if m.objects == nil {
		m.objects = []*object.Object{} // They have been loaded, and all deleted.
	}
	env.Secrets.AddSecrets(m.objects...)
	return pass.Unmatched()
}
