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
	record := of.record
	shown := []byte("{}")
	// Nobody has said which of a stranger's values are secret.
	if of.stamp != nil && !of.stamp.ForeignValues {
		shown, _ = json.Marshal(values.Shown(record.Config, slices.Concat(h.sensitive, of.stamp.Sensitive), env.Secrets))
	}
	return report.Outputs{
		"id":      record.Name,
		"status":  string(record.Info.Status),
		"version": record.Chart.Metadata.Version,
		"manifest": engine.Lazy(func() any {
			// The manifest was parsed before, and is again for its objects as they were rendered.
			objects, _ := object.ParseStored(object.Manifest, []byte(record.Manifest))
			for i, obj := range objects {
				objects[i] = env.Secrets.Object(obj)
			}
			return object.Format(objects...)
		}),
		"metadata": map[string]any{
			"name":           record.Name,
			"namespace":      record.Namespace,
			"revision":       record.Version,
			"chart":          record.Chart.Metadata.Name,
			"version":        record.Chart.Metadata.Version,
			"app_version":    record.Chart.Metadata.AppVersion,
			"values":         string(shown),
			"first_deployed": record.Info.FirstDeployed.Unix(),
			"last_deployed":  record.Info.LastDeployed.Unix(),
			"notes":          record.Info.Notes,
		},
	}
}
