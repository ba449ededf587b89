// Package load turns what a bootstrap file says into what it means: its variables, and the references outside its
// steps. The packages below it read YAML and replace references.
package load

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Head returns the file with the references outside its steps replaced, and its defaults set.
func Head(ctx context.Context, file *spec.Bootstrap, vars *Variables) (*spec.Bootstrap, error) {
	head := *file
	head.Steps, head.Vars = nil, nil
	head, err := reference.Resolve(head, func(ref reference.Reference) (reference.Value, error) {
		return vars.Lookup(ctx, ref)
	}, vars.secrets)
	if err != nil {
		return nil, err
	}
	head.Steps = file.Steps
	settings.SetDefaults(&head)
	label := func(field, value string) error {
		if len(validation.IsDNS1123Label(value)) > 0 {
			return yamlfile.OriginOf(file).Errorf(field, "%s: %q is not a DNS label", field, value)
		}
		return nil
	}
	var unknownHelm error
	if !slices.Contains([]int{0, 3, 4}, head.HelmVersion) {
		unknownHelm = yamlfile.OriginOf(
			file,
		).Errorf("helmVersion", "helmVersion: must be 3 or 4, and is %d", head.HelmVersion)
	}
	return &head, errors.Join(unknownHelm, label("name", head.Name), label("namespace", head.Namespace),
		label("recordNamespace", head.RecordNamespace), checkRequired(file, head.RequireCluster))
}

// checkRequired refuses a requirement that has come out empty: a variable that a script failed to set must not turn a
// check off.
func checkRequired(file *spec.Bootstrap, resolved *spec.RequireCluster) error {
	if resolved == nil {
		return nil
	}
	written := cmp.Or(file.RequireCluster, resolved)
	lost := func(field, before, after string) error {
		if before != "" && after == "" {
			return yamlfile.OriginOf(file).Errorf(field, "%s: %s is empty, and would let any cluster pass", field, before)
		}
		return nil
	}
	if *written == (spec.RequireCluster{}) {
		return yamlfile.OriginOf(file).Errorf("requireCluster", "requireCluster is empty, and would let any cluster pass")
	}
	return errors.Join(lost("requireCluster.context", written.Context, resolved.Context),
		lost("requireCluster.server", written.Server, resolved.Server),
		lost("requireCluster.uid", written.UID, resolved.UID))
}
