package unused

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
)

// global is the key of the values that a chart shares with its subcharts.
const global = "global"

// key is what a chart shows of one key of its values, short of being rendered.
type key struct {
	children map[string]*key
	// declared says that the defaults, the schema or Chart.yaml have it.
	declared bool
	// byDefault is its value in the defaults, if that is true or false.
	byDefault any
	// named says that a template spells out its path, and takenWhole that one does so and goes no further.
	named, takenWhole bool
	// fields is set for a chart's top and for global. It holds the names that templates look up in what they have taken
	// whole.
	fields sets.Set[string]
}

// newKeys returns the top of a chart's keys. Helm gives every chart the global ones, so there is one tree of those.
func newKeys() *key {
	top := &key{}
	top.declare(global).fields = sets.New[string]()
	return top
}

// at returns the key at a path, or one of which nothing is known.
func (k *key) at(path ...string) *key {
	for _, name := range path {
		if k = k.children[name]; k == nil {
			return &key{}
		}
	}
	return k
}

func (k *key) child(name string) *key {
	if k.children == nil {
		k.children = map[string]*key{}
	}
	if k.children[name] == nil {
		k.children[name] = &key{}
	}
	return k.children[name]
}

func (k *key) declare(path ...string) *key {
	for _, name := range path {
		k = k.child(name)
		k.declared = true
	}
	return k
}

func (k *key) isKnown() bool { return k.declared || k.named }

// listsItsKeys is false for a map such as "resources: {}", whose keys are the user's to choose.
func (k *key) listsItsKeys() bool {
	return k.fields != nil ||
		slices.ContainsFunc(slices.Collect(maps.Values(k.children)), func(child *key) bool { return child.declared })
}

// nearest returns the key that the unknown one at a path nearly is, or "". The defaults of a map that is only passed on
// are examples, such as a label, to which a right key may be near by chance.
func (k *key) nearest(at path) string {
	parent := k.at(parentOf(at)...)
	mayBePassedOn := parent.fields == nil && k.isInWhole(at)
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(parent.children)), func(name string) bool {
		return mayBePassedOn && !parent.at(name).named && !k.mayName(append(slices.Clip(parentOf(at)), name))
	})
	return suggest.Closest(at[len(at)-1], others)
}

// eachChart calls visit for a chart and for each subchart, with the path of its values. An alias is a subchart of its
// own.
func (k *key) eachChart(chart *helm.Chart, path []string, visit func(top *key, chart *helm.Chart, path []string)) {
	if k.fields == nil {
		k.fields = sets.New[string]()
	}
	for _, subchart := range chart.Dependencies() {
		for _, name := range namesOf(subchart, chart) {
			top := k.declare(name)
			top.declare(global)
			top.children[global] = k.children[global]
			top.eachChart(subchart, append(slices.Clip(path), name), visit)
		}
	}
	visit(k, chart, path)
}

func namesOf(subchart, parent *helm.Chart) (names []string) {
	for _, dependency := range parent.Metadata.Dependencies {
		if dependency.Name == subchart.Name() && dependency.Alias != "" {
			names = append(names, dependency.Alias)
		} else if dependency.Name == subchart.Name() {
			names = append(names, dependency.Name)
		}
	}
	if len(names) == 0 {
		return []string{subchart.Name()}
	}
	return names
}

// addDeclared adds the keys in the defaults, the schema and Chart.yaml of a chart and its subcharts.
func (k *key) addDeclared(chart *helm.Chart) {
	k.eachChart(chart, nil, func(top *key, chart *helm.Chart, _ []string) {
		top.addDefaults(chart.Values)
		var schema map[string]any
		// Helm has reported a schema that is no JSON, unless it was told to skip it.
		if json.Unmarshal(chart.Schema, &schema) == nil {
			top.addSchema(schema, schema, nil)
		}
		for _, dependency := range chart.Metadata.Dependencies {
			for _, tag := range dependency.Tags {
				k.declare("tags", tag)
			}
			for condition := range strings.FieldsFuncSeq(dependency.Condition, isSeparator) {
				top.declare(strings.Split(condition, ".")...)
			}
			for _, imported := range dependency.ImportValues {
				top.addImported(chart, dependency.Name, imported)
			}
		}
	})
}

func isSeparator(r rune) bool { return r == ',' || r == ' ' }

func (k *key) addDefaults(defaults any) {
	if _, isBool := defaults.(bool); isBool {
		k.byDefault = defaults
	}
	entries, _ := defaults.(map[string]any)
	for name, value := range entries {
		k.declare(name).addDefaults(value)
	}
}

// addImported adds what one of import-values brings. Helm does that only while the subchart is enabled.
func (k *key) addImported(chart *helm.Chart, from string, imported any) {
	var child, parent string
	switch imported := imported.(type) {
	case string:
		child = "exports." + imported
	case map[string]any:
		child, _ = imported["child"].(string)
		parent, _ = imported["parent"].(string)
	}
	for _, subchart := range chart.Dependencies() {
		if defaults, found := values.At(subchart.Values, strings.Split(child, ".")); found && subchart.Name() == from {
			k.declare(strings.FieldsFunc(parent, func(r rune) bool { return r == '.' })...).addDefaults(defaults)
		}
	}
}
