package state

import "encoding/json"

// pathStep leads to an attribute, whose name is its Value, or to an element, whose key that holds with its type.
type pathStep struct {
	Value any `json:"value"`
}

// markedTexts returns the strings at the paths that a resource's sensitive_attributes list.
func markedTexts(attributes, marks json.RawMessage) (texts []string) {
	var paths [][]pathStep
	var whole any
	if json.Unmarshal(marks, &paths) != nil || len(paths) == 0 || json.Unmarshal(attributes, &whole) != nil {
		return nil
	}
	for _, path := range paths {
		part := whole
		for _, step := range path {
			part = partAt(part, withoutType(step.Value))
		}
		texts = append(texts, stringsIn(part)...)
	}
	return texts
}

func partAt(data, key any) any {
	// The form of a value with its type is also that of an ordinary object with these two attributes.
	for _, candidate := range []any{withoutType(data), data} {
		entries, _ := candidate.(map[string]any)
		if name, isName := key.(string); isName && entries[name] != nil {
			return entries[name]
		}
		items, _ := candidate.([]any)
		if i, isIndex := key.(float64); isIndex && i >= 0 && i < float64(len(items)) {
			return items[int(i)]
		}
	}
	return nil
}

// withoutType unwraps a value whose schema allows any type, which is stored together with the type that it has.
func withoutType(data any) any {
	if entries, _ := data.(map[string]any); len(entries) == 2 && entries["type"] != nil && entries["value"] != nil {
		return entries["value"]
	}
	return data
}

func stringsIn(data any) (texts []string) {
	switch data := withoutType(data).(type) {
	case string:
		return []string{data}
	case []any:
		for _, item := range data {
			texts = append(texts, stringsIn(item)...)
		}
	case map[string]any:
		for _, entry := range data {
			texts = append(texts, stringsIn(entry)...)
		}
	}
	return texts
}
