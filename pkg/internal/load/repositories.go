package load

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/localonly"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Repository returns the nearest repository of a name or a URL, with its references replaced, or nil.
func (s *Step) Repository(ctx context.Context, access Access, name string) (*spec.Repository, error) {
	access.Outputs, access.Only = nil, nil
	for at := range s.scope.outward() {
		written, declared := at.repository(ctx, name)
		if !declared {
			continue
		}
		var unknown reference.Value
		found, err := reference.Resolve(written, noting(at.lookup(ctx, nil, access), &unknown), at.secrets)
		// Validating downloads nothing, and so needs no credentials.
		if err == nil && unknown.Unknown && at.checked != nil && isPlaceholder(found.URL) {
			err = yamlfile.OriginOf(s).Errorf("", "step %s: %w", s.Name, localonly.Refusal("the url of the repository "+name))
		} else if err == nil && unknown.Unknown && at.checked == nil {
			err = fmt.Errorf("the repository %s is not known without its variables", name)
		}
		if err == nil && found.URL == "" {
			err = yamlfile.OriginOf(&found).Errorf("url", "the url of the repository %s is empty", name)
		}
		dir, _ := filepath.Abs(at.dir())
		settings.AnchorPaths(&found, func(string) string { return dir })
		at.secrets.Add(found.Password)
		return &found, err
	}
	return nil, nil
}

// repository runs no command to find one by its URL, since it may be none of them.
func (s *scope) repository(ctx context.Context, nameOrURL string) (spec.Repository, bool) {
	if written, declared := s.file.Repositories[nameOrURL]; declared || !strings.Contains(nameOrURL, "://") {
		return written, declared
	}
	for _, name := range slices.Sorted(maps.Keys(s.file.Repositories)) {
		url, _ := s.earlyReader(ctx, nil, true).resolveData(s, s.file.Repositories[name].URL, yamlfile.Origin{}, "")
		if text, _ := url.Data.(string); strings.TrimSuffix(text, "/") == strings.TrimSuffix(nameOrURL, "/") {
			return s.file.Repositories[name], true
		}
	}
	return spec.Repository{}, false
}
