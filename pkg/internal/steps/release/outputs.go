package release

import (
	"encoding/json"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// outputs are those of Terraform's helm_release, with secrets masked.
func outputs(env *engine.Env, h *history, of *revision) report.Outputs {
	release := of.release
	shown := []byte("{}")
	// Nobody has said which of a stranger's values are secret.
	if of.stamp != nil && !of.stamp.ForeignValues {
		shown, _ = json.Marshal(values.Shown(release.Config, slices.Concat(h.sensitive, of.stamp.Sensitive), env.Secrets))
	}
	return report.Outputs{
		"id":      release.Name,
		"status":  string(release.Info.Status),
		"version": release.Chart.Metadata.Version,
		"manifest": engine.Lazy(func() any {
			// The manifest was parsed before, and is again for its objects as they were rendered.
			objects, _ := object.ParseStored(object.Manifest, []byte(release.Manifest))
			for i, obj := range objects {
				objects[i] = env.Secrets.Object(obj)
			}
			return object.Format(objects...)
		}),
		"metadata": map[string]any{
			"name":           release.Name,
			"namespace":      release.Namespace,
			"revision":       release.Version,
			"chart":          release.Chart.Metadata.Name,
			"version":        release.Chart.Metadata.Version,
			"app_version":    release.Chart.Metadata.AppVersion,
			"values":         string(shown),
			"first_deployed": release.Info.FirstDeployed.Unix(),
			"last_deployed":  release.Info.LastDeployed.Unix(),
			"notes":          release.Info.Notes,
		},
	}
}

// OutputNames returns those of the step's outputs.
func OutputNames() []string { return []string{"id", "manifest", "metadata", "status", "version"} }
