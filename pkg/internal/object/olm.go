package object

import "k8s.io/apimachinery/pkg/runtime/schema"

// OLM's API, which the olm and operator steps share. Kinds are spelled as KindOf does.
const (
	OLMGroup = "operators.coreos.com"

	CatalogSource = "CatalogSource." + OLMGroup
	InstallPlan   = "InstallPlan." + OLMGroup
	OperatorGroup = "OperatorGroup." + OLMGroup
	Subscription  = "Subscription." + OLMGroup

	// PackagesAPIService serves PackageManifests.
	PackagesAPIService = "v1.packages." + OLMGroup
	// NotCopied is the label selector that leaves out the copies of a CSV in the namespaces that it manages.
	NotCopied = "!olm.copiedFrom"
)

// NewRef names an object of a kind that is spelled as KindOf does.
func NewRef(kind, namespace, name string) Ref {
	parsed := schema.ParseGroupKind(kind)
	return Ref{Group: parsed.Group, Kind: parsed.Kind, Namespace: namespace, Name: name}
}
