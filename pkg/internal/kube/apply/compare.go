package apply

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/go-openapi/jsonpointer"
	"k8s.io/apimachinery/pkg/api/resource"
)

// contains reports whether live has all that an input sets, to the letter. What else its maps have does not count.
func contains(input, live any) bool {
	switch input := input.(type) {
	case map[string]any:
		fields, isMap := live.(map[string]any)
		for name, value := range input {
			if found, exists := fields[name]; !exists || !contains(value, found) {
				return false
			}
		}
		return isMap
	case []any:
		items, isList := live.([]any)
		return isList && slices.EqualFunc(input, items, contains)
	default:
		return input == live
	}
}

// difference is a value of an input that an object does not have.
type difference struct {
	// pointer is the value's JSON pointer in the input.
	pointer string
	// found is what the object has in its place, or nil.
	found any
}

// differences is contains for an object that has been through the server, which respells
// values and leaves out zeros, and through admission, which may add items to a list.
func differences(input, found any, pointer string) []difference {
	var all []difference
	switch value := input.(type) {
	case map[string]any:
		fields, _ := found.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(value)) {
			all = append(all, differences(value[name], fields[name], pointer+"/"+jsonpointer.Escape(name))...)
		}
	case []any:
		items, _ := found.([]any)
		for i, item := range value {
			all = append(all, closestItem(item, items, i, pointer+"/"+strconv.Itoa(i))...)
		}
	default:
		if !meansTheSame(input, found) {
			return []difference{{pointer, found}}
		}
	}
	if found == nil && len(all) > 0 {
		return []difference{{pointer: pointer}}
	}
	return all
}

// closestItem returns the differences from the item that has the fewest, preferring the one at the same index.
func closestItem(input any, items []any, index int, pointer string) []difference {
	var same any
	if index < len(items) {
		same = items[index]
	}
	best := differences(input, same, pointer)
	for i := 0; i < len(items) && len(best) > 0; i++ {
		if other := differences(input, items[i], pointer); len(other) < len(best) {
			best = other
		}
	}
	return best
}

// meansTheSame compares a scalar with what the server has made of it.
func meansTheSame(input, found any) bool {
	switch {
	case input == found:
		return true
	case input == nil || found == nil:
		return input == nil || reflect.ValueOf(input).IsZero()
	}
	a, b := fmt.Sprint(input), fmt.Sprint(found)
	quantityA, errA := resource.ParseQuantity(a)
	quantityB, errB := resource.ParseQuantity(b)
	if errA == nil && errB == nil {
		return quantityA.Equal(quantityB)
	}
	durationA, errA := time.ParseDuration(a)
	durationB, errB := time.ParseDuration(b)
	return errA == nil && errB == nil && durationA == durationB
}

// isEmpty reports whether a value is null, "", {} or []. Zero and false are values like any other.
func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	default:
		return value == nil || value == ""
	}
}

// valueAt returns the value at a JSON pointer, or nil.
func valueAt(content map[string]any, pointer string) any {
	parsed, err := jsonpointer.New(pointer)
	if err != nil {
		return nil
	}
	value, _, _ := parsed.Get(content)
	return value
}
