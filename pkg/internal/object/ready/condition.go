package ready

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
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
