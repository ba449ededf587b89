package manifests

import (
	"bytes"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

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

// mayDownload reports whether a file that Kustomize has read names something that it would download or clone. It
// does that by itself, with no way to turn it off.
func mayDownload(name string, content []byte) bool {
	// The settings of a generator or a transformer may name files too.
	if bytes.Contains(content, []byte("builtin")) && regexp.MustCompile(`apiVersion\W+builtin`).Match(content) &&
		bytes.Contains(content, []byte("://")) {
		return true
	}
	var k types.Kustomization
	if !isKustomization(filepath.Base(name)) || k.Unmarshal(content) != nil {
		return false
	}
	k.FixKustomization()
	paths := slices.Concat(k.Resources, k.Components, k.Crds, k.Configurations, k.Generators, k.Transformers,
		k.Validators, []string{k.OpenAPI["path"]})
	for _, one := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // Kustomize still reads it.
		paths = append(paths, one.Path)
	}
	for _, path := range k.PatchesStrategicMerge { //nolint:staticcheck // As above.
		paths = append(paths, string(path))
	}
	for _, one := range k.Replacements {
		paths = append(paths, one.Path)
	}
	for _, one := range k.ConfigMapGenerator {
		paths = slices.Concat(paths, one.FileSources, one.EnvSources)
	}
	for _, one := range k.SecretGenerator {
		paths = slices.Concat(paths, one.FileSources, one.EnvSources)
	}
	remote := regexp.MustCompile(`(?i)://|^(git::|github\.com[/:]|[a-z][a-z0-9-]*@)`)
	return slices.ContainsFunc(paths, func(path string) bool { return !isInline(path) && remote.MatchString(path) })
}
