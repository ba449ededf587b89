package yamlfile

import (
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseBool knows the spellings of YAML 1.1, which Helm and kubectl read.
func parseBool(text string) (value, ok bool) {
	switch text {
	case "true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON":
		return true, true
	case "false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF":
		return false, true
	default:
		return false, false
	}
}

// untyped returns what Helm and kubectl would read, except that a number is a json.Number with all its digits.
func (d *decoder) untyped(node *Node, path string) any {
	switch node.parsed.Kind {
	case yaml.MappingNode:
		fields := map[string]any{}
		for pair := range slices.Chunk(node.content, 2) {
			fields[pair[0].parsed.Value] = d.untyped(pair[1], Field(path, pair[0].parsed.Value))
		}
		return fields
	case yaml.SequenceNode:
		items := make([]any, len(node.content))
		for i, item := range node.content {
			items[i] = d.untyped(item, Item(path, i))
		}
		return items
	default:
		// Only a reference can be a mistake here, so the other lines are not worth keeping.
		if strings.Contains(node.parsed.Value, "${") {
			d.origin.places[path] = node.place()
		}
		return scalar(node.parsed)
	}
}

func scalar(node *yaml.Node) any {
	truth, isBool := parseBool(node.Value)
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		return nil
	case isBool && (node.Style == 0 || tag == "!!bool"):
		return truth
	case tag == "!!binary":
		text := node.Value
		_ = node.Decode(&text) // What is not base64 stays as it is.
		return text
	case tag != "!!int" && tag != "!!float":
		return node.Value
	case json.Valid([]byte(node.Value)):
		return json.Number(node.Value)
	}
	// Hexadecimal, octal, or with underscores. What JSON has no number for stays text.
	var number any
	_ = node.Decode(&number)
	if data, err := json.Marshal(number); err == nil && number != nil {
		return json.Number(data)
	}
	return node.Value
}
