package patch

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
)

// maxSize is above what an API server accepts.
const maxSize = 4 << 20

// operation is one of a JSON patch.
type operation map[string]any

func parseOperations(items []any) ([]operation, error) {
	operations := make([]operation, len(items))
	for i, item := range items {
		operations[i], _ = item.(map[string]any)
		if err := operations[i].check(); err != nil {
			return nil, fmt.Errorf("operation %d: %w", i+1, err)
		}
	}
	return operations, nil
}

func (o operation) text(key string) string {
	text, _ := o[key].(string)
	return text
}

// check is stricter than the library, which takes a missing or misspelt value for null.
func (o operation) check() error {
	pointers := []string{"path"}
	switch op := o.text("op"); op {
	case "add", "replace", "test":
		if _, found := o["value"]; !found {
			return fmt.Errorf("%s needs a value", op)
		}
	case "copy", "move":
		pointers = append(pointers, "from")
	case "remove":
	default:
		return errors.New("op must be add, remove, replace, move, copy or test")
	}
	if i := slices.IndexFunc(pointers, func(key string) bool { return !strings.HasPrefix(o.text(key), "/") }); i >= 0 {
		return fmt.Errorf("%s must be a JSON pointer, such as /spec/replicas", pointers[i])
	}
	return nil
}

// applyOperations calls the library that Kustomize calls, one operation at a time so that an error can name it.
func applyOperations(operations []operation, document []byte) ([]byte, error) {
	for i, o := range operations {
		data, _ := json.Marshal([]operation{o}) // It came from JSON.
		decoded, err := jsonpatch.DecodePatch(data)
		if err == nil {
			document, err = decoded.Apply(document)
		}
		if err == nil {
			// Each copy can double the object.
			if len(document) > maxSize {
				return nil, fmt.Errorf("operation %d makes the object larger than the limit of %d MiB", i+1, maxSize>>20)
			}
			continue
		}
		cause := "the object has no such path"
		if errors.Is(err, jsonpatch.ErrTestFailed) {
			cause = "the object has another value there"
		} else if from := o.text("from"); from != "" {
			cause += ", or not " + from
		}
		return nil, fmt.Errorf("operation %d, %s %s: %s", i+1, o.text("op"), o.text("path"), cause)
	}
	return document, nil
}
