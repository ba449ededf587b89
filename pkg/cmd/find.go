package cmd

import (
	"context"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/operator"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/release"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/terraform"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/tiller"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// finder lists the components of one kind in a namespace.
type finder func(ctx context.Context, cluster *kube.Cluster, namespace string) ([]spec.Step, error)

// finderOf returns the finder for a kind that can be in any namespace.
func finderOf(kind string) finder {
	return map[string]finder{"tiller": tiller.Find, "release": release.Find, "operator": operator.Find, "terraform": terraform.Find}[kind]
}
