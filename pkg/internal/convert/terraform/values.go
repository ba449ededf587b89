package terraform

import (
	"errors"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/symbolic"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
)

// values carries over the provider's order: values, set, set_list, set_sensitive, set_wo.
func (r *reader) values(release fields) {
	layers := &layers{secrets: r.secrets, release: release, inline: fields{}}
	texts, _ := read[[]*string](r, "values")
	for _, text := range texts {
		if text == nil || strings.TrimSpace(*text) == "" {
			continue
		}
		parsed, err := r.parse("values", *text)
		path, isFile := r.files[*text]
		switch _, isMap := parsed.(fields); {
		case err != nil || !isMap && parsed != nil && !layers.mayBeMap(parsed):
			r.fail("values", "holds text that is not a YAML map")
		case isFile && !strings.HasPrefix(path, "~"):
			layers.addFile(strings.TrimPrefix(path, "./"))
		case parsed != nil:
			layers.add(parsed)
		}
	}
	for _, name := range []string{"set", "set_list", "set_sensitive", "set_wo"} {
		for _, entry := range r.objects(name) {
			if err := r.set(name, entry, layers); err != nil {
				r.fail(name, "%v", err)
			}
		}
	}
	if len(layers.inline) > 0 {
		release["values"] = layers.inline
	}
}

// parse reads YAML as the provider does. The text and the result have tokens in place of secrets.
func (r *reader) parse(argument, text string) (any, error) {
	document := r.secrets.Untokenize(text)
	value, err := parseYAML(text)
	if r.secrets.Of(document) != nil {
		value, err = r.run(argument).Parse(document, "yamldecode", parseYAML)
	}
	if err != nil {
		return nil, err
	}
	return dataOf(r.secrets.Tokenize(value), false), nil
}

func parseYAML(text string) (cty.Value, error) {
	var value ctyjson.SimpleJSONValue
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil || value.UnmarshalJSON(data) != nil {
		return cty.DynamicVal, errors.New("it is not YAML") // The parser's message may quote a secret.
	}
	return value.Value, nil
}

// layers writes a release's values as few layers as give the same result.
type layers struct {
	secrets *symbolic.Secrets
	release fields
	// inline is the last layer.
	inline fields
}

func (l *layers) addFile(path string) {
	if l.flush(); l.release["valuesFrom"] == nil {
		writer.Add(l.release, "valuesFiles", path)
	} else {
		writer.Add(l.release, "valuesFrom", fields{"file": path})
	}
}

// add takes a map, or the token of a secret that is one.
func (l *layers) add(layer any) {
	over, isMap := layer.(fields)
	if !isMap || !l.canMerge(l.inline, over) {
		l.flush()
	}
	if isMap {
		merge(l.inline, over)
	} else {
		writer.Add(l.release, "valuesFrom", fields{"value": layer})
	}
}

func (l *layers) flush() {
	if len(l.inline) > 0 {
		writer.Add(l.release, "valuesFrom", fields{"value": l.inline})
		l.inline = fields{}
	}
}

// canMerge is false where a map would replace something else, which would bring back the map of an earlier file, and
// where only a secret's value can tell how the two merge.
func (l *layers) canMerge(below, over fields) bool {
	for key, value := range over {
		other, found := below[key]
		belowMap, belowIsMap := other.(fields)
		overMap, overIsMap := value.(fields)
		hasLayers := l.release["valuesFiles"] != nil || l.release["valuesFrom"] != nil
		if found && (l.mayBeMap(value) || overIsMap && belowIsMap && !l.canMerge(belowMap, overMap) ||
			overIsMap && !belowIsMap && (hasLayers || l.mayBeMap(other))) {
			return false
		}
	}
	return true
}

// mayBeMap reports whether a value is the token of a secret that is not known to be a scalar.
func (l *layers) mayBeMap(value any) bool {
	text, _ := value.(string)
	secret := l.secrets.Of(l.secrets.Untokenize(text))
	return secret != nil && !secret.Value.Type().IsPrimitiveType()
}

func merge(into, over fields) {
	for key, value := range over {
		below, isMap := into[key].(fields)
		if above, ok := value.(fields); ok && isMap {
			merge(below, above)
		} else {
			into[key] = value
		}
	}
}
