package load

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// resolveHead replaces the references in the fields that hold for a whole file. environment is nil but for the main
// one.
func (s *scope) resolveHead(ctx context.Context, environment *spec.Environment) error {
	head := *s.file
	head.Steps, head.Vars, head.Environments, head.Repositories, head.Include, head.Defaults = nil, nil, nil, nil, nil, nil
	lookup := s.early(ctx, nil)
	head, err := reference.Resolve(head, lookup, s.secrets)
	if s.tolerate(err) != nil {
		return err
	}
	isResolved := err == nil
	errs := []error{s.require(s.origin(), s.file.RequireCluster, head.RequireCluster)}
	if s.parent != nil {
		head.Name, head.RecordNamespace = s.parent.head.Name, s.parent.head.RecordNamespace
		head.Namespace = cmp.Or(head.Namespace, s.parent.head.Namespace)
		head.HelmVersion = cmp.Or(head.HelmVersion, s.parent.head.HelmVersion)
		head.ImageMirrors = labels.Merge(s.parent.head.ImageMirrors, head.ImageMirrors)
	}
	if environment != nil {
		own := spec.Environment{Name: environment.Name, RequireCluster: environment.RequireCluster}
		origin := yamlfile.OriginOf(environment).Only("name", "requireCluster")
		*yamlfile.OriginOf(&own) = origin
		own, err := reference.Resolve(own, lookup, s.secrets)
		head.Name = cmp.Or(own.Name, head.Name)
		errs = append(errs, err, s.require(origin, environment.RequireCluster, own.RequireCluster))
	}
	settings.SetDefaults(&head)
	if s.head = &head; !s.excluded {
		s.loader.file.Heads = append(s.loader.file.Heads, s.head)
	}
	for _, label := range []*string{&head.Name, &head.Namespace, &head.RecordNamespace} {
		// The steps are checked with any name in place of one that is not known.
		if s.checked != nil && isPlaceholder(*label) {
			*label = "unknown"
		}
	}
	if s.Lenient || !isResolved {
		return nil
	}
	label := func(field, value string) error {
		if len(validation.IsDNS1123Label(value)) > 0 {
			return s.origin().Errorf(field, "%s: %q is not a DNS label", field, value)
		}
		return nil
	}
	errs = append(errs, label("name", head.Name), label("namespace", head.Namespace),
		label("recordNamespace", head.RecordNamespace))
	return s.tolerate(cmp.Or(errors.Join(errs...), head.Validate()))
}

// require notes what is required of the cluster. It refuses a requirement that has come out empty: a variable that
// a script failed to set must not turn a check off.
func (s *scope) require(origin yamlfile.Origin, written, resolved *spec.RequireCluster) error {
	if resolved == nil || s.excluded {
		return nil
	}
	s.loader.file.Required = append(s.loader.file.Required, *resolved)
	written = cmp.Or(written, resolved)
	lost := func(field, before, after string) error {
		if before != "" && after == "" {
			return origin.Errorf(field, "%s: %s is empty, and would let any cluster pass", field, before)
		}
		return nil
	}
	if *written == (spec.RequireCluster{}) {
		return origin.Errorf("requireCluster", "requireCluster is empty, and would let any cluster pass")
	}
	return errors.Join(lost("requireCluster.context", written.Context, resolved.Context),
		lost("requireCluster.server", written.Server, resolved.Server),
		lost("requireCluster.uid", written.UID, resolved.UID))
}
