package charts

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v3/pkg/chart"
)

// entry is the part of an index's chart version that checking and finding it take.
type entry struct {
	Name         string      `json:"name" yaml:"name"`
	Version      string      `json:"version" yaml:"version"`
	Type         string      `json:"type" yaml:"type"`
	URLs         []string    `json:"urls" yaml:"urls"`
	Digest       string      `json:"digest" yaml:"digest"`
	Maintainers  []*struct{} `json:"maintainers" yaml:"maintainers"`
	Dependencies []*struct {
		Alias string `json:"alias" yaml:"alias"`
	} `json:"dependencies" yaml:"dependencies"`
}

// validate says why Helm skips the entry.
func (e entry) validate() error {
	if len(e.URLs) == 0 {
		return errors.New("it has no URL")
	}
	if slices.Contains(e.Maintainers, nil) || slices.Contains(e.Dependencies, nil) {
		return errors.New("one of its maintainers or dependencies is empty")
	}
	metadata := chart.Metadata{APIVersion: chart.APIVersionV1, Name: e.Name, Version: e.Version, Type: e.Type}
	err := metadata.Validate()
	for _, dependency := range e.Dependencies {
		err = cmp.Or(err, (&chart.Dependency{Alias: dependency.Alias}).Validate())
	}
	return err
}

// sections decode one chart's entries each, by the chart's name.
type sections map[string]func() ([]entry, error)

// index is a repository's index.yaml. Public ones run to tens of megabytes,
// so it is cut into charts and only the wanted ones are decoded. Whatever
// defeats that is left to a YAML parser.
type index struct {
	cut    sections
	parsed func() (sections, error)
}

func newIndex(text []byte) *index {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	cut := cutYAML
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		cut = cutJSON
	}
	return &index{cut: cut(text), parsed: sync.OnceValues(func() (sections, error) { return parseYAML(text) })}
}

func (i *index) entries(name string) ([]entry, error) {
	if i.cut != nil {
		if entries, err := i.cut.entries(name); err == nil || i.cut[name] == nil {
			return entries, err
		}
	}
	parsed, err := i.parsed()
	if err != nil {
		return nil, fmt.Errorf("index.yaml is not a chart repository's index: %w", err)
	}
	return parsed.entries(name)
}

func (s sections) entries(name string) ([]entry, error) {
	decode := s[name]
	if decode == nil {
		return nil, fmt.Errorf("no chart is named %q; available: %s", name,
			list(nearestFirst(slices.Collect(maps.Keys(s)), name)))
	}
	entries, err := decode()
	if err != nil {
		return nil, fmt.Errorf("index.yaml: %w", err)
	}
	return entries, nil
}

func parseYAML(text []byte) (sections, error) {
	var document struct {
		APIVersion string               `yaml:"apiVersion"`
		Entries    map[string]yaml.Node `yaml:"entries"`
	}
	err := yaml.Unmarshal(text, &document)
	if _, wrongShape := errors.AsType[*yaml.TypeError](err); err != nil && (!wrongShape || document.APIVersion != "") {
		return nil, err
	}
	if document.APIVersion == "" {
		return nil, errors.New("it has no apiVersion")
	}
	all := sections{}
	for name, node := range document.Entries {
		all[name] = sync.OnceValues(func() (entries []entry, err error) {
			err = node.Decode(&entries)
			return entries, err
		})
	}
	return all, nil
}

func cutJSON(text []byte) sections {
	var document struct {
		Entries map[string]json.RawMessage `json:"entries"`
	}
	if json.Unmarshal(text, &document) != nil || document.Entries == nil {
		return nil
	}
	all := sections{}
	for name, section := range document.Entries {
		all[name] = sync.OnceValues(func() (entries []entry, err error) {
			err = json.Unmarshal(section, &entries)
			return entries, err
		})
	}
	return all
}
