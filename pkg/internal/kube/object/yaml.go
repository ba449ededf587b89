package object

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// Parse reads the objects in a stream of YAML documents, or in JSON. Lists are
// flattened. Errors name the source and the line.
func Parse(source string, text []byte) ([]*Object, error) {
	var objects []*Object
	var document []byte
	start, line := 1, 0
	flush := func() error {
		found, err := ParseDocument(document)
		if err != nil {
			return AtLine(source, start, err)
		}
		objects, document, start = append(objects, found...), nil, line+1
		return nil
	}
	for row := range bytes.Lines(text) {
		line++
		if rest, separates := bytes.CutPrefix(row, []byte("---")); !separates {
			document = append(document, row...)
		} else if err := flush(); err != nil {
			return nil, err
		} else if rest = bytes.TrimSpace(rest); len(rest) > 0 && rest[0] != '#' {
			document, start = append(append(document, rest...), '\n'), line
		}
	}
	if err := flush(); err != nil {
		return nil, err
	}
	return objects, nil
}

// AtLine rewrites the error of a YAML document that begins at line start as "source:line: cause".
func AtLine(source string, start int, err error) error {
	message := err.Error()
	if match := regexp.MustCompile(`(?s)yaml: (?:unmarshal errors:\s+)?line (\d+): (.*)`).FindStringSubmatch(message); match != nil {
		offset, _ := strconv.Atoi(match[1])
		start, message = start+offset-1, match[2]
	}
	return fmt.Errorf("%s:%d: %s", source, start, strings.TrimPrefix(message, "error converting YAML to JSON: "))
}

// ParseDocument is Parse for one document, with errors that name no place.
func ParseDocument(document []byte) ([]*Object, error) {
	data, err := yaml.YAMLToJSON(document)
	if err != nil {
		return nil, err
	}
	var content map[string]any
	if err := utiljson.Unmarshal(data, &content); err != nil {
		return nil, errors.New("this is not a Kubernetes object, which is a map with apiVersion, kind and metadata")
	}
	if len(content) == 0 {
		return nil, nil
	}
	return flatten(content)
}

func flatten(content map[string]any) ([]*Object, error) {
	obj := &Object{Object: content}
	if _, hasItems := content["items"]; hasItems && strings.HasSuffix(obj.GetKind(), "List") {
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
