package ready

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// The kinds of OLM v1. They have no Ready condition, so kstatus takes them for ready as soon as they exist.
const (
	clusterCatalog   = "ClusterCatalog.olm.operatorframework.io"
	clusterExtension = "ClusterExtension.olm.operatorframework.io"
)

func judgeClusterCatalog(obj *object.Object) Verdict {
	verdict, serving := judgeProgress(obj), object.Condition(obj, "Serving")
	isCurrent := serving.ObservedGeneration >= obj.GetGeneration()
	switch {
	case isCurrent && serving.Reason == "UserSpecifiedUnavailable":
		return Verdict{Ready: true, Message: "it serves nothing, since its availabilityMode is Unavailable"}
	case isCurrent && serving.Status == metav1.ConditionTrue && verdict.Reason != "":
		return Verdict{Ready: true, Message: "it serves what it has, but cannot poll its image: " + verdict.Message}
	case verdict.Ready && serving.Status != metav1.ConditionTrue:
		return Verdict{Message: cmp.Or(serving.Message, "it is not serving yet")}
	default:
		return verdict
	}
}

// judgeClusterExtension does not go by Installed alone, which stays true for the old version while an upgrade fails.
func judgeClusterExtension(obj *object.Object) Verdict {
	verdict, installed := judgeProgress(obj), object.Condition(obj, "Installed")
	switch deprecated := object.Condition(obj, "Deprecated"); {
	case !verdict.Ready:
		if bundle := object.String(obj, "status", "install", "bundle", "name"); bundle != "" && verdict.Reason != "" {
			verdict.Message += "; " + bundle + " stays installed"
		}
	case installed.Status != metav1.ConditionTrue:
		return Verdict{Message: cmp.Or(installed.Message, "it is not installed yet")}
	case deprecated.Status == metav1.ConditionTrue:
		verdict.Message = "it is deprecated: " + deprecated.Message
	}
	return verdict
}

// judgeProgress reads the Progressing condition. That is true after success too, and false once OLM has given up.
func judgeProgress(obj *object.Object) Verdict {
	switch progressing := object.Condition(obj, "Progressing"); {
	case progressing.Status == "" || progressing.ObservedGeneration < obj.GetGeneration():
		return Verdict{Message: "OLM has not seen it yet"}
	case progressing.Reason == "Succeeded":
		return Verdict{Ready: true}
	case progressing.Status == metav1.ConditionFalse:
		return Verdict{Failed: true, Reason: progressing.Reason, Message: progressing.Message}
	case progressing.Reason == "Retrying":
		return Verdict{Reason: progressing.Reason, Message: progressing.Message}
	default:
		return Verdict{Message: cmp.Or(progressing.Message, progressing.Reason)}
	}
}
