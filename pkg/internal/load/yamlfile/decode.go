package yamlfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
)

type decoder struct {
	origin Origin
	// isReference tells the text that stands for a value of any type.
	isReference func(string) bool
	mistakes    []error
	settings    map[reflect.Type][]settings.Setting
}

func newDecoder(isReference func(string) bool) *decoder {
	return &decoder{
		origin:      Origin{places: map[string]place{}, deferred: map[string]any{}},
		isReference: isReference,
		settings:    map[reflect.Type][]settings.Setting{},
	}
}

// Read is ReadFrom for a file that stands alone.
func Read[T any](
	name string,
	text []byte,
	target *T,
	isReference func(string) bool,
) (origin Origin, mistakes []error, err error) {
	return ReadFrom(File{Name: name}, text, target, isReference)
}

// ReadFrom is Parse and Decode.
func ReadFrom[T any](
	file File,
	text []byte,
	target *T,
	isReference func(string) bool,
) (origin Origin, mistakes []error, err error) {
	root, mistakes, err := Parse(file, text)
	if root == nil {
		return Origin{places: map[string]place{"": {file: &file}}}, mistakes, err
	}
	origin, more := Decode(root, target, isReference)
	return origin, append(mistakes, more...), nil
}

// Decode puts a node into what target points to, and returns every mistake. A scalar goes into a string as
// written: 1.10 stays "1.10". Top-level keys that begin with "x-" are for anchors, and $schema is for editors; both are
// passed over. Each struct that embeds Located gets its own Origin, which stays true when a program moves it.
func Decode[T any](root *Node, target *T, isReference func(string) bool) (Origin, []error) {
	d := newDecoder(isReference)
	d.decode(root, reflect.ValueOf(target).Elem(), "")
	return d.origin, d.mistakes
}

// Assign puts a value of no particular shape into the field at path, as if the file had it there.
func Assign(field reflect.Value, path string, value any) error {
	data, err := json.Marshal(value)
	var document yaml.Node
	if err == nil {
		err = yaml.Unmarshal(data, &document)
	}
	if err != nil {
		return err
	}
	d := newDecoder(nil)
	d.decode(fromJSON(document.Content[0]), field, path)
	return errors.Join(d.mistakes...)
}

// fromJSON needs no expander, since JSON has no aliases.
func fromJSON(parsed *yaml.Node) *Node {
	node := &Node{parsed: parsed}
	for _, child := range parsed.Content {
		node.content = append(node.content, fromJSON(child))
	}
	return node
}

func (d *decoder) fail(at *Node, format string, args ...any) {
	d.mistakes = append(d.mistakes, at.place().errorf(format, args...))
}

func (d *decoder) mismatch(node *Node, path, wanted string, hints ...string) {
	found := map[yaml.Kind]string{
		yaml.MappingNode: "a map", yaml.SequenceNode: "a list",
		yaml.ScalarNode: strconv.Quote(node.parsed.Value),
	}[node.parsed.Kind]
	if len(node.parsed.Value) > 40 {
		found = "a long text" // Cut short, a secret would not be masked.
	}
	if path == "" {
		// It may be a .env file or a key, given by mistake.
		if path = "the file"; node.parsed.Kind == yaml.ScalarNode {
			found = "plain text"
		}
	}
	d.fail(node, "%s must be %s, not %s%s", lastKey(path), wanted, found, strings.Join(hints, ""))
}

func lastKey(path string) string { return path[strings.LastIndex(path, ".")+1:] }

func (d *decoder) decode(node *Node, into reflect.Value, path string) {
	if _, known := d.origin.places[path]; !known {
		d.origin.places[path] = node.place()
	}
	if holder, isHolder := reflect.TypeAssert[Holder](into.Addr()); isHolder {
		*OriginOf(holder) = d.origin.Within(path)
	}
	switch kind, short := into.Kind(), shortField(into); {
	case isNull(node.parsed):
		// "olm:" with nothing under it still asks for OLM.
		if kind == reflect.Pointer && into.Type().Elem().Kind() == reflect.Struct {
			into.Set(reflect.New(into.Type().Elem()))
		}
	case kind == reflect.Interface:
		into.Set(reflect.ValueOf(d.untyped(node, path)))
	case short.IsValid() && node.parsed.Kind == yaml.ScalarNode:
		short.SetString(node.parsed.Value)
	case kind != reflect.String && node.parsed.Kind == yaml.ScalarNode && d.isReference != nil &&
		d.isReference(node.parsed.Value):
		d.origin.deferred[path] = node.parsed.Value
	case kind == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.decode(node, into.Elem(), path)
	case kind == reflect.Struct:
		d.decodeStruct(node, into, path)
	case kind == reflect.Map:
		d.decodeMap(node, into, path)
	case kind == reflect.Slice && node.parsed.Kind != yaml.SequenceNode:
		d.mismatch(node, path, "a list")
	case kind == reflect.Slice:
		into.Set(reflect.MakeSlice(into.Type(), len(node.content), len(node.content)))
		for i, item := range node.content {
			d.decode(item, into.Index(i), Item(path, i))
		}
	default:
		d.decodeScalar(node, into, path)
	}
}

