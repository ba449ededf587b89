package operator

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/blang/semver/v4"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// propertiesAnnotation holds, on a CSV, what its catalog says that it provides and requires.
const propertiesAnnotation = "operatorframework.io/properties"

// bundle is one CSV as OLM's resolver sees it. Without properties, only its name is known.
type bundle struct {
	csv, pkg, version string
	provides          []capability
	requirements      []requirement
	// isPlanned says that it is in an InstallPlan, and isDependency that the plan also makes a Subscription for it.
	isPlanned, isDependency bool
}

// capability is an API or a label.
type capability struct{ Group, Version, Kind, Label string }

func (c capability) String() string {
	if c.Label != "" {
		return "the label " + c.Label
	}
	return "the API " + c.Kind + " of " + c.Group + "/" + c.Version
}

// requirement is something that a bundle needs another for.
type requirement struct {
	// name is empty for a requirement that only OLM can evaluate.
	name    string
	isMetBy func(bundle) bool
}

func (b *bundle) require(name string, isMetBy func(bundle) bool) {
	b.requirements = append(b.requirements, requirement{name, isMetBy})
}

func newBundle(csv, properties string) bundle {
	var listed struct {
		Properties []struct {
			Type  string
			Value json.RawMessage
		}
	}
	_ = json.Unmarshal([]byte(properties), &listed) // a CSV that OLM did not install has none
	b := bundle{csv: csv}
	for _, property := range listed.Properties {
		var value struct {
			capability
			PackageName, VersionRange string
		}
		_ = json.Unmarshal(property.Value, &value) // other types have other values
		switch property.Type {
		case "olm.package":
			b.pkg, b.version = value.PackageName, value.Version
		case "olm.gvk", "olm.label":
			b.provides = append(b.provides, value.capability)
		case "olm.gvk.required", "olm.label.required":
			b.require(value.String(), func(other bundle) bool {
				return slices.Contains(other.provides, value.capability)
			})
		case "olm.package.required":
			b.require("the package "+value.PackageName+" "+value.VersionRange, func(other bundle) bool {
				return other.pkg == value.PackageName && inRange(other.version, value.VersionRange)
			})
		case "olm.constraint":
			// Only OLM can evaluate this, so whatever it has planned may be needed.
			b.require("", func(other bundle) bool { return other.isPlanned })
		}
	}
	return b
}

func inRange(version, versionRange string) bool {
	parsed, versionErr := semver.Parse(version)
	contains, rangeErr := semver.ParseRange(versionRange)
	return versionErr == nil && rangeErr == nil && contains(parsed)
}

func bundleOf(csv *object.Object) bundle {
	return newBundle(csv.GetName(), csv.GetAnnotations()[propertiesAnnotation])
}

// needs reports whether other meets a requirement that none of the bundles besides meets.
func (b bundle) needs(other bundle, besides ...bundle) bool {
	return slices.ContainsFunc(b.requirements, func(required requirement) bool {
		return required.isMetBy(other) && !slices.ContainsFunc(besides, required.isMetBy)
	})
}

// withDependencies returns the roots, and then the candidates that those need, directly or through each other.
func withDependencies(roots, candidates []bundle) []bundle {
	all := slices.Clone(roots)
	for i := 0; i < len(all); i++ {
		for _, candidate := range candidates {
			if all[i].needs(candidate) && !includes(all, candidate.csv) {
				all = append(all, candidate)
			}
		}
	}
	return all
}

func includes(bundles []bundle, csv string) bool {
	return slices.ContainsFunc(bundles, func(b bundle) bool { return b.csv == csv })
}

// planStatus is what OLM carries out once an InstallPlan is approved.
type planStatus struct {
	Steps []struct {
		Resolving string `json:"resolving"`
		Resource  struct {
			Kind     string `json:"kind"`
			Manifest string `json:"manifest"`
		} `json:"resource"`
	} `json:"plan"`
	// Lookups are the bundles that come from images. An older OLM adds their steps only after it has made the plan.
	Lookups []struct {
		Identifier string `json:"identifier"`
		Properties string `json:"properties"`
	} `json:"bundleLookups"`
}

// bundlesIn returns what an InstallPlan installs.
func bundlesIn(plan *object.Object) []bundle {
	status := object.As[struct {
		Status planStatus `json:"status"`
	}](plan).Status
	var bundles []bundle
	add := func(csv, properties string) {
		if !includes(bundles, csv) {
			bundles = append(bundles, newBundle(csv, properties))
		}
	}
	subscribed := map[string]bool{}
	for _, lookup := range status.Lookups {
		add(lookup.Identifier, lookup.Properties)
	}
	for _, step := range status.Steps {
		switch step.Resource.Kind {
		case "ClusterServiceVersion":
			add(step.Resolving, propertiesIn(step.Resource.Manifest))
		case "Subscription":
			subscribed[step.Resolving] = true
		}
	}
	if len(bundles) == 0 { // OLM writes the status a moment after the plan
		for _, csv := range stringsAt(plan, "spec", "clusterServiceVersionNames") {
			add(csv, "")
		}
	}
	for i := range bundles {
		bundles[i].isPlanned, bundles[i].isDependency = true, subscribed[bundles[i].csv]
	}
	return bundles
}

// propertiesIn reads a step's manifest, which is the CSV or else a reference to the ConfigMap that holds it.
func propertiesIn(manifest string) string {
	var parsed struct {
		Properties string
		Metadata   struct{ Annotations map[string]string }
	}
	_ = json.Unmarshal([]byte(manifest), &parsed) // then nothing is known of the bundle
	return cmp.Or(parsed.Properties, parsed.Metadata.Annotations[propertiesAnnotation])
}
