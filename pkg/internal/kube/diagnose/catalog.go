package diagnose

import (
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// explainConnection covers a CatalogSource that OLM cannot connect to, although it has no pod that is still starting.
// That may heal: OLM backs off for up to two minutes between attempts.
func explainConnection(catalog *object.Object, related Related) (Finding, bool) {
	address := object.String(catalog, "status", "connectionState", "address")
	state := object.String(catalog, "status", "connectionState", "lastObservedState")
	message := fmt.Sprintf("OLM cannot connect to %s (connection state %s)", address, state)
	switch {
	case object.KindOf(catalog) != object.CatalogSource, address == "", state == "READY":
		return Finding{}, false
	case slices.ContainsFunc(related.podsOf(catalog), func(pod *object.Object) bool { return ready.Judge(pod).Ready }):
		message += ", although the catalog's pod is ready; if this lasts, check the cluster's DNS and NetworkPolicies"
	case object.String(catalog, "spec", "address") == "":
		return Finding{}, false
	}
	return Finding{Problem: report.Problem{Reason: "NotConnected", Message: message}}, true
}
