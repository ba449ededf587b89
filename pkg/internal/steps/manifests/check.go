package manifests

import (
	"context"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/patch"
)

// Parts implements engine.Checker.
func (m *Manifests) Parts(env *engine.Env) []engine.Part {
	parts := []engine.Part{{Field: "manifests.patches", Read: func(context.Context) error {
		_, err := patch.Parse(m.patches)
		return err
	}}}
	parts = append(parts, engine.Part{Field: "manifests.git", Read: func(ctx context.Context) error {
		_, err := m.readGit(ctx, env)
		return err
	}})
	for i, path := range m.spec.Paths {
		parts = append(
			parts,
			engine.Part{Field: yamlfile.Item("manifests.paths", i), Read: func(ctx context.Context) error {
				_, err := reader{m, env.Secrets}.readListed(ctx, path)
				return err
			}},
		)
	}
	for i, content := range m.spec.Objects {
		part := engine.Part{Field: yamlfile.Item("manifests.objects", i), Read: func(context.Context) error {
			_, err := parseInline(i, reference.MapScalars(content, withoutPlaceholder))
			return err
		}}
		// An object cannot do without these. One that is empty may be a reference as a whole.
		for _, key := range []string{"apiVersion", "kind", "metadata", "items"} {
			if len(content) > 0 {
				part.Needs = append(part.Needs, yamlfile.Field(part.Field, key))
			}
		}
		parts = append(parts, part)
	}
	return parts
}

// withoutPlaceholder drops a text that stands for an unknown value, which may be a map.
func withoutPlaceholder(scalar any) any {
	if text, _ := scalar.(string); strings.HasPrefix(text, reference.UnknownPrefix) {
		return nil
	}
	return scalar
}

// AsksCluster implements engine.Checker.
func (*Manifests) AsksCluster() bool { return false }
