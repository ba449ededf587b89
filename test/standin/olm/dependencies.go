package main

import (
	"fmt"
	"slices"
	"strings"
)

// withDependencies adds, for each CRD that a bundle requires and nothing else brings, the head of the package in the
// same catalog that has it.
func (c client) withDependencies(r resolution, bundles []bundle) ([]bundle, error) {
	for i := 0; i < len(bundles); i++ {
		for _, required := range bundles[i].csv.Spec.CRDs.Required {
			owns := func(v csv) bool { return slices.Contains(v.Spec.CRDs.Owned, required) }
			if slices.ContainsFunc(r.present, owns) || slices.ContainsFunc(bundles, func(b bundle) bool { return owns(b.csv) }) {
				continue
			}
			dependency, found := c.provider(bundles[i].sub, owns)
			if !found {
				return nil, fmt.Errorf("bundle %s requires an operator providing an API with kind: %s", bundles[i].csv.Name,
					required.Kind)
			}
			bundles = append(bundles, dependency)
		}
	}
	return bundles, nil
}

func (c client) provider(beside subscription, owns func(csv) bool) (bundle, bool) {
	for _, offered := range c.packagesFor(beside) {
		channel := offered.Channels[0]
		if head := channel.CSVs[len(channel.CSVs)-1]; owns(head) {
			sub := beside
			sub.Spec.Name, sub.Spec.Channel = offered.Name, channel.Name
			sub.Name = strings.Join([]string{offered.Name, channel.Name, sub.Spec.Source, sub.Spec.SourceNamespace}, "-")
			return bundle{csv: head, sub: sub, isDependency: true}, true
		}
	}
	return bundle{}, false
}
