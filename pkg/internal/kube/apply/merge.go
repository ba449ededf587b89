package apply

import (
	"slices"
	"strings"
)

// merger works out an object's next state: the input, and beside it the live
// fields that no input has set and that the server would not derive again.
type merger struct {
	manager string
	// sameInput says that the input was written before, so that whatever still contains it can stay as it is.
	sameInput bool
	// replace carries over only the fields that are kept.
	replace bool
	// yielding holds the paths of the maps and lists in which others' fields give way to the input.
	yielding map[string]bool

	// mixed collects the paths of the maps and lists that the input changes, and that also hold others' fields.
	// Paths are as in the server's errors, without indexes: spec.template.spec.containers.env.
	mixed []string
	// carried says that a field outside the metadata and the status was carried over.
	carried bool
}

// merge returns the next value of a field that the input has. Its live field may be nil.
func (m *merger) merge(input any, live *field, path string) any {
	if live == nil {
		return input
	}
	m.carried = m.carried || live.filled
	if isKept(live) || (m.sameInput && !m.replace && !live.byHand && contains(input, live.value)) {
		return live.value
	}
	switch input := input.(type) {
	case map[string]any:
		if _, isMap := live.value.(map[string]any); isMap {
			return m.mergeMap(input, live, path)
		}
	case []any:
		if _, isList := live.value.([]any); isList {
			return m.mergeList(input, live, path)
		}
	}
	return input
}

func (m *merger) mergeMap(input map[string]any, live *field, path string) map[string]any {
	merged := make(map[string]any, len(input))
	var changes bool
	for name, value := range input {
		child := live.child(name)
		merged[name] = m.merge(value, child, childPath(path, name))
		changes = changes || child == nil || (child.atomic && !contains(merged[name], child.value))
	}
	for _, child := range live.children {
		if _, named := input[child.name()]; named || isDefaultedKey(live, child) {
			continue
		}
		if value, stays := m.carry(child, live, path, changes); stays {
			merged[child.name()] = value
		}
	}
	return merged
}

// isDefaultedKey reports whether child identifies a list's item. What the input leaves out of a key is the server's to
// fill in.
func isDefaultedKey(item, child *field) bool {
	if item.element.Key == nil {
		return false
	}
	for _, key := range *item.element.Key {
		if key.Name == child.name() {
			return true
		}
	}
	return false
}

// mergeList has the input's items in their order, and each of the others after the item that it follows now.
func (m *merger) mergeList(input []any, live *field, path string) []any {
	matched := live.match(input)
	following := map[*field][]any{}
	var last *field
	for _, child := range live.children {
		if slices.Contains(matched, child) {
			last = child
		} else if value, stays := m.carry(child, live, path, slices.Contains(matched, nil)); stays {
			following[last] = append(following[last], value)
		}
	}
	merged := append([]any{}, following[nil]...)
	for i, item := range input {
		merged = append(merged, m.merge(item, matched[i], path))
		if matched[i] != nil {
			merged = append(merged, following[matched[i]]...)
		}
	}
	return merged
}

// carry returns what stays of a live field that the input does not have. changes says that the input changes its
// parent.
func (m *merger) carry(live, parent *field, parentPath string, changes bool) (value any, stays bool) {
	exclusive := m.replace || parent.atomic || (changes && m.yielding[parentPath])
	switch {
	case live.kept:
		return live.value, true
	case exclusive && !live.has(isKept):
		return nil, false
	case exclusive || live.has(isWritten):
		value, stays = m.remainder(live, childPath(parentPath, live.name()))
	default:
		value, stays = live.value, !live.defaulted
	}
	if stays && !isMetadataOrStatus(childPath(parentPath, live.name())) {
		if m.carried = true; changes && parentPath != "" {
			m.mixed = append(m.mixed, parentPath)
		}
	}
	return value, stays
}

// remainder returns what others have put in a field that the input has dropped.
func (m *merger) remainder(live *field, path string) (value any, stays bool) {
	isItem := live.name() == ""
	if !live.has(isKept) && (live.atomic || (isItem && !live.ownedByOtherThan(m.manager))) {
		return nil, false
	}
	// In what only the input has filled, a field that nobody owns was derived from it. Labels and annotations stand by
	// themselves.
	onlyInput := slices.ContainsFunc(live.children, func(child *field) bool { return child.has(isWritten) }) &&
		!isMetadataOrStatus(path) && !live.has(func(f *field) bool { return f.kept || f.ownedByOtherThan(m.manager) })
	if onlyInput {
		return nil, false
	}
	fields, items := map[string]any{}, []any{}
	for _, child := range live.children {
		if isDefaultedKey(live, child) {
			continue
		}
		if value, stays := m.carry(child, live, path,
			!isItem || !live.has(func(f *field) bool { return f.replaced })); stays {
			fields[child.name()], items = value, append(items, value)
		}
	}
	if len(items) == 0 {
		return nil, false
	}
	if _, isList := live.value.([]any); isList {
		return items, true
	}
	for _, child := range live.children {
		if isDefaultedKey(live, child) {
			fields[child.name()] = child.value
		}
	}
	return fields, true
}

func childPath(path, name string) string { return strings.Trim(path+"."+name, ".") }

func isMetadataOrStatus(path string) bool {
	top, _, _ := strings.Cut(path, ".")
	return top == "metadata" || top == "status"
}
