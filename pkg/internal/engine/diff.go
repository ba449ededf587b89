package engine

import (
	"path"

	"github.com/Masterminds/semver/v3"
	"github.com/aymanbagabas/go-udiff"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// describe returns each write with its masked diff, and with what a reader should know about it.
func (r *Runner) describe(writes []Write) []report.Change {
	// One object may repeat the secret of another that comes later.
	var objects []*object.Object
	for _, write := range writes {
		objects = append(objects, write.Objects.Before, write.Objects.After)
	}
	r.Secrets.AddSecrets(objects...)

	described := make([]report.Change, len(writes))
	for i, write := range writes {
		switch change := write.Objects; {
		case change.After == nil: // A deletion needs no listing.
			write.Diff = r.Secrets.String(write.Diff)
		case change.Before == nil && object.KindOf(change.After) == object.CRD && !r.FullDiffs:
			// A new CRD's schema would bury everything else.
		default:
			before, after := change.Comparable()
			if before != nil {
				write.OnlyVersionLabels = !write.Adopted && !change.Recreates &&
					object.DiffersOnlyInVersionLabels(before, after)
				write.RestartsPods = write.Hook == "" && object.RestartsPods(before, after)
			}
			write.Diff = r.diff(write.Change, before, after)
		}
		described[i] = write.Change
	}
	return described
}

func (r *Runner) diff(change report.Change, before, after *object.Object) string {
	before, after = r.Secrets.Pair(before, after)
	old, from, name := "", "live/", path.Join(change.Namespace, change.Object)
	if before != nil {
		old = object.Format(before)
	}
	if change.Hook != "" && change.Change == report.Created {
		from = "last-run/"
	}
	return udiff.Unified(from+name, "planned/"+name, old, object.Format(after))
}

// isDowngrade counts a text that is no version, such as an image's tag, as neither older nor newer.
func isDowngrade(from, to string) bool {
	previous, previousErr := semver.NewVersion(from)
	next, nextErr := semver.NewVersion(to)
	return previousErr == nil && nextErr == nil && next.LessThan(previous)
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
