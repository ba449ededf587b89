package engine

import (
	"path"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// describe returns each change with a masked diff against the live object.
func describe(changes []apply.Change, secrets *redact.Redactor) []report.Change {
	// One object may repeat the secret of another that comes later.
	var objects []*object.Object
	for _, change := range changes {
		objects = append(objects, change.Before, change.After)
	}
	secrets.AddSecrets(objects...)
	described := make([]report.Change, len(changes))
	for i, change := range changes {
		described[i] = change.Report()
		// A deletion needs no listing, and a new CRD's schema would bury everything else.
		if change.After == nil || (change.Before == nil && object.KindOf(change.After) == object.CRD) {
			continue
		}
		before, after := secrets.Pair(change.Comparable())
		var old string
		if before != nil {
			old = object.Format(before)
		}
		name := path.Join(described[i].Namespace, described[i].Object)
		described[i].Diff = udiff.Unified("live/"+name, "planned/"+name, old, object.Format(after))
	}
	return described
}

// driftOf names the fields that the changes take back from other field managers.
func driftOf(changes []apply.Change) []report.Drift {
	var drift []report.Drift
	for _, change := range changes {
		for _, override := range change.Overrides {
			named := change.Report()
			drift = append(drift, report.Drift{
				Object: named.Object, Namespace: named.Namespace, Field: override.Field, Manager: override.Manager,
			})
		}
	}
	return drift
}
