package operator

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// installedSite is seen from base, and has a CSV for each listing.
func installedSite(listings ...listing) *site {
	var csvs []*object.Object
	for _, l := range listings {
		csv := object.Named(object.NewRef(object.CSV, "ns", l.name()), "v1alpha1")
		object.Annotate(csv, propertiesAnnotation, l.properties())
		csv.Object["spec"] = map[string]any{"version": bundleOf(csv).version}
		csvs = append(csvs, csv)
	}
	return newSite("base", csvs)
}

// noting returns a context that adds its warnings to a list.
func noting(t *testing.T, warnings *[]string) context.Context {
	t.Helper()
	return progress.WithListener(t.Context(), func(event progress.Event) {
		if event.Kind == progress.KindWarning {
			*warnings = append(*warnings, event.Message)
		}
	})
}

func TestSomeoneElsesFirstInstallIsNotApproved(t *testing.T) {
	const first = "pinned.v1.0.0"
	here := siteWith(listing{first}, []listing{{"app.v1.0.0"}, {first}})
	neighbour, app := here.neighbours[0], New(spec.Operator{Package: "app", Version: "1.0.0"})
	here.otherCSVs, neighbour.startingCSV, neighbour.currentCSV = nil, first, first
	unwanted, err := app.unwanted(here, here.plan(), false)
	require.NoError(t, err)
	assert.Empty(t, unwanted, "the plugin has pinned it at this version")

	neighbour.SetAnnotations(nil)
	const move = "install pinned.v1.0.0, which waits for someone else's approval"
	_, err = app.unwanted(here, here.plan(), false)
	require.ErrorContains(t, err, move)
	require.ErrorContains(t, app.considerNeighbours(t.Context(), here, false), move)
	var warnings []string
	require.NoError(t, app.considerNeighbours(noting(t, &warnings), here, true))
	assert.Contains(t, warnings, "--force lets OLM "+move)
}

func TestAPlanKeepsToThePinsOfTheFile(t *testing.T) {
	const base = "base.v2.0.0"
	for name, test := range map[string]struct {
		other    spec.Operator
		unwanted []string
		refused  bool
	}{
		"an older version":     {other: spec.Operator{Package: "base", Namespace: "ns", Version: "v1.0.0"}, refused: true},
		"a version not known":  {other: spec.Operator{Package: "base", Namespace: "ns", Version: "later"}, refused: true},
		"that version":         {other: spec.Operator{Package: "base", Namespace: "ns", Version: "v2.0.0"}},
		"a newer version":      {other: spec.Operator{Package: "base", Namespace: "ns", Version: "10.0.0"}},
		"no pin":               {other: spec.Operator{Package: "base", Namespace: "ns"}},
		"another namespace":    {other: spec.Operator{Package: "base", Namespace: "other", Version: "1.0.0"}},
		"left out of the plan": {spec.Operator{Package: "base", Namespace: "ns", Version: "1.0.0"}, []string{base}, false},
	} {
		app := New(spec.Operator{Package: "app", Namespace: "ns"})
		app.StepsOfFile = func(context.Context) []spec.Step { return []spec.Step{{Operator: &test.other}} }
		here := siteWith(listing{"pinned.v1.0.0"}, []listing{{"app.v1.0.0", needsAPI}, {"+" + base, hasAPI}})
		err := here.checkPins(here.plan(), test.unwanted, app.pinsOfFile(t.Context()))
		assert.Equal(t, test.refused, err != nil, name)
	}
}

func TestWhatDependsOnWhat(t *testing.T) {
	base, app := listing{"base.v1.0.0", hasAPI}, listing{"app.v1.0.0", needsAPI}
	here := installedSite(base, app, listing{"shop.v1.0.0", needsPackage("app", ">=1.0.0")}, listing{"other.v1.0.0"})
	assert.Equal(t, []string{"app"}, here.dependents())
	assert.Equal(t, here.otherCSVs[:1], here.dependenciesOf(here.otherCSVs[1]))
	assert.Empty(t, here.missingDependencies(here.otherCSVs[1]))
	assert.Empty(t, installedSite(base, app, listing{"twin.v1.0.0", hasAPI}).dependents())

	removing := New(spec.Operator{Package: "base"})
	require.ErrorContains(t, removing.considerDependents(t.Context(), here, false), "a dependency of app")
	var warnings []string
	removing.IsInFile = true
	require.NoError(t, removing.considerDependents(noting(t, &warnings), here, false))
	assert.Equal(t, []string{"base is a dependency of app, and OLM will not install it again"}, warnings)

	here.csvs = nil
	assert.Equal(t,
		[]string{"app.v1.0.0 needs the API Base of example.com/v1, which no operator in the namespace provides"},
		here.missingDependencies(here.otherCSVs[1]))
}

func TestADeletedCSVIsRepairedWhileAnUpgradeIsPending(t *testing.T) {
	here := finalSite(t, "pinned", "widget")
	require.False(t, here.isStuck(false))
	here.csvs = nil
	assert.True(t, here.isStuck(false))
}

func TestAnOlderChannelIsNoDowngrade(t *testing.T) {
	found := offer{channel: "stable", target: entry{"base.v0.3.0", "0.3.0"}}
	for installed, target := range map[string]string{"base.v0.2.0": "0.3.0", "base.v0.10.0": "0.10.0"} {
		assert.Equal(t, target, found.notBelow(t.Context(), installedSite(listing{installed}).installed()).target.Version)
	}
}

func TestANeighbourThatHasForgottenItsCSVIsReminded(t *testing.T) {
	here := siteWith(listing{"pinned.v1.0.0"}, nil)
	changes := here.neighbourCorrections("app.v1.0.0")
	require.Len(t, changes, 1, "the other neighbour has no CSV yet")
	assert.Contains(t, changes[0].Diff, `+  currentCSV: "pinned.v1.0.0"`)
	here.neighbours[0].currentCSV = "pinned.v1.1.0"
	assert.Empty(t, here.neighbourCorrections("app.v1.0.0"))
}
