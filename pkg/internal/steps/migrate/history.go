package migrate

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
)

// difference is what Helm 3's storage lacks of a release.
type difference struct {
	// missing has the newest first: an interrupted migration then lacks some history, but has the release as it is.
	missing []*helm.Release
	// outdated are revisions that Helm 3 has, with the status that they are to get.
	outdated []*helm.Release
	// hasNoCopy says that Helm 3 has no revision of the release at all.
	hasNoCopy bool
	// isUninstalled says that Helm 3 has removed its copy on purpose, so that it lacks nothing.
	isUninstalled bool
	// newest is Helm 3's last revision once it lacks nothing.
	newest *helm.Release
}

func (d *difference) revisions() []*helm.Release { return slices.Concat(d.missing, d.outdated) }

func (r *Release) compare(ctx context.Context, cluster *kube.Cluster, store helm.Store) (*difference, error) {
	entries, err := store.History(ctx, r.Name)
	if err != nil {
		return nil, err
	}
	history, err := parallel.Map(entries, func(at helm.Entry) (*helm.Release, error) { return store.Read(ctx, at) })
	if err != nil {
		return nil, err
	}
	apis, err := cluster.APIs(ctx)
	if err != nil {
		return nil, err
	}
	return r.differenceOf(history, r.revisions(ctx, apis))
}

// differenceOf compares Helm 3's history with the wanted revisions, which have the newest first.
func (r *Release) differenceOf(history, wanted []*helm.Release) (*difference, error) {
	// This holds as well if Helm 3 has gone on to uninstall the release.
	upgradedSince := isSuperseded(wanted[0], history)

	missing := slices.Clone(wanted)
	for _, existing := range history {
		if !belongs(existing, wanted, upgradedSince) {
			return nil, fmt.Errorf(
				"the name is in use by Helm 3 in the namespace %s, whose revision %d is not Helm 2's; nothing was overwritten",
				r.Namespace,
				existing.Version,
			)
		}
		missing = slices.DeleteFunc(missing, func(revision *helm.Release) bool {
			return revision.Version == existing.Version
		})
	}
	for _, revision := range missing {
		if upgradedSince && revision.Info.Status == helm.StatusDeployed {
			revision.Info.Status = helm.StatusSuperseded
		}
	}
	changed, err := outdated(history, wanted)
	found := &difference{missing: missing, outdated: changed, hasNoCopy: len(history) == 0}
	found.newest = slices.MaxFunc(slices.Concat(history, missing), func(a, b *helm.Release) int {
		return a.Version - b.Version
	})
	return found, err
}

// belongs tells whether a revision in Helm 3's storage is part of the history that Helm 2 began.
func belongs(existing *helm.Release, wanted []*helm.Release, upgradedSince bool) bool {
	original := revisionOf(wanted, existing.Version)
	switch {
	case existing.Version > wanted[0].Version: // Helm hands this time on from revision to revision
		return existing.Info.FirstDeployed.Equal(wanted[0].Info.FirstDeployed)
	case original == nil: // its Helm 2 revision has been cleaned up
		return existing.Labels[migratedLabel] != ""
	}
	sameValues := values.Equal(existing.Config, original.Config)
	// An upgrade may have mended the APIs in the manifest that it started from, and the cluster may serve others than when
	// it was migrated.
	sameManifest := upgradedSince || existing.Labels[migratedLabel] != "" || existing.Manifest == original.Manifest
	return existing.Info.LastDeployed.Equal(original.Info.LastDeployed) && sameValues && sameManifest
}

// revisions returns the revisions as Helm 3 is to have them, newest first.
func (r *Release) revisions(ctx context.Context, apis *kube.APIs) []*helm.Release {
	var revisions []*helm.Release
	for _, old := range slices.Backward(r.stored) {
		revision := *old.converted
		revision.Namespace, revision.Info = r.Namespace, new(*revision.Info)
		// An upgrade starts from one of these, and fails on an API that it cannot look up.
		if len(revisions) == 0 || revision.Info.Status == helm.StatusDeployed {
			revision.Manifest = withServedAPIs(ctx, revision.Manifest, apis)
		}
		revisions = append(revisions, &revision)
	}
	return revisions
}
