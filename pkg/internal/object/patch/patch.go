// Package patch applies Kustomize's strategic merge patches and JSON patches to objects.
package patch

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Source is a patch as the user has written it.
type Source struct {
	// Name is what errors call it.
	Name   string
	Target *Target
	// Content is a map, a list of operations, or the YAML of either.
	Content any
	// ItemsFirst puts the items that the patch names at the start of a merged list.
	ItemsFirst bool
}

// List is the patches of one step, in order. It is safe for concurrent use.
type List []*patch

// patch is one document of a Source. It has either merge or operations.
type patch struct {
	name       string
	selector   *selector
	merge      map[string]any
	operations []operation
	itemsFirst bool
}

// Parse reads patches. Its errors begin with their names.
func Parse(sources []Source) (list List, err error) {
	for _, source := range sources {
		found, err := source.parse()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source.Name, err)
		}
		list = append(list, found...)
	}
	return list, nil
}

// Check returns why the patch could not be applied to any object, or nil.
func (s Source) Check() error {
	_, err := s.parse()
	return err
}

func (s Source) parse() (List, error) {
	documents, err := documentsOf(s.Content)
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return nil, errors.New("the patch is missing or empty")
	case len(documents) > 1 && s.Target != nil:
		return nil, errors.New("a patch with a target must be one YAML document; give each its own entry")
	}
	list := make(List, len(documents))
	for i, document := range documents {
		if list[i], err = parseDocument(document, s.Target); err != nil {
			return nil, err
		}
		if list[i].name, list[i].itemsFirst = s.Name, s.ItemsFirst; s.ItemsFirst && list[i].merge == nil {
			return nil, errors.New("itemsFirst is for a strategic merge patch, and this is a JSON patch")
		}
	}
	return list, nil
}

func parseDocument(document any, target *Target) (parsed *patch, err error) {
	parsed = &patch{}
	switch content := document.(type) {
	case []any:
		if parsed.operations, err = parseOperations(content); err == nil && target == nil {
			err = errors.New("a JSON patch needs a target")
		}
	case map[string]any:
		parsed.merge, err = content, checkMerge(content)
	default:
		err = errors.New("a patch is a map to merge or a list of JSON patch operations, and this is neither")
	}
	switch {
	case err != nil:
	case target != nil:
		parsed.selector, err = target.compile()
	default:
		parsed.selector, err = selectorOf(&object.Object{Object: parsed.merge})
	}
	return parsed, err
}

// documentsOf returns copies, with numbers as objects have them, of the documents that are not empty.
func documentsOf(content any) (documents []any, err error) {
	var values []json.RawMessage
	if text, isText := content.(string); isText {
		values, err = object.ToJSON([]byte(text))
	} else {
		values = make([]json.RawMessage, 1)
		values[0], err = json.Marshal(content)
	}
	if err != nil {
		return nil, err
	}
	for _, value := range values {
		var document any
		if err := utiljson.Unmarshal(value, &document); err != nil {
			return nil, errors.New("the patch has a number that is out of range")
		}
		if text := string(value); text != "null" && text != "{}" && text != "[]" {
			documents = append(documents, document)
		}
	}
	return documents, nil
}

// Digest identifies what the patches do, however they are written. It is empty for none.
func (l List) Digest() string {
	if len(l) == 0 {
		return ""
	}
	hash := sha256.New()
	for _, p := range l {
		parts := []any{p.selector.target, p.selector.home, p.merge, p.operations}
		if p.itemsFirst { // Without it, a patch has the digest that revisions have stored.
			parts = append(parts, "itemsFirst")
		}
		_ = json.NewEncoder(hash).Encode(parts) // All came from JSON.
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil))
}
