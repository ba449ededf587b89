package operator

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
)

// catalogServes is the rule for a CatalogSource. One that has been deleted holds nothing up.
func catalogServes(catalog *object.Object) ready.Verdict {
	if catalog == nil {
		return ready.Verdict{Ready: true}
	}
	state := object.String(catalog, "status", "connectionState", "lastObservedState")
	if state == "READY" {
		return ready.Verdict{Ready: true}
	}
	// The state alternates while OLM tries again, so it is left to the diagnosis.
	waiting := "it has no address yet"
	if address := object.String(catalog, "status", "connectionState", "address"); address != "" {
		waiting = "OLM is not connected to " + address + " yet"
	}
	return ready.Verdict{
		Reason:  object.String(catalog, "status", "reason"),
		Message: cmp.Or(object.String(catalog, "status", "message"), waiting),
	}
}

// plansBeyond is the rule for a Subscription that should have a plan for another CSV than last.
func plansBeyond(last string) ready.Rule {
	return func(obj *object.Object) ready.Verdict {
		if obj == nil {
			return ready.Judge(nil)
		}
		sub := asSubscription(obj)
		if sub.plan != "" && sub.currentCSV != "" && sub.currentCSV != last {
			return ready.Verdict{Ready: true}
		}
		if fault := subscriptionFault(sub); fault.Reason != "" {
			return fault
		}
		if last != "" {
			return ready.Verdict{Message: "OLM has no plan to upgrade " + last + " yet"}
		}
		return ready.Verdict{Message: "OLM has no plan for it yet"}
	}
}

// isResolved is the rule for a Subscription for which OLM has made a plan, or said that it cannot.
func isResolved(obj *object.Object) ready.Verdict {
	verdict := plansBeyond("")(obj)
	if verdict.Reason != "" {
		return ready.Verdict{Ready: true}
	}
	return verdict
}

// subscriptionFault returns a Verdict with a Reason if OLM says that it cannot make a plan.
func subscriptionFault(sub *subscription) ready.Verdict {
	if failed := object.Condition(sub.Object, "BundleUnpackFailed"); failed.Status == metav1.ConditionTrue {
		return ready.Verdict{Reason: failed.Type, Failed: true, Message: failed.Message +
			"; OLM tries again once the failed Job and its ConfigMap in namespace " + catalogRef(sub.catalog).Namespace +
			" are deleted"}
	}
	failed := object.Condition(sub.Object, "ResolutionFailed")
	if failed.Status != metav1.ConditionTrue {
		return ready.Verdict{}
	}
	verdict := ready.Verdict{Reason: failed.Type, Message: failed.Message}
	// After a first plan, OLM also says this in passing, while its caches catch up.
	if verdict.Failed = failed.Reason == "ConstraintsNotSatisfiable" && sub.currentCSV == ""; verdict.Failed {
		verdict.Message += fmt.Sprintf(
			"; this holds up every operator in namespace %s until it is solved or %s is uninstalled",
			sub.GetNamespace(),
			sub.pkg,
		)
	}
	return verdict
}

// planCompletes is the rule for an approved InstallPlan. OLM deletes old ones.
func planCompletes(plan *object.Object) ready.Verdict {
	if plan == nil {
		return ready.Verdict{Ready: true}
	}
	message := cmp.Or(object.Condition(plan, "Installed").Message, object.String(plan, "status", "message"))
	switch phase := object.String(plan, "status", "phase"); {
	case phase == "Complete":
		return ready.Verdict{Ready: true}
	case phase == "Failed":
		return ready.Verdict{
			Reason:  cmp.Or(object.Condition(plan, "Installed").Reason, phase),
			Message: message,
			Failed:  true,
		}
	case message != "":
		return ready.Verdict{Reason: "InstallPlanRetrying", Message: message}
	default:
		return ready.Verdict{Message: "phase " + cmp.Or(phase, "not set")}
	}
}

// planRests is the rule for an InstallPlan that OLM is not carrying out.
func planRests(plan *object.Object) ready.Verdict {
	verdict := planCompletes(plan)
	if verdict.Ready || verdict.Failed || !isApproved(plan) {
		return ready.Verdict{Ready: true}
	}
	return verdict
}

// csvSettles is the rule for a CSV that has been created: it succeeds, or OLM has already gone on to the next.
func csvSettles(csv *object.Object) ready.Verdict {
	if csv == nil || isReplaced(csv) {
		return ready.Verdict{Ready: true}
	}
	return ready.Judge(csv)
}

func isReplaced(csv *object.Object) bool {
	phase := object.String(csv, "status", "phase")
	return phase == "Replacing" || phase == "Deleting"
}
