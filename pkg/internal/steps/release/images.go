package release

import (
	"context"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/images"
)

// DeclaredImages returns the images in the annotations of the chart and of its enabled subcharts. It needs Load.
func (r *Release) DeclaredImages(ctx context.Context) ([]images.Found, error) {
	r, err := r.withVersion(ctx, r.offlineVersion())
	if err != nil {
		return nil, err
	}
	loaded, err := r.loadChart(values.Copy(r.given.Values), r.firstInstall())
	if err != nil {
		return nil, err
	}
	return helm.DeclaredImages(ctx, loaded), nil
}
