// Package values merges a release's values from files, settings and flags, with Helm's own parsers.
package values

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Flags are the uses of Helm's --set family, in Helm's syntax, which no bootstrap file has.
type Flags struct {
	JSON, Set, String, File, Literal []string
}

// Reader returns the content of a file or URL that the user named.
type Reader func(ctx context.Context, name string) ([]byte, error)

// Sources is where values come from besides a release's settings.
type Sources struct {
	Read Reader
	// Run returns what a program prints.
	Run   func(ctx context.Context, arguments []string) ([]byte, error)
	Flags Flags
	// Origin is that of the step which has the settings.
	Origin yamlfile.Origin
}

// Merged is the values that the user gave.
type Merged struct {
	Values map[string]any
	// Sensitive holds a JSON pointer to each value that must not be shown.
	Sensitive []string
	// LaterDocuments holds the file and line of each values file's second YAML document.
	LaterDocuments []string
	// DependsOnHelm says that Helm 3 and Helm 4 read other values from some file.
	DependsOnHelm bool

	sources []source
}

// Merge reads every source of values, in order, and tells secrets of the sensitive ones.
func Merge(
	ctx context.Context,
	settings spec.Release,
	from Sources,
	secrets *redact.Redactor,
	documents Documents,
) (Merged, error) {
	for _, value := range settings.SetSensitive {
		secrets.Declare(value.Value)
	}
	merged := Merged{Values: map[string]any{}}
	type inField struct {
		spec.ValuesSource

		field string
	}
	var layers []inField
	for _, name := range settings.ValuesFiles {
		layers = append(layers, inField{ValuesSource: spec.ValuesSource{File: name}})
	}
	for i, source := range settings.ValuesFrom {
		files, err := textfile.Match(source.File)
		if err == nil && len(files) == 0 && !source.Optional {
			err = fmt.Errorf("%s matches no file", source.File)
		}
		if err != nil {
			return Merged{}, fmt.Errorf("reading values: %w", err)
		}
		for _, source.File = range files {
			layers = append(layers, inField{source, yamlfile.Item("valuesFrom", i) + ".value"})
		}
	}
	for _, source := range layers {
		layer, err := layerReader{from, secrets, documents}.read(ctx, source.ValuesSource, source.field)
		if err != nil {
			return Merged{}, err
		}
		overlay(merged.Values, layer.Values)
		merged.Sensitive = append(merged.Sensitive, layer.Sensitive...)
		merged.LaterDocuments = append(merged.LaterDocuments, layer.LaterDocuments...)
		merged.DependsOnHelm = merged.DependsOnHelm || layer.DependsOnHelm
		merged.sources = append(merged.sources, layer.sources...)
	}
	inline, _ := asHelmReads(ctx, "values", settings.Values, secrets).(map[string]any)
	merged.addSource(inline, from.inField("values"))
	overlay(merged.Values, inline)
	if err := from.Flags.applyTo(ctx, &merged, from.Read, secrets); err != nil {
		return Merged{}, err
	}

	for i, value := range settings.Set {
		if _, err := merged.set(value.Name, typed(value.Value, value.Type), from.inItem("set", i)); err != nil {
			return Merged{}, err
		}
	}
	for i, list := range settings.SetList {
		items := make([]any, len(list.Value))
		for i, item := range list.Value {
			items[i] = typed(item, list.Type)
		}
		if _, err := merged.set(list.Name, items, from.inItem("setList", i)); err != nil {
			return Merged{}, err
		}
	}
	for i, value := range settings.SetSensitive {
		secret := typed(value.Value, value.Type)
		if number, isNumber := secret.(int64); isNumber && strconv.FormatInt(number, 10) != value.Value {
			secret = value.Value
		}
		secrets.Declare(secret)
		path, err := merged.set(value.Name, secret, from.inItem("setSensitive", i))
		if err != nil {
			return Merged{}, err
		}
		merged.Sensitive = append(merged.Sensitive, path)
	}
	// A sensitive variable or output may have gone into any value.
	walk(merged.Values, func(path string, leaf any) {
		if secrets.Taints(leaf) {
			merged.Sensitive = append(merged.Sensitive, path)
		}
	})
	slices.Sort(merged.Sensitive)
	merged.Sensitive = slices.Compact(merged.Sensitive)
	return merged, nil
}

