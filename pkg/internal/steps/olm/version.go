package olm

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// tagOf spells a version as OLM tagged it: with a v from 0.17 on.
func tagOf(text string) (tag string, valid bool) {
	parsed, err := version.ParseSemantic(text)
	switch {
	case err != nil:
		return "", false
	case parsed.Major() == 0 && parsed.Minor() < 17:
		return parsed.String(), true
	default:
		return "v" + parsed.String(), true
	}
}

// isNewer reports whether both are versions, and a comes after b.
func isNewer(a, b string) bool {
	first, firstErr := version.ParseSemantic(a)
	second, secondErr := version.ParseSemantic(b)
	return firstErr == nil && secondErr == nil && first.GreaterThan(second)
}

// versionOf returns the release that a packageserver CSV belongs to, or "".
func versionOf(csv *object.Object) string {
	tag, _ := tagOf(cmp.Or(csv.GetLabels()["olm.version"], object.String(csv, "spec", "version")))
	return tag
}

// publishedAfter returns the release to use in place of one that has no crds.yaml and olm.yaml, or "" for any other.
func publishedAfter(tag string) string {
	return map[string]string{"v0.29.0": "v0.30.0", "v0.45.0": "v0.46.0"}[tag]
}
