package images

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Found is one place that names an image.
type Found struct {
	// Text is the image as it is written. In a container it may be one that Parse refuses.
	Text string
	// Field is the path to the place, such as spec.containers[0].image.
	Field string
	// IsGuess says that the text looks like an image, in a place that can also hold something else.
	IsGuess bool
}

// Find returns the images that an object names.
func Find(obj *object.Object) (all []Found) {
	visit(obj, func(found Found) string {
		all = append(all, found)
		return found.Text
	})
	return all
}

// visit returns the object with what replace returns in place of each image. It leaves the given one as it is.
func visit(obj *object.Object, replace func(Found) string) *object.Object {
	switch object.KindOf(obj) {
	case object.CRD, object.ConfigMap, object.Secret:
		return obj // They hold schemas and data, whatever their keys are called.
	}
	return &object.Object{Object: visitor(replace).fields(obj.Object, "", "")}
}

type visitor func(Found) string

// value visits what is under a key, which is in a map under parent. The items of a list count as under its key.
func (v visitor) value(value any, path, parent, key string) any {
	switch value := value.(type) {
	case map[string]any:
		return v.fields(value, path+".", key)
	case []any:
		items := slices.Clone(value)
		for i, item := range value {
			at := fmt.Sprintf("%s[%d]", path, i)
			if text, isText := item.(string); isText && (key == "args" || key == "command") {
				flag, _ := value[max(i-1, 0)].(string)
				items[i] = v.words(text, at, flagName(flag))
			} else {
				items[i] = v.value(item, at, parent, key)
			}
		}
		return items
	case string:
		switch {
		case value == "" || value == "auto": // Istio's injector looks for "auto", and puts its own image there.
		case isImageField(parent, key):
			return v(Found{Text: value, Field: path})
		case (namesImage(key) || parent == "images") && looksLikeImage(value, true):
			// Only a custom resource has such a field.
			return v(Found{Text: value, Field: path, IsGuess: key != "image" || !hasVersion(value)})
		}
	}
	return value
}

// fields visits a map that is under a key.
func (v visitor) fields(fields map[string]any, prefix, key string) map[string]any {
	result := maps.Clone(fields)
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		text, isText := fields[field].(string)
		switch {
		case field == "metadata" || (field == "status" && prefix == ""):
		case isText && key == "env" && field == "value":
			name, _ := fields["name"].(string)
			result[field] = v.words(text, prefix+field, name)
		case isText && namesImage(key) && field == "repository":
			v.parts(result, strings.TrimSuffix(prefix, "."))
		default:
			result[field] = v.value(fields[field], prefix+field, key, field)
		}
	}
	return result
}

// parts visits, and changes, an image that a custom resource gives as {registry, repository, tag}. One that names no
// registry is passed over, since its controller may put any before it.
func (v visitor) parts(fields map[string]any, path string) {
	registry, _ := fields["registry"].(string)
	name, _ := fields["repository"].(string)
	if registry != "" {
		name = registry + "/" + name
	}
	var version string
	if tag, _ := fields["tag"].(string); tag != "" {
		version = ":" + tag
	}
	if !hasRegistry(name) || !looksLikeImage(name+version, true) {
		return
	}
	replaced := strings.TrimSuffix(v(Found{Text: name + version, Field: path, IsGuess: true}), version)
	switch {
	case replaced == name:
	case registry != "":
		fields["registry"], fields["repository"] = cutRegistry(replaced)
	default:
		fields["repository"] = replaced
	}
}

// isImageField reports whether a field holds nothing but an image, in a pod's template or in a ClusterServiceVersion.
func isImageField(parent, key string) bool {
	switch parent {
	case "containers", "initContainers", "ephemeralContainers", "relatedImages":
		return key == "image"
	case "image": // A volume.
		return key == "reference"
	}
	return false
}
