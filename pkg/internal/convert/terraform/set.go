package terraform

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/symbolic"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
)

// set carries over one entry of set, set_list, set_sensitive or set_wo.
func (r *reader) set(argument string, entry map[string]cty.Value, layers *layers) error {
	name, ok := decode[string](r, argument, entry["name"])
	if !ok {
		return nil // A wrapper's placeholder.
	}
	kind, _ := decode[string](r, argument, r.decide(argument, entry["type"]))
	sensitive := argument == "set_sensitive" || argument == "set_wo"
	text := r.setText(argument, entry["value"])
	switch kind {
	case "", "auto", "string":
	case "literal":
		return r.setLiteral(argument, name, text, sensitive, layers)
	default:
		return fmt.Errorf("has the type %q, which is not one of auto, string, literal", kind)
	}
	assignments, err := r.assignments(name, text)
	if err != nil {
		return fmt.Errorf("cannot set %q: %w", name, err)
	}
	for _, a := range assignments {
		if list := listAbove(layers.release, a.key); list != "" && !a.isList && !sensitive {
			return fmt.Errorf("amends the list %q, which a bootstrap file would set afterwards: give the whole list once", list)
		}
		for i := range a.values {
			if sensitive {
				a.values[i] = r.conceal(a.values[i], argument+" "+a.key)
			}
		}
		a.addTo(layers.release, kind == "string", sensitive)
	}
	return nil
}

func (r *reader) setText(argument string, value cty.Value) string {
	if argument != "set_list" {
		text, _ := decode[string](r, argument, value)
		return text
	}
	items, _ := decode[[]*string](r, argument, value)
	var given []string
	for _, item := range items {
		if item != nil {
			given = append(given, *item)
		}
	}
	return "{" + strings.Join(given, ",") + "}"
}

// setLiteral is not Helm's --set-literal: the provider reads YAML, and puts it under one top-level key.
func (r *reader) setLiteral(argument, name, text string, sensitive bool, layers *layers) error {
	if sensitive {
		text = r.conceal(text, argument+" "+name)
	}
	value, err := r.parse(argument, text)
	if err != nil {
		return fmt.Errorf("gives %q a literal that is not YAML", name)
	}
	for _, field := range []string{"set", "setList", "setSensitive"} {
		entries, _ := layers.release[field].([]any)
		if slices.ContainsFunc(entries, func(entry any) bool {
			key, _ := entry.(fields)["name"].(string)
			return writer.IsWithin(key, name)
		}) {
			return fmt.Errorf("gives %q a literal, which replaces what is set above it: remove that", name)
		}
	}
	// It replaces a map of an earlier layer, and does not merge with it.
	if _, isMap := value.(fields); isMap || layers.mayBeMap(value) {
		layers.add(fields{name: nil})
	}
	layers.add(fields{name: value})
	return nil
}

// assignments splits what the provider hands to Helm. A secret's own commas and backslashes count as they do there.
func (r *reader) assignments(name, text string) ([]assignment, error) {
	written, err := splitAssignments(name + "=" + text)
	actualText, isKnown := r.secrets.ActualText(name + "=" + text)
	if err != nil || !isKnown {
		return written, err
	}
	actual, err := splitAssignments(actualText)
	if err != nil {
		return nil, err
	}
	sameShape := func(a, b assignment) bool { return a.isList == b.isList && len(a.values) == len(b.values) }
	switch {
	case slices.EqualFunc(written, actual, sameShape):
		for _, a := range written {
			for i, value := range a.values {
				a.values[i] = r.secrets.ReplaceTokens(value, r.unescaped)
			}
		}
		return written, nil
	case len(written) == 1 && len(actual) == 1 && r.secrets.Of(r.secrets.Untokenize(text)).Given:
		for i, item := range actual[0].values {
			actual[0].values[i] = r.conceal(item, fmt.Sprintf("item %d of %s", i, name))
		}
		actual[0].key = written[0].key
		return actual, nil
	default:
		return nil, errors.New(`a comma in a secret starts another assignment, so write \\, for one in a value`)
	}
}

// unescaped returns the token for what Helm's --set reads in a secret that has backslashes, or is computed with some.
func (r *reader) unescaped(secret *symbolic.Secret) string {
	value := secret.Placeholder()
	token := r.secrets.Tokenize(value).AsString()
	text, _ := r.secrets.ActualText(token)
	if !strings.Contains(text, `\`) &&
		!strings.Contains(secret.Expression(func(*symbolic.Source) string { return "" }), `\`) {
		return token
	}
	value = r.secrets.Apply(
		"replace",
		value,
		cty.StringVal(unescape(text)),
		cty.StringVal(`/(?s)\\(.?)/`),
		cty.StringVal("$1"),
	)
	return r.secrets.Tokenize(value).AsString()
}

// conceal makes a secret of a text that has none in it.
func (r *reader) conceal(text, argument string) string {
	origin := withoutTokens(r.secrets, argument) + " of " + r.Address
	if value := r.secrets.Untokenize(text); !value.IsMarked() {
		return r.secrets.Tokenize(r.secrets.Conceal(value, origin)).AsString()
	}
	return text
}

// listAbove returns the key of a list, set earlier, that key would replace or change.
func listAbove(release fields, key string) string {
	lists, _ := release["setList"].([]any)
	for _, list := range lists {
		name, _ := list.(fields)["name"].(string)
		if writer.IsWithin(key, name) || writer.IsWithin(name, key) {
			return name
		}
	}
	return ""
}

func (a assignment) addTo(release fields, asString, sensitive bool) {
	entry := func(field, key string, value any) {
		item := fields{"name": key, "value": value}
		if asString {
			item["type"] = "string"
		}
		writer.Add(release, field, item)
	}
	switch {
	case a.isList:
		entry("setList", a.key, writer.List(a.values))
	case sensitive:
		entry("setSensitive", a.key, a.values[0])
	default:
		entry("set", a.key, a.values[0])
	}
}
