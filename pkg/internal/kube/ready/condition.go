package ready

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"k8s.io/client-go/util/jsonpath"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
)

// Condition is what kubectl wait takes after --for.
type Condition struct {
	Rule Rule
	// Value is what a JSONPath found when the Rule was last met.
	Value any
}

// ParseCondition reads create, delete, condition=NAME[=VALUE] or jsonpath=PATH[=VALUE]. The empty text means ready.
func ParseCondition(text string) (*Condition, error) {
	kind, argument, _ := strings.Cut(text, "=")
	switch kind = strings.ToLower(kind); {
	case text == "":
		return &Condition{Rule: Judge}, nil
	case kind == "create":
		return &Condition{Rule: ifExists(func(*object.Object) Verdict { return Verdict{Ready: true} })}, nil
	case kind == "delete":
		return &Condition{Rule: func(obj *object.Object) Verdict { return unless(obj == nil, "still exists") }}, nil
	case kind == "condition" && argument != "":
		return &Condition{Rule: ifExists(conditionRule(argument))}, nil
	case kind == "jsonpath":
		return jsonPathCondition(argument)
	default:
		return nil, fmt.Errorf("%q is none of create, delete, condition=NAME[=VALUE] and jsonpath={PATH}[=VALUE]", text)
	}
}

func unless(met bool, format string, args ...any) Verdict {
	if met {
		return Verdict{Ready: true}
	}
	return Verdict{Message: fmt.Sprintf(format, args...)}
}

func ifExists(rule Rule) Rule {
	return func(obj *object.Object) Verdict {
		if obj == nil {
			return Verdict{Message: "does not exist"}
		}
		return rule(obj)
	}
}

func conditionRule(argument string) Rule {
	name, wanted, _ := strings.Cut(argument, "=")
	wanted = cmp.Or(wanted, "True")
	return func(obj *object.Object) Verdict {
		found := object.Condition(obj, name)
		fresh := found.ObservedGeneration == 0 || found.ObservedGeneration >= obj.GetGeneration()
		state := strings.TrimSuffix(cmp.Or(string(found.Status), "not set")+": "+found.Message, ": ")
		return unless(fresh && strings.EqualFold(string(found.Status), wanted), "%s is %s", name, state)
	}
}

func jsonPathCondition(argument string) (*Condition, error) {
	// An equals sign within the path belongs to a filter.
	end := max(strings.LastIndex(argument, "}="), strings.LastIndex(argument, "}'="), 0)
	if end == 0 && strings.ContainsAny(argument, "{") {
		end = len(argument)
	}
	rest, wanted, compares := strings.Cut(argument[end:], "=")
	expression, err := inBraces(strings.Trim(argument[:end]+rest, `'"`))
	path := jsonpath.New("for").AllowMissingKeys(true)
	if err == nil {
		err = path.Parse(expression)
	}
	if err != nil {
		return nil, fmt.Errorf("%q is not a JSONPath: %w", argument, err)
	}

	condition := &Condition{}
	condition.Rule = ifExists(func(obj *object.Object) Verdict {
		results, err := path.FindResults(obj.Object)
		if err != nil || len(results) == 0 || len(results[0]) == 0 {
			return Verdict{Message: expression + " is not set"}
		}
		condition.Value = results[0][0].Interface()
		// The value stays out of the message, since it may be a Secret's.
		return unless(!compares || fmt.Sprint(condition.Value) == strings.Trim(wanted, `'"`), "%s is not %s", expression, wanted)
	})
	return condition, nil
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
