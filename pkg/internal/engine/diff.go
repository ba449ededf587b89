package engine

import (
	"path"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// describe returns each change with a masked diff against the live object.
func describe(changes []apply.Change, secrets *redact.Redactor) []report.Change {
	// One object may repeat the secret of another that comes later.
	for _, change := range changes {
		secrets.AddSecrets(change.Before, change.After)
	}
	described := make([]report.Change, len(changes))
	for i, change := range changes {
		described[i] = change.Report()
		// A deletion needs no listing, and a new CRD's schema would bury everything else.
		if change.After == nil || (change.Before == nil && object.KindOf(change.After) == object.CRD) {
			continue
		}
		var before *object.Object
		if change.Before != nil {
			before = apply.Essence(change.Before)
		}
		before, after := secrets.Pair(before, apply.Essence(change.After))
		var old string
		if before != nil {
			old = object.Format(before)
		}
		name := path.Join(described[i].Namespace, described[i].Object)
		described[i].Diff = udiff.Unified("live/"+name, "planned/"+name, old, object.Format(after))
	}
	return described
}
