package charts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/agnivade/levenshtein"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
)

// chooseVersion follows Helm: the same text, or else the newest that fits.
func chooseVersion(ctx context.Context, available []string, wanted string) (string, error) {
	if wanted != "" && slices.Contains(available, wanted) {
		return wanted, nil
	}
	constraint, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return "", fmt.Errorf("%q is neither a version nor a constraint such as ^1.2", wanted)
	}
	var versions []*semver.Version
	for _, text := range available {
		if version, err := semver.NewVersion(text); err == nil {
			versions = append(versions, version)
		}
	}
	slices.SortStableFunc(versions, func(a, b *semver.Version) int { return b.Compare(a) })
	newestFirst := make([]string, len(versions))
	for i, version := range versions {
		if constraint.Check(version) {
			return version.Original(), nil
		}
		newestFirst[i] = version.Original()
	}
	if wanted == "" && len(versions) > 0 {
		return "", fmt.Errorf("there are only pre-releases (%s): use %s, or set %s", list(newestFirst),
			settings.Enabled(ctx, "devel"), settings.Name(ctx, "version"))
	}
	return "", fmt.Errorf("no version matches %q; available: %s", cmp.Or(wanted, "*"), list(newestFirst))
}

func satisfies(version, constraint string) bool {
	_, err := chooseVersion(context.Background(), []string{version}, cmp.Or(constraint, ">=0.0.0-0"))
	return err == nil
}

// nearestFirst sorts names by how likely it is that wanted is a typo of them.
func nearestFirst(names []string, wanted string) []string {
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(levenshtein.ComputeDistance(a, wanted)-levenshtein.ComputeDistance(b, wanted), strings.Compare(a, b))
	})
	return names
}

// list names the first few items.
func list(items []string) string {
	const shown = 8
	switch {
	case len(items) == 0:
		return "none"
	case len(items) > shown:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}
