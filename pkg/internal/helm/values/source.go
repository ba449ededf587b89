package values

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
)

// source is one of the things that were merged.
type source struct {
	// values is a copy, since merging changes a layer's maps.
	values map[string]any
	locate locator
}

// locator finds the key at a path. It may parse a file, which only a run that has something to report pays for.
type locator func(path []string) yamlfile.Key

// Locate returns where the key at path was given, in the source that wins. It returns false if none has the key.
func (m Merged) Locate(path []string) (yamlfile.Key, bool) {
	for _, from := range slices.Backward(m.sources) {
		if _, has := At(from.values, path); has {
			return from.locate(path), true
		}
	}
	return yamlfile.Key{}, false
}

func (m *Merged) addSource(values map[string]any, locate locator) {
	m.sources = append(m.sources, source{Copy(values), locate})
}

// inField is the locator for one of a release's settings. Without a file, the field's name is its place.
func (s Sources) inField(field string) locator {
	return func(path []string) yamlfile.Key {
		key := s.Origin.Key(yamlfile.Field("release", field), path)
		key.Place = cmp.Or(key.Place, field)
		return key
	}
}

// inItem is the locator for an item of set, setList or setSensitive, whose own keys are not those of values.
func (s Sources) inItem(list string, i int) locator {
	return func([]string) yamlfile.Key { return s.inField(yamlfile.Item(list, i))(nil) }
}

// inText is the locator for a file as it was read, before it was decrypted or its references were replaced.
func inText(name string, text []byte, documents Documents) locator {
	count := 1
	if documents == AllDocuments {
		count = math.MaxInt
	}
	read := sync.OnceValue(func() yamlfile.Documents { return yamlfile.ReadDocuments(name, text, count) })
	return func(path []string) yamlfile.Key { return read().Key(path) }
}

func inFlag(name string) locator {
	return func([]string) yamlfile.Key { return yamlfile.Key{Place: name} }
}
