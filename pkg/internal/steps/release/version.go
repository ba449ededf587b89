package release

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
)

// chooseVersion sets the history's versions. Unless the user wants one, a release stays with the one that it has.
func (h *history) chooseVersion(ctx context.Context, wanted helm.Version) (err error) {
	h.lastVersion = helm.V3
	if latest := h.latest(); latest != nil {
		h.lastVersion, err = h.versionOf(ctx, latest.release)
	}
	h.version = cmp.Or(wanted, h.lastVersion)
	return err
}

// versionOf returns the Helm that rendered a revision's manifest. For a rollback, that need not be the one that made
// it.
func (h *history) versionOf(ctx context.Context, release *helm.Release) (helm.Version, error) {
	// A rollback copies the stamp along with the manifest.
	if made := stampOf(release); made != nil && made.Manifest == helm.Digest(release.Manifest) {
		if made.Helm != 0 || made.Chart != "" {
			return cmp.Or(made.Helm, helm.V3), nil
		}
	}
	if number := release.RolledBackTo(); number > 0 && number < release.Version {
		original, err := h.read(ctx, number)
		if err != nil {
			return 0, err
		}
		if original != nil && original.Manifest == release.Manifest {
			return h.versionOf(ctx, original)
		}
	}
	if release.ApplyMethod != "" {
		return helm.V4, nil
	}
	return helm.V3, nil
}

// versioned is the inputs of a release that the two versions of Helm read differently.
// Load reads them for both, since only the history may tell which one counts.
type versioned struct {
	version      helm.Version
	given        values.Merged
	postRenderer *helm.PostRenderer
	// err is why this version cannot be used.
	err error
}

// withVersion returns the release as one version of Helm sees it. Other steps may be asking r what it wants.
func (r *Release) withVersion(ctx context.Context, version helm.Version) (*Release, error) {
	chosen := *r
	chosen.versioned = r.byVersion[version]
	chosen.version = version
	if version == helm.V3 && r.chart != nil {
		for _, place := range slices.Concat(r.chart.LaterValues, chosen.given.LaterDocuments) {
			progress.Warn(ctx,
				"%s: Helm 3 reads only the first YAML document, so the rest is ignored; Helm 4 merges them: use %s", place,
				helm.V4.Setting(ctx))
		}
	}
	return &chosen, chosen.err
}

// withHistory reads the history, and returns the release as the Helm that is to render it sees it. Where only the
// status is asked for, that is the Helm which rendered it last.
func (r *Release) withHistory(ctx context.Context, env *engine.Env) (*Release, *history, error) {
	h, err := r.readHistory(ctx, env)
	if err != nil {
		return nil, nil, err
	}
	version := h.version
	if env.Mode == engine.ShowStatus {
		version = h.lastVersion
	}
	r, err = r.withVersion(ctx, version)
	return r, h, err
}

func (r *Release) loadVersioned(ctx context.Context, env *engine.Env) error {
	r.byVersion = map[helm.Version]versioned{}
	from := r.valuesSources()
	given, err := values.Merge(ctx, r.spec, from, env.Secrets, values.FirstDocument)
	if err != nil {
		return err
	}
	for _, version := range []helm.Version{helm.V3, helm.V4} {
		found := versioned{given: given}
		if version == helm.V4 && given.DependsOnHelm {
			// The warnings have been given.
			found.given, found.err = values.Merge(progress.Muted(ctx), r.spec, from, env.Secrets, values.AllDocuments)
		}
		if program := r.spec.Postrender; program != nil && found.err == nil {
			found.postRenderer, found.err = version.FindPostRenderer(ctx, program.BinaryPath, program.Args,
				r.inputs.dirOf("postrender.binaryPath"))
		}
		r.byVersion[version] = found
	}
	if r.spec.HelmVersion == 0 && r.byVersion[helm.V4].err == nil {
		return nil // The release may be Helm 4's.
	}
	return r.byVersion[r.offlineVersion()].err
}

// offlineVersion is the version for a release that has no history.
func (r *Release) offlineVersion() helm.Version {
	return cmp.Or(helm.Version(r.spec.HelmVersion), helm.V3)
}

// SameInBothVersions reports whether Helm 3 and Helm 4 are sure to give a release the same objects and hooks,
// on any cluster. The release must have been loaded.
func (r *Release) SameInBothVersions(ctx context.Context, env *engine.Env) bool {
	if r.spec.Postrender != nil || len(r.chart.LaterValues)+len(r.byVersion[helm.V3].given.LaterDocuments) > 0 {
		return false
	}
	var renderings []*revision
	var coalesced []map[string]any
	for _, version := range []helm.Version{helm.V3, helm.V4} {
		chosen, err := r.withVersion(ctx, version)
		if err != nil {
			return false
		}
		rendered, err := chosen.render(ctx, env, chosen.firstInstall())
		if err != nil || helm.Mentions(rendered.release.Chart, "HelmVersion") {
			return false
		}
		// A template that renders nothing here may use any of the values on a cluster.
		all, err := version.CoalesceValues(rendered.release)
		if err != nil {
			return false
		}
		renderings, coalesced = append(renderings, &rendered.revision), append(coalesced, all)
	}
	return sameRendering(renderings[0], renderings[1], false) && values.Equal(coalesced[0], coalesced[1])
}
