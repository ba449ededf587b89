package release

import (
	"context"
	"net/http"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/lockfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
)

// Downloads implements engine.Downloader.
func (r *Release) Downloads(env *engine.Env) []engine.Part {
	env.Secrets.Add(r.spec.RepositoryPassword)
	parts := []engine.Part{r.chartPart(env)}
	add := func(field, name string) {
		if !strings.Contains(name, "://") && !strings.HasPrefix(name, reference.UnknownPrefix) {
			return
		}
		parts = append(parts, engine.Part{Field: field, Read: func(ctx context.Context) error {
			isSecret, isOptional := r.traitsOf(name)
			if isSecret {
				progress.Note(ctx, "%s is not locked or bundled, since it may hold secrets", fetch.Redacted(name))
				return nil
			}
			if _, err := r.read(ctx, name); !isOptional || fetch.StatusOf(err) != http.StatusNotFound {
				return err
			}
			return nil
		}})
	}
	for i, name := range r.spec.ValuesFiles {
		add(yamlfile.Item("release.valuesFiles", i), name)
	}
	for i, source := range r.spec.ValuesFrom {
		add(yamlfile.Item("release.valuesFrom", i)+".file", source.File)
	}
	return parts
}

// Downloads implements engine.Downloader.
func (c *CRDs) Downloads(env *engine.Env) []engine.Part { return c.release.Downloads(env) }

func (r *Release) chartPart(env *engine.Env) engine.Part {
	part := engine.Part{
		Field: "release.chart",
		Needs: []string{"release.chart", "release.git", "release.repository", "release.version", "release.dependencyUpdate"},
		Read:  func(ctx context.Context) error { return r.findChart(ctx, env) },
	}
	if r.spec.Git != nil {
		part.Field = "release.git"
	}
	return part
}

func (r *Release) findChart(ctx context.Context, env *engine.Env) (err error) {
	source := r.source()
	source.Resolved = env.Resolved
	if r.chart, err = r.inputs.Charts.Find(ctx, source); err != nil {
		return err
	}
	if !lockfile.InForce(ctx) || r.spec.SkipSchemaValidation || !r.chart.HasRemoteSchema() {
		return nil
	}
	return lockfile.NotCovered(ctx, "what the chart's values.schema.json refers to")
}

// traitsOf describes values at a URL. Secret ones stay out of the lock, and so out of the cache and of bundles. What a
// Helm plugin gives counts as secret, since many of those decrypt.
func (r *Release) traitsOf(address string) (isSecret, isOptional bool) {
	isSecret = !fetch.IsURL(address)
	for _, source := range r.spec.ValuesFrom {
		if source.File == address {
			isSecret, isOptional = isSecret || source.Sensitive, isOptional || source.Optional
		}
	}
	return isSecret, isOptional
}