func (f Flags) applyTo(ctx context.Context, merged *Merged, read Reader, secrets *redact.Redactor) error {
	fromFile := func(text string, into map[string]any) error {
		return strvals.ParseIntoFile(text, into, func(name []rune) (any, error) {
			content, err := read(ctx, string(name))
			if isDecrypted(string(name)) {
				secrets.Add(string(content))
			}
			return string(content), err
		})
	}
	fromJSON := func(text string, into map[string]any) error {
		if isObject(text) {
			warnOfChangedNumbers(ctx, "--set-json", []byte(text))
			var layer map[string]any
			err := json.Unmarshal([]byte(text), &layer)
			overlay(into, layer)
			return err
		}
		key, value, _ := strings.Cut(text, "=")
		warnOfChangedNumbers(ctx, "--set-json "+key, []byte(value))
		return strvals.ParseJSON(text, into)
	}
	for _, flag := range []struct {
		name  string
		uses  []string
		parse func(string, map[string]any) error
		hint  string
	}{
		{"--set-json", f.JSON, fromJSON, ""},
		{"--set", f.Set, strvals.ParseInto, "; for a value with commas, use --set-literal"},
		{"--set-string", f.String, strvals.ParseIntoString, "; for a value with commas, use --set-literal"},
		{"--set-file", f.File, fromFile, ""},
		{"--set-literal", f.Literal, strvals.ParseLiteralInto, ""},
	} {
		for _, text := range flag.uses {
			alone := map[string]any{}
			if err := cmp.Or(flag.parse(text, merged.Values), flag.parse(text, alone)); err != nil {
				key, _, _ := strings.Cut(text, "=")
				if isObject(text) {
					key = "{...}"
				}
				return fmt.Errorf("%s %s: %w%s", flag.name, key, err, flag.hint)
			}
			merged.addSource(alone, inFlag(flag.name))
		}
	}
	return nil
}

func isObject(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), "{") }

// typed gives text the type that --set would, without splitting it.
func typed(text, kind string) any {
	if kind == "string" || strings.ContainsAny(text, `\,{`) {
		return text
	}
	parsed, err := strvals.Parse("value=" + text)
	if err != nil {
		return text
	}
	return parsed["value"]
}

// set puts value at one of Helm's key paths, and returns that as a JSON pointer.
func (m *Merged) set(name string, value any, locate locator) (path string, err error) {
	put := func(into map[string]any, value any) error {
		return strvals.ParseIntoFile(name+"=_", into, func([]rune) (any, error) { return value, nil })
	}
	probe, leaves := map[string]any{}, 0
	if err := put(probe, true); err == nil && !strings.Contains(strings.ReplaceAll(name, `\=`, ""), "=") {
		walk(probe, func(at string, leaf any) {
			if leaf == true {
				path, leaves = at, leaves+1
			}
		})
	}
	if leaves != 1 {
		return "", fmt.Errorf("%q is not a key such as a.b[0].c; a backslash escapes a dot, a comma or an equals sign", name)
	}
	if err := put(m.Values, value); err != nil {
		return "", fmt.Errorf("setting %s: %w", name, err)
	}
	m.addSource(probe, locate)
	return path, nil
}

// overlay merges layer into values as Helm merges files: maps deeply, all else by replacing.
func overlay(values, layer map[string]any) {
	for key, value := range layer {
		below, belowIsMap := values[key].(map[string]any)
		if above, isMap := value.(map[string]any); isMap && belowIsMap {
			overlay(below, above)
		} else {
			values[key] = value
		}
	}
}
