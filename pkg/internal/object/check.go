package object

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// checkTypes refuses a value of the wrong type in the fields that the plugin reads before the server does.
// The accessors of an Object return nothing for such a field, so its content would be lost without a word.
func checkTypes(content map[string]any) error {
	obj := &Object{Object: content}
	if items, isList := itemsOf(obj); isList {
		return checkItems(items)
	}
	err := checkMetadata("metadata", content["metadata"])
	if err == nil && !IsCustom(obj) && KindOf(obj) != CRD {
		err = checkTemplates("spec", content["spec"])
	}
	if KindOf(obj) == Secret || KindOf(obj) == ConfigMap {
		for _, field := range []string{"data", "stringData", "binaryData"} {
			if err == nil {
				err = checkStrings(field, content[field])
			}
		}
	}
	if err != nil && obj.GetName() != "" {
		return fmt.Errorf("%s: %w", RefOf(obj), err)
	}
	return err
}

func checkItems(value any) error {
	items, isList := value.([]any)
	if !isList && value != nil {
		return wrongType("items", "a list", value)
	}
	for i, item := range items {
		content, isMap := item.(map[string]any)
		if !isMap && item != nil {
			return wrongType(fmt.Sprintf("items[%d]", i), "an object", item)
		}
		if err := checkTypes(content); err != nil {
			return err
		}
	}
	return nil
}

func checkMetadata(path string, value any) error {
	metadata, isMap := value.(map[string]any)
	if !isMap && value != nil {
		return wrongType(path, "a map", value)
	}
	for _, field := range []string{"name", "generateName", "namespace"} {
		if err := checkString(path+"."+field, metadata[field]); err != nil {
			return err
		}
	}
	if err := checkStrings(path+".labels", metadata["labels"]); err != nil {
		return err
	}
	return checkStrings(path+".annotations", metadata["annotations"])
}

// checkTemplates checks the metadata of pod and Job templates. The server would too, but it knows no file.
func checkTemplates(path string, value any) error {
	fields, _ := value.(map[string]any)
	if err := checkMetadata(path+".metadata", fields["metadata"]); err != nil {
		return err
	}
	for _, field := range []string{"spec", "template", "jobTemplate"} {
		if fields[field] != nil {
			if err := checkTemplates(path+"."+field, fields[field]); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkStrings(path string, value any) error {
	entries, isMap := value.(map[string]any)
	if !isMap && value != nil {
		return wrongType(path, "a map", value)
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if err := checkString(path+"."+key, entries[key]); err != nil {
			return err
		}
	}
	return nil
}

func checkString(path string, value any) error {
	if _, isString := value.(string); isString || value == nil {
		return nil
	}
	return fmt.Errorf("%w; put it in quotes", wrongType(path, "a string", value))
}

// wrongType leaves the value out, since it may be a secret.
func wrongType(path, wanted string, value any) error {
	var found string
	switch value.(type) {
	case bool:
		found = "a boolean"
	case string:
		found = "a string"
	case []any:
		found = "a list"
	case map[string]any:
		found = "a map"
	default:
		found = "a number"
	}
	return fmt.Errorf("%s must be %s, and is read as %s", path, wanted, found)
}

// itemsOf returns the items of a List, whatever their type.
func itemsOf(obj *Object) (items any, isList bool) {
	items, found := obj.Object["items"]
	return items, found && strings.HasSuffix(obj.GetKind(), "List")
}
