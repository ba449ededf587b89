package ready

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/client-go/util/jsonpath"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

func jsonPathCondition(argument string) (*Condition, error) {
	expression, wanted, compares := cutAtValue(argument)
	expression, err := inBraces(strings.Trim(expression, `'"`))
	path := jsonpath.New("for").AllowMissingKeys(true)
	if err == nil {
		err = path.Parse(expression)
	}
	if err != nil {
		return nil, fmt.Errorf("%q is not a JSONPath: %w", argument, err)
	}
	if compares && wanted == "" {
		return nil, fmt.Errorf("%q has no value after its equals sign", argument)
	}

	condition := &Condition{}
	condition.Rule = ifExists(func(obj *object.Object) Verdict {
		results, err := path.FindResults(obj.Object)
		if err != nil || len(results) == 0 || len(results[0]) == 0 {
			return Verdict{Message: expression + " is not set"}
		}
		if len(results[0]) > 1 {
			return unusable(expression + " matches more than one value")
		}
		condition.Value = results[0][0].Interface()
		switch condition.Value.(type) {
		case map[string]any, []any:
			if compares {
				return unusable(expression + " is a list or a map, which equals no value")
			}
		}
		// The value stays out of the message, since it may be a Secret's.
		return unless(!compares || fmt.Sprint(condition.Value) == strings.Trim(wanted, `'"`), "%s is not %s", expression,
			wanted)
	})
	return condition, nil
}

func unusable(why string) Verdict {
	return Verdict{Reason: "InvalidJSONPath", Message: why, Failed: true}
}

// cutAtValue cuts at the first equals sign that belongs to no filter.
func cutAtValue(argument string) (path, value string, found bool) {
	depth := 0
	for i, character := range argument {
		switch {
		case character == '{' || character == '[':
			depth++
		case character == '}' || character == ']':
			depth--
		case character == '=' && depth == 0:
			return argument[:i], argument[i+1:], true
		}
	}
	return argument, "", false
}

// inBraces completes a path that lacks its braces or its first dot, as kubectl allows.
// Importing kubectl's own function would add 20 ms to every start, for its translations.
func inBraces(path string) (string, error) {
	if strings.HasPrefix(path, "{") && strings.HasSuffix(path, "}") {
		path = path[1 : len(path)-1]
	}
	if path == "" {
		return "", errors.New("it is empty")
	}
	if strings.ContainsAny(path, "{}") {
		return "", errors.New("write it as {.status.phase}, in one pair of braces")
	}
	return "{." + strings.TrimPrefix(path, ".") + "}", nil
}
