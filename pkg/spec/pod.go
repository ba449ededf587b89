package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Resources are what a container asks for and may use, as quantities by the resources' names.
type Resources struct {
	Requests map[string]string `json:"requests,omitempty" help:"What the pod asks for. Without it: 100m of cpu and 200Mi of memory"`
	Limits   map[string]string `json:"limits,omitempty" help:"What the pod may use at most"`
}

// Toleration lets a pod run on a node that has a taint.
type Toleration struct {
	Key               string `json:"key,omitempty" help:"The taint's key. Without it, and with the operator Exists, every taint"`
	Operator          string `json:"operator,omitempty" help:"Equal, which is the default, or Exists"`
	Value             string `json:"value,omitempty" help:"The taint's value, for Equal"`
	Effect            string `json:"effect,omitempty" help:"NoSchedule, PreferNoSchedule or NoExecute. Without it, all three"`
	TolerationSeconds *int   `json:"tolerationSeconds,omitempty" help:"How long the pod stays on a node that gets the taint, for NoExecute"`
}

func (r Resources) validate(check *checker) {
	parse := func(field string, texts map[string]string) map[string]resource.Quantity {
		quantities := map[string]resource.Quantity{}
		for _, name := range slices.Sorted(maps.Keys(texts)) {
			isStandard := slices.Contains([]string{"cpu", "memory", "ephemeral-storage"}, name)
			check.require(isStandard || strings.HasPrefix(name, "hugepages-") || strings.Contains(name, "/"), field,
				"%q is not a resource such as cpu or memory", name)
			if quantity, err := resource.ParseQuantity(texts[name]); err != nil || quantity.Sign() < 0 {
				check.fail(field+"."+name, "%q is not a quantity such as 500m or 1Gi", texts[name])
			} else {
				quantities[name] = quantity
			}
		}
		return quantities
	}
	requests, limits := parse("resources.requests", r.Requests), parse("resources.limits", r.Limits)
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		limit, isLimited := limits[name]
		check.require(!isLimited || limit.Cmp(requests[name]) >= 0, "resources.requests",
			"%s of %s is more than the limit, %s", r.Requests[name], name, r.Limits[name])
	}
}

func (t Toleration) validate(check *checker, index int) {
	field := fmt.Sprintf("tolerations[%d].", index)
	if t.Operator != "" {
		check.oneOf(field+"operator", t.Operator, "Equal", "Exists")
	}
	if t.Effect != "" {
		check.oneOf(field+"effect", t.Effect, "NoSchedule", "PreferNoSchedule", "NoExecute")
	}
	if t.Key != "" {
		check.valid(field+"key", t.Key, validation.IsQualifiedName)
	}
	check.valid(field+"value", t.Value, validation.IsValidLabelValue)
	check.require(t.Key != "" || t.Operator == "Exists", field+"key", "is needed unless the operator is Exists")
	check.require(t.Value == "" || t.Operator != "Exists", field+"value", "must be empty when the operator is Exists")
	check.require(t.TolerationSeconds == nil || t.Effect == "NoExecute", field+"tolerationSeconds",
		"needs the effect NoExecute")
}
