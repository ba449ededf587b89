package object

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// Manifest is the source to give for what Helm has rendered.
const Manifest = "the manifest"

// Parse reads the objects in a stream of YAML documents, or in JSON. Lists are
// flattened. Errors name the source and the line, or the template that Helm rendered a document from.
func Parse(source string, text []byte) ([]*Object, error) {
	return parseStream(source, text, true)
}

// ParseStored is Parse for what is in a cluster already. That must open even if a field has the wrong type.
func ParseStored(source string, text []byte) ([]*Object, error) {
	return parseStream(source, text, false)
}

func parseStream(source string, text []byte, isInput bool) ([]*Object, error) {
	var objects []*Object
	var budget Budget
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(withBareSeparators(text))))
	for start := 0; ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		document = bytes.TrimLeft(document, " \t")
		if err == nil && isInput {
			err = budget.Spend(document)
		}
		var found []*Object
		if err == nil {
			found, err = parseDocument(document, isInput)
		}
		if err != nil {
			return nil, inSource(source, start, document, err)
		}
		objects, start = append(objects, found...), start+bytes.Count(document, []byte("\n"))
	}
}

// ToJSON converts each document of a YAML stream, whatever it holds. Errors name the line, and quote nothing.
func ToJSON(text []byte) (values []json.RawMessage, err error) {
	var budget Budget
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(withBareSeparators(text))))
	for start := 0; ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return values, nil
		}
		if err == nil {
			err = budget.Spend(document)
		}
		var value []byte
		if err == nil {
			value, err = yaml.YAMLToJSON(document)
		}
		if err == nil {
			err = checkSeparators(document)
		}
		if err != nil {
			return nil, AtLine("its text", start, document, err)
		}
		values, start = append(values, value), start+bytes.Count(document, []byte("\n"))
	}
}

// withBareSeparators moves what follows each "---" to a line of its own. Helm reads it as the start of the next
// document, and apimachinery would refuse it. So every document begins with the rest of its separator's line,
// and the first with an empty line 0.
func withBareSeparators(text []byte) []byte {
	text = append([]byte("\n"), text...)
	for _, end := range []string{"\n...\n", "\n...\r\n"} {
		text = bytes.ReplaceAll(text, []byte(end), []byte("\n---\n"))
	}
	return bytes.ReplaceAll(text, []byte("\n---"), []byte("\n---\n"))
}

// inSource gives the error of a document that begins at line start its place.
func inSource(source string, start int, document []byte, err error) error {
	if template := regexp.MustCompile(`^\n# Source: (.+)`).FindSubmatch(document); template != nil && source == Manifest {
		return fmt.Errorf("%s: %s", template[1], WithoutInput(err))
	}
	return AtLine(source, start, document, err)
}

// AtLine rewrites the error of a YAML document that begins at line start as "source:line: cause".
func AtLine(source string, start int, document []byte, err error) error {
	// An error that names no line is put at the document's first line of text.
	message, offset := WithoutInput(err), 1
	if bytes.HasPrefix(document, []byte("\n")) {
		offset++
	}
	if match := regexp.MustCompile(
		`(?s)yaml: (?:unmarshal errors:\s+)?line (\d+): (.*)`,
	).FindStringSubmatch(message); match != nil {
		offset, _ = strconv.Atoi(match[1])
		message = match[2]
	}
	message = strings.TrimPrefix(strings.TrimPrefix(message, "error converting YAML to JSON: "), "yaml: ")
	// The parser notices these up to a line late, and they cannot be seen.
	lines := strings.Split(string(document), "\n")
	switch near := "\n" + strings.Join(lines[min(max(offset-2, 0), len(lines)):min(offset, len(lines))], "\n"); {
	case regexp.MustCompile(`\n *\t`).MatchString(near):
		message += "; YAML is indented with spaces, and there is a tab here"
	case strings.Contains(near, "\u00a0"):
		message += "; there is a no-break space here, as in text copied from a web page"
	case strings.Contains(near, "\n```"):
		message += "; remove the Markdown fence"
	}
	return fmt.Errorf("%s:%d: %s", source, start+offset-1, message)
}

// ParseDocument is Parse for one document, with errors that name no place.
func ParseDocument(document []byte) ([]*Object, error) { return parseDocument(document, true) }

func parseDocument(document []byte, isInput bool) ([]*Object, error) {
	values, isJSON := splitJSON(document)
	if !isJSON {
		data, err := yaml.YAMLToJSON(document)
		if err == nil && isInput {
			err = checkSeparators(document)
		}
		if err != nil {
			return nil, err
		}
		values = append(values, data)
	}
	var objects []*Object
	for _, data := range values {
		found, err := parseJSON(data, isInput)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// splitJSON returns the values of a JSON stream, such as jq prints. A YAML parser would stop after the first.
func splitJSON(document []byte) (values []json.RawMessage, isJSON bool) {
	for stream := json.NewDecoder(bytes.NewReader(document)); ; {
		var value json.RawMessage
		if err := stream.Decode(&value); errors.Is(err, io.EOF) {
			return values, true
		} else if err != nil {
			return nil, false
		}
		values = append(values, value)
	}
}

func parseJSON(data []byte, isInput bool) ([]*Object, error) {
	var content map[string]any
	if err := utiljson.Unmarshal(data, &content); err != nil {
		return nil, errors.New("this is not a Kubernetes object, which is a map with apiVersion, kind and metadata")
	}
	if len(content) == 0 {
		return nil, nil
	}
	NameItems(content)
	if isInput {
		if err := checkTypes(content); err != nil {
			return nil, err
		}
	}
	return flatten(content)
}

// NameItems gives the items of a list such as a ConfigMapList their kind, which the API server leaves out.
func NameItems(content map[string]any) {
	list := &Object{Object: content}
	if _, isList := itemsOf(list); !isList || list.GetKind() == "List" {
		return
	}
	for _, item := range Maps(content, "items") {
		if item["kind"] == nil && item["apiVersion"] == nil {
			item["kind"], item["apiVersion"] = strings.TrimSuffix(list.GetKind(), "List"), list.GetAPIVersion()
		}
	}
}

func flatten(content map[string]any) ([]*Object, error) {
	obj := &Object{Object: content}
	if _, isList := itemsOf(obj); isList {
		var objects []*Object
		for _, item := range Maps(content, "items") {
			found, err := flatten(item)
			if err != nil {
				return nil, err
			}
			objects = append(objects, found...)
		}
		return objects, nil
	}
	switch {
	case obj.GetKind() == "":
		return nil, errors.New("the object has no kind")
	case obj.GroupVersionKind().Version == "":
		return nil, fmt.Errorf("the %s has no valid apiVersion", obj.GetKind())
	case obj.GetName() == "" && obj.GetGenerateName() == "":
		return nil, fmt.Errorf("the %s has no metadata.name, or one that is not a string", obj.GetKind())
	}
	return []*Object{obj}, nil
}

// Format writes objects as a stream of YAML documents.
func Format(objects ...*Object) string {
	documents := make([]string, len(objects))
	for i, obj := range objects {
		// An Object holds only what JSON can.
		document, _ := yaml.Marshal(obj.Object)
		documents[i] = string(document)
	}
	return strings.Join(documents, "---\n")
}
