package release

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/images"
)

// FurtherImages returns the images that the objects of a first install may not name: those in the annotations of the
// chart and its enabled subcharts, and those of an upgrade. It needs Load.
func (r *Release) FurtherImages(ctx context.Context, env *engine.Env) ([]images.Found, error) {
	r, err := r.withVersion(ctx, r.offlineVersion())
	if err != nil {
		return nil, err
	}
	loaded, err := r.loadChart(values.Copy(r.given.Values), r.firstInstall())
	if err != nil {
		return nil, err
	}
	found := helm.DeclaredImages(ctx, loaded)
	if !slices.ContainsFunc([]string{"IsUpgrade", "IsInstall", "Release.Revision"},
		func(word string) bool { return helm.Mentions(loaded, word) }) {
		return found, nil
	}
	install, err := r.imagesOf(ctx, env, r.firstInstall())
	if err != nil {
		return nil, err
	}
	// Many charts refuse an upgrade whose passwords they cannot look up.
	upgrade, err := r.imagesOf(ctx, env, renderOptions{revision: 2, values: r.given.Values})
	if err != nil {
		progress.Warn(ctx, "the chart cannot be rendered as an upgrade without a cluster, so images that only an upgrade "+
			"uses are not listed")
	}
	for _, image := range upgrade {
		if !slices.ContainsFunc(install, func(known images.Found) bool { return known.Text == image.Text }) {
			found = append(found, image)
		}
	}
	return found, nil
}

func (r *Release) imagesOf(
	ctx context.Context,
	env *engine.Env,
	options renderOptions,
) (all []images.Found, err error) {
	offline := *env
	offline.Cluster = nil
	rendered, err := r.render(progress.Muted(ctx), &offline, options)
	if err != nil {
		return nil, err
	}
	hooks, err := r.allHooks(rendered)
	for _, obj := range slices.Concat(rendered.objects, hooks) {
		for _, found := range images.Find(obj) {
			found.Field = fmt.Sprintf("%s of %s, in an upgrade", found.Field, object.RefOf(obj))
			all = append(all, found)
		}
	}
	return all, err
}
