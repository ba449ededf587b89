package operator

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

func realManifest(t *testing.T) packageManifest {
	t.Helper()
	text, err := os.ReadFile("testdata/traces/packagemanifest.json")
	require.NoError(t, err)
	obj := &object.Object{}
	require.NoError(t, obj.UnmarshalJSON(text))
	return asPackageManifest(obj)
}

func TestChoose(t *testing.T) {
	widget, elsewhere, withoutEntries := realManifest(t), realManifest(t), realManifest(t)
	elsewhere.Catalog = "other"
	withoutEntries.Channels[0].Entries = nil
	var many []packageManifest
	for i := range 400 {
		many = append(many, packageManifest{Package: fmt.Sprintf("p%03d", i)})
	}

	for name, test := range map[string]struct {
		query     query
		manifests []packageManifest
		want      string
	}{
		"the head": {
			query{pkg: "widget"},
			[]packageManifest{widget},
			"olm/demo stable widget.v1.2.0 [OwnNamespace SingleNamespace AllNamespaces]",
		},
		"a version": {query{pkg: "widget", version: "1.0.0"}, []packageManifest{widget}, "stable widget.v1.0.0"},
		"an older OLM": {
			query{pkg: "widget", version: "1.2.0"},
			[]packageManifest{withoutEntries},
			"stable widget.v1.2.0",
		},
		"a named catalog": {
			query{pkg: "widget", catalog: "olm/other"},
			[]packageManifest{widget, elsewhere},
			"olm/other stable",
		},
		"two catalogs": {
			query{pkg: "widget"},
			[]packageManifest{elsewhere, widget},
			"several catalogs have widget: olm/demo, olm/other",
		},
		"the wrong catalog": {
			query{pkg: "widget", catalog: "olm/other"},
			[]packageManifest{widget},
			`olm/other has no package "widget"; it has none`,
		},
		"a typo":          {query{pkg: "wigdet"}, []packageManifest{widget}, `they have widget; did you mean "widget"?`},
		"a large catalog": {query{pkg: "widget"}, many, "p024 and 375 more"},
		"an unknown channel": {
			query{pkg: "widget", channel: "beta"},
			[]packageManifest{widget},
			`no channel "beta"; it has stable`,
		},
		"an unknown version": {
			query{pkg: "widget", version: "1.0.1"},
			[]packageManifest{widget},
			"no version 1.0.1; it has 1.2.0, 1.1.0, 1.0.0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			found, err := test.query.choose(t.Context(), test.manifests)
			assert.Contains(t, fmt.Sprintln(found.catalog, found.channel, found.target.Name, found.modes, err), test.want)
		})
	}
}

func TestOnlyStepsTowardsThePinAreApproved(t *testing.T) {
	found, err := query{pkg: "widget", version: "1.1.0"}.choose(t.Context(), []packageManifest{realManifest(t)})
	require.NoError(t, err)

	assert.NoError(t, found.checkLeadsToPin("widget.v1.0.0"))
	assert.NoError(t, found.checkLeadsToPin("widget.v1.1.0"))
	assert.ErrorContains(t, found.checkLeadsToPin("widget.v1.2.0"), "does not lead to 1.1.0")
	assert.Error(t, found.checkLeadsToPin("widget.v0.1.0"), "a CSV that the channel does not list")
}

func TestCompareVersions(t *testing.T) {
	ascending := []string{"0.9.2", "0.9.4-clusterwide", "0.9.4", "0.10.0", "0.10.0+1", "0.10.0+2", "1.0.0"}
	for i := 1; i < len(ascending); i++ {
		assert.Negative(t, compareVersions(ascending[i-1], ascending[i]), ascending[i])
		assert.Positive(t, compareVersions(ascending[i], ascending[i-1]), ascending[i])
		assert.Zero(t, compareVersions(ascending[i], ascending[i]))
	}
}
