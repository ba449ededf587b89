package operator

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

const (
	hasAPI     = `{"type":"olm.gvk","value":{"group":"example.com","version":"v1","kind":"Base"}}`
	needsAPI   = `{"type":"olm.gvk.required","value":{"group":"example.com","version":"v1","kind":"Base"}}`
	constraint = `{"type":"olm.constraint","value":{"cel":{"rule":"true"}}}`
)

func needsPackage(name, versions string) string {
	return fmt.Sprintf(`{"type":"olm.package.required","value":{"packageName":%q,"versionRange":%q}}`, name, versions)
}

// listing is a CSV named PACKAGE.vVERSION and its further property. A + before the name makes it a plan's dependency.
type listing [2]string

func (l listing) name() string { return strings.TrimPrefix(l[0], "+") }

func (l listing) properties() string {
	pkg, version, _ := strings.Cut(l.name(), ".v")
	return fmt.Sprintf(`{"properties":[{"type":"olm.package","value":{"packageName":%q,"version":%q}},%s]}`,
		pkg, version, cmp.Or(l[1], `{"type":"other","value":1}`))
}

// planOf has its steps as OLM writes those of bundles that it has unpacked from images.
func planOf(listings []listing) *object.Object {
	var steps []any
	for _, l := range listings {
		reference, _ := json.Marshal(map[string]string{"kind": "ConfigMap", "properties": l.properties()})
		steps = append(steps, map[string]any{
			"resolving": l.name(), "resource": map[string]any{"kind": "ClusterServiceVersion", "manifest": string(reference)},
		})
		if l.name() != l[0] {
			steps = append(steps, map[string]any{"resolving": l.name(), "resource": map[string]any{"kind": "Subscription"}})
		}
	}
	plan := object.Named(object.NewRef(object.InstallPlan, "ns", "plan"), "v1alpha1")
	plan.Object["status"] = map[string]any{"plan": steps}
	return plan
}

// siteWith has app waiting for a plan, beside pinned and the Subscription of automatic.
func siteWith(pinned listing, planned []listing) *site {
	csv := object.Named(object.NewRef(object.CSV, "ns", pinned.name()), "v1alpha1")
	object.Annotate(csv, propertiesAnnotation, pinned.properties())
	subscribe := func(pkg, version string) *subscription {
		return asSubscription(New(spec.Operator{Package: pkg, Version: version}).subscription(pkg, offer{}))
	}
	own := subscribe("app", "1.0.0")
	own.currentCSV, own.plan = "app.v1.0.0", "plan"
	return &site{
		own: own, neighbours: []*subscription{subscribe("pinned", "1.0.0"), subscribe("automatic", "")},
		otherCSVs: []*object.Object{csv}, plans: []*object.Object{planOf(planned)},
	}
}

func TestOnlyWhatWasAskedForOrIsADependencyIsApproved(t *testing.T) {
	const app, upgrade, base = "app.v1.0.0", "pinned.v1.1.0", "base.v1.0.0"
	for name, test := range map[string]struct {
		pinnedHas string
		planned   []listing
		unwanted  []string
		refusal   string
	}{
		"an automatic neighbour's upgrade": {planned: []listing{{app}, {"automatic.v2.0.0"}}},
		"a pinned neighbour's upgrade":     {planned: []listing{{app}, {upgrade}}, unwanted: []string{upgrade}},
		"a dependency of a dependency": {
			planned: []listing{{"+" + base, hasAPI}, {"+middle.v1.0.0", needsAPI}, {app, needsPackage("middle", ">=1.0.0")}},
		},
		"a dependency of what is installed": {pinnedHas: needsAPI, planned: []listing{{app}, {"+" + base, hasAPI}}},
		"a dependency of nothing":           {planned: []listing{{app}, {"+" + base, hasAPI}}, unwanted: []string{base}},
		"a dependency of the upgrade": {
			planned: []listing{{app}, {upgrade, needsAPI}, {"+" + base, hasAPI}}, unwanted: []string{upgrade, base},
		},
		"a constraint may need any dependency": {planned: []listing{{app, constraint}, {"+" + base}}},
		"the pinned version has the API": {
			pinnedHas: hasAPI, planned: []listing{{app, needsAPI}, {upgrade, hasAPI}}, unwanted: []string{upgrade},
		},
		"the pinned version is in range": {
			planned: []listing{{app, needsPackage("pinned", ">=1.0.0 <2.0.0")}, {upgrade}}, unwanted: []string{upgrade},
		},
		"only the upgrade has the API": {planned: []listing{{app, needsAPI}, {upgrade, hasAPI}}, refusal: upgrade},
		"only the upgrade is in range": {
			planned: []listing{{app, needsPackage("pinned", ">1.0.0")}, {upgrade}}, refusal: upgrade,
		},
		"a constraint may need the upgrade": {planned: []listing{{app, constraint}, {upgrade}}, refusal: upgrade},
	} {
		t.Run(name, func(t *testing.T) {
			here := siteWith(listing{"pinned.v1.0.0", test.pinnedHas}, test.planned)
			require.False(t, here.needsNewPlan())
			unwanted, err := New(spec.Operator{Package: "app", Version: "1.0.0"}).unwanted(here, here.plan(), false)
			if test.refusal != "" {
				require.ErrorContains(t, err, "depends on "+test.refusal)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.unwanted, unwanted)
		})
	}
}

func TestAPlanThatIsOutOfDateIsReplaced(t *testing.T) {
	for name, planned := range map[string][]listing{
		"an operator that has been uninstalled": {{"app.v1.0.0"}, {"base.v1.0.0"}},
		"a version that has been replaced":      {{"app.v1.0.0"}, {"pinned.v0.9.0"}},
		"without the CSV":                       {{"automatic.v1.0.0"}},
	} {
		assert.True(t, siteWith(listing{"pinned.v1.0.0"}, planned).needsNewPlan(), name)
	}
}
