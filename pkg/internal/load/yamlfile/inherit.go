package yamlfile

import (
	"maps"
	"reflect"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
)

// Layers stands for maps that can be merged only once their references are replaced. Later ones win.
type Layers []any

// inheritance is a field that a struct has from its defaults.
type inheritance struct {
	path string
	from *Origin
}

func (o Origin) sourceOf(path string) (*Origin, bool) {
	for _, field := range o.inherited {
		if isWithin(path, field.path) {
			return field.from, true
		}
	}
	return nil, false
}

// Inherit returns a copy of a struct with the fields that it lacks taken from defaults, along with their files and
// lines. A field that its file spells out stays, even if it is false or null. Maps merge. A struct that own does not
// point to is not added, so that a step keeps its kind.
func Inherit[T any, P interface {
	*T
	Holder
}](own, defaults T, isReference func(string) bool) T {
	origin := OriginOf(P(&own))
	m := merger{own: *origin, defaults: OriginOf(P(&defaults)), isReference: isReference, result: origin}
	origin.inherited, origin.layered = slices.Clip(origin.inherited), maps.Clone(origin.layered)
	origin.defaults = append(slices.Clip(origin.defaults), m.defaults)
	m.mergeFields(reflect.ValueOf(&own).Elem(), reflect.ValueOf(defaults), "")
	return own
}

type merger struct {
	own              Origin
	defaults, result *Origin
	isReference      func(string) bool
}

func (m *merger) inherit(path string) {
	m.result.inherited = append(m.result.inherited, inheritance{path, m.defaults})
}

func (m *merger) mergeFields(own, defaults reflect.Value, path string) {
	for i := range own.NumField() {
		if key := settings.Key(own.Type().Field(i)); key != "" {
			m.merge(own.Field(i), defaults.Field(i), Field(path, key), path == "")
		}
	}
}

func (m *merger) merge(own, defaults reflect.Value, path string, atTop bool) {
	isStruct := own.Kind() == reflect.Pointer && own.Type().Elem().Kind() == reflect.Struct
	switch {
	case defaults.IsZero() && m.defaults.Written(path) == nil, isStruct && atTop && own.IsNil():
	case own.IsZero() && m.own.Written(path) == nil:
		own.Set(defaults)
		m.inherit(path)
	case isStruct && !own.IsNil() && !defaults.IsNil():
		copied := reflect.New(own.Type().Elem())
		copied.Elem().Set(own.Elem())
		m.mergeFields(copied.Elem(), defaults.Elem(), path)
		own.Set(copied)
	case own.Kind() == reflect.Map:
		m.mergeMap(own, defaults, path)
	}
}

func (m *merger) mergeMap(own, defaults reflect.Value, path string) {
	merged := m.mergeData(asData(&m.own, own, path), asData(m.defaults, defaults, path), path)
	if layers, isLayers := merged.(Layers); isLayers {
		if m.result.layered == nil {
			m.result.layered = map[string]Layers{}
		}
		m.result.layered[path] = layers
		own.SetZero()
		return
	}
	entries, _ := merged.(map[string]any)
	own.Set(reflect.MakeMap(own.Type()))
	for key, item := range entries {
		value := reflect.Zero(own.Type().Elem())
		if item != nil {
			value = reflect.ValueOf(item)
		}
		own.SetMapIndex(reflect.ValueOf(key), value)
	}
}

// asData returns a map of any type as data of no particular shape, or else what stands in its place.
func asData(origin *Origin, field reflect.Value, path string) any {
	if written, deferred := origin.Deferred(path); deferred && field.IsZero() {
		return written
	}
	entries := map[string]any{}
	for key, item := range field.Seq2() {
		entries[key.String()] = item.Interface()
	}
	return entries
}

func (m *merger) mergeData(own, defaults any, path string) any {
	above, aboveIsMap := own.(map[string]any)
	below, belowIsMap := defaults.(map[string]any)
	switch {
	case !m.mayBeMap(own) || !m.mayBeMap(defaults):
		return own
	case !aboveIsMap || !belowIsMap:
		return Layers{defaults, own}
	}
	merged := make(map[string]any, len(above)+len(below))
	maps.Copy(merged, above)
	for key, item := range below {
		if mine, has := above[key]; has {
			merged[key] = m.mergeData(mine, item, Field(path, key))
		} else {
			merged[key] = item
			m.inherit(Field(path, key))
		}
	}
	return merged
}

func (m *merger) mayBeMap(data any) bool {
	switch data := data.(type) {
	case map[string]any, Layers:
		return true
	case string:
		return m.isReference(data)
	default:
		return false
	}
}

// Overlay returns one value merged over another, and changes neither. Maps merge, and anything else replaces.
func Overlay(below, above any) any {
	base, belowIsMap := below.(map[string]any)
	layer, aboveIsMap := above.(map[string]any)
	if !belowIsMap || !aboveIsMap {
		return above
	}
	merged := make(map[string]any, len(base)+len(layer))
	maps.Copy(merged, base)
	for key, item := range layer {
		merged[key] = Overlay(base[key], item)
	}
	return merged
}
