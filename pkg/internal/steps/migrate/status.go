package migrate

import (
	"context"
	"errors"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
)

// stage orders the statuses that a revision goes through. Neither Helm takes one back, so of two copies of a revision
// the one at the later stage is right.
func stage(status helm.Status) int {
	switch status {
	case helm.StatusDeployed, helm.StatusFailed:
		return 1
	case helm.StatusUninstalling:
		return 2
	case helm.StatusUninstalled:
		return 3
	case helm.StatusSuperseded:
		return 4
	default:
		return 0
	}
}

// outdated returns the revisions of Helm 3's history whose status Helm 2 has changed since they were copied, each with
// its new status. wanted has the newest first.
func outdated(history, wanted []*helm.Release) ([]*helm.Release, error) {
	livesOn := slices.ContainsFunc(history, func(existing *helm.Release) bool {
		return existing.Version > wanted[0].Version && existing.Info.Status == helm.StatusDeployed
	})
	var changed []*helm.Release
	for _, existing := range history {
		info := *existing.Info
		switch original := revisionOf(wanted, existing.Version); {
		case original == nil:
			// Tiller has dropped the revision from its history, or it is Helm 3's own.
			if info.Status == helm.StatusDeployed && isSuperseded(existing, wanted) {
				info.Status = helm.StatusSuperseded
			}
		case livesOn && !original.Info.Deleted.IsZero() && info.Deleted.IsZero():
			return nil, errors.New("since it was migrated, Helm 2 has deleted it and Helm 3 has upgraded it; nothing was " +
				"changed. Check its objects, and delete the revisions of the Helm that is wrong")
		case stage(original.Info.Status) >= stage(info.Status):
			info = *original.Info
		}
		if info.Status != existing.Info.Status {
			*existing.Info, changed = info, append(changed, existing)
		}
	}
	return changed, nil
}

func revisionOf(revisions []*helm.Release, version int) *helm.Release {
	if i := slices.IndexFunc(revisions, func(revision *helm.Release) bool { return revision.Version == version }); i >= 0 {
		return revisions[i]
	}
	return nil
}

// isSuperseded reports whether a later revision has taken the place of one.
func isSuperseded(revision *helm.Release, others []*helm.Release) bool {
	return slices.ContainsFunc(others, func(other *helm.Release) bool {
		status := other.Info.Status
		return other.Version > revision.Version && stage(status) > 0 && status != helm.StatusFailed
	})
}

// warnIfUnfinished tells how to go on from a newest revision that Helm 2 has left in the middle of an operation.
func warnIfUnfinished(ctx context.Context, newest *helm.Release) {
	if newest.Labels[migratedLabel] == "" {
		return
	}
	verb := "rollback"
	switch newest.Info.Status {
	case helm.StatusPendingUpgrade, helm.StatusPendingRollback:
	case helm.StatusPendingInstall, helm.StatusUninstalling:
		verb = "uninstall"
	default:
		return
	}
	progress.Warn(ctx, "Helm 2 has left revision %d as %s, so Helm 3 cannot upgrade the release; unless Tiller is still "+
		"at work on it, run `helm %s %s -n %s` after the migration",
		newest.Version, newest.Info.Status, verb, newest.Name, newest.Namespace)
}
