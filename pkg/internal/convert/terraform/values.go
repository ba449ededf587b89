package terraform

import (
	"fmt"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"sigs.k8s.io/yaml"
)

// values carries over the provider's order: values, set, set_list, set_sensitive, set_wo.
func (r *reader) values(release fields) {
	merged := fields{}
	texts, _ := read[[]*string](r, "values")
	for _, text := range texts {
		var parsed fields
		if text == nil || strings.TrimSpace(*text) == "" {
			continue
		}
		// The parser's message may quote a secret.
		if yaml.Unmarshal([]byte(*text), &parsed) != nil {
			r.fail("values", "holds text that is not a YAML map")
		} else if path, ok := r.files[*text]; ok && len(merged) == 0 && !strings.HasPrefix(path, "~") {
			add(release, "valuesFiles", strings.TrimPrefix(path, "./"))
		} else {
			merge(merged, parsed)
		}
	}
	for _, name := range []string{"set", "set_list", "set_sensitive", "set_wo"} {
		for _, entry := range r.objects(name) {
			if err := r.set(name, entry, release, merged); err != nil {
				r.fail(name, "%v", err)
			}
		}
	}
	if len(merged) > 0 {
		release["values"] = merged
	}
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

func add(to fields, field string, item any) {
	items, _ := to[field].([]any)
	to[field] = append(items, item)
}

func (r *reader) set(argument string, entry map[string]cty.Value, release, values fields) error {
	name, ok := decode[string](r, argument, entry["name"])
	if !ok {
		return nil // A wrapper's placeholder.
	}
	kind, _ := decode[string](r, argument, entry["type"])
	sensitive := argument == "set_sensitive" || argument == "set_wo"
	var text string
	if argument == "set_list" {
		items, _ := decode[[]*string](r, argument, entry["value"])
		var given []string
		for _, item := range items {
			if item != nil {
				given = append(given, *item)
			}
		}
		text = "{" + strings.Join(given, ",") + "}"
	} else {
		text, _ = decode[string](r, argument, entry["value"])
	}

	switch kind {
	case "", "auto", "string":
	case "literal": // not Helm's --set-literal: YAML, under one top-level key
		var value any
		if yaml.Unmarshal([]byte(text), &value) != nil {
			return fmt.Errorf("gives %q a literal that is not YAML", name)
		}
		if values[name] = value; sensitive {
			values[name] = secret{value}
		}
		return nil
	default:
		return fmt.Errorf("has the type %q, which is not one of auto, string, literal", kind)
	}
	assignments, err := splitAssignments(name + "=" + text)
	if err != nil {
		return fmt.Errorf("cannot set %q: %w", name, err)
	}
	for _, a := range assignments {
		if list := listAbove(release, a.key); list != "" && !a.isList && !sensitive {
			return fmt.Errorf("amends the list %q, which a bootstrap file would set afterwards: give the whole list once", list)
		}
		a.addTo(release, kind == "string", sensitive)
	}
	return nil
}

// listAbove returns the key of a list, set earlier, that key would replace or change.
func listAbove(release fields, key string) string {
	lists, _ := release["setList"].([]any)
	for _, list := range lists {
		name, _ := list.(fields)["name"].(string)
		if key == name || strings.HasPrefix(key, name+"[") {
			return name
		}
	}
	return ""
}