// shortField returns the field of a struct that a plain text in the struct's place stands for, if it has one.
func shortField(value reflect.Value) reflect.Value {
	if value.Kind() == reflect.Struct && value.NumField() > 0 && value.Type().Field(0).Tag.Get("short") == "true" {
		return value.Field(0)
	}
	return reflect.Value{}
}

func (d *decoder) decodeStruct(node *Node, into reflect.Value, path string) {
	known := d.settings[into.Type()]
	if known == nil {
		known = settings.Of(into.Type())
		d.settings[into.Type()] = known
	}
	if node.parsed.Kind != yaml.MappingNode {
		d.mismatch(node, path, "a map", listFields(known))
		return
	}
	for pair := range slices.Chunk(node.content, 2) {
		key := pair[0].parsed.Value
		if i := slices.IndexFunc(known, func(setting settings.Setting) bool { return setting.Key == key }); i >= 0 {
			d.origin.places[Field(path, key)] = pair[0].placeOf(pair[1])
			d.decode(pair[1], into.FieldByIndex(known[i].Index), Field(path, key))
		} else if path != "" || (!strings.HasPrefix(key, "x-") && key != "$schema") {
			d.fail(pair[0], "unknown field %q%s", key, hintAmong(key, known))
		}
	}
}

// hintAmong also knows the fields by their flags, so that repo finds repository.
func hintAmong(key string, known []settings.Setting) string {
	var keys []string
	for _, setting := range known {
		if slices.Contains(setting.Flags, settings.Kebab(key)) {
			return suggest.Hint(setting.Key, []string{setting.Key})
		}
		keys = append(keys, setting.Key)
	}
	return cmp.Or(suggest.Hint(key, keys), listFields(known))
}

// listFields returns an end for an error, or "" where there are too many to help.
func listFields(known []settings.Setting) string {
	if len(known) > 20 {
		return ""
	}
	keys := make([]string, len(known))
	for i, setting := range known {
		keys[i] = setting.Key
	}
	return "; the fields here are " + strings.Join(keys, ", ")
}

func (d *decoder) decodeMap(node *Node, into reflect.Value, path string) {
	if node.parsed.Kind != yaml.MappingNode {
		d.mismatch(node, path, "a map")
		return
	}
	into.Set(reflect.MakeMap(into.Type()))
	for pair := range slices.Chunk(node.content, 2) {
		value := reflect.New(into.Type().Elem()).Elem()
		d.origin.places[Field(path, pair[0].parsed.Value)] = pair[0].placeOf(pair[1])
		d.decode(pair[1], value, Field(path, pair[0].parsed.Value))
		into.SetMapIndex(reflect.ValueOf(pair[0].parsed.Value), value)
	}
}

func (d *decoder) decodeScalar(node *Node, into reflect.Value, path string) {
	parser, parsesItself := reflect.TypeAssert[interface{ Set(string) error }](into.Addr())
	truth, isBool := parseBool(node.parsed.Value)
	number, notANumber := strconv.Atoi(node.parsed.Value)
	switch kind := into.Kind(); {
	case node.parsed.Kind != yaml.ScalarNode:
		d.mismatch(node, path, "a single value")
	case parsesItself:
		if err := parser.Set(node.parsed.Value); err != nil {
			d.fail(node, "%s: %v", lastKey(path), err)
		}
	case kind == reflect.String:
		into.SetString(node.parsed.Value)
	case kind == reflect.Bool && isBool:
		into.SetBool(truth)
	case kind == reflect.Bool:
		d.mismatch(node, path, "true or false")
	case notANumber == nil:
		into.SetInt(int64(number))
	default:
		d.mismatch(node, path, "a whole number")
	}
}
