package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// requireCluster refuses any other cluster than the file names.
func (w *Workflow) requireCluster(ctx context.Context) error {
	if w.file == nil {
		return nil
	}
	for _, required := range w.loaded.Required {
		if err := checkCluster(ctx, w.runner.Cluster, required); err != nil {
			return err
		}
	}
	return nil
}

func checkCluster(ctx context.Context, cluster *kube.Cluster, required spec.RequireCluster) error {
	var errs []error
	match := func(what, wanted, found string) {
		if wanted != "" && strings.TrimSuffix(wanted, "/") != strings.TrimSuffix(found, "/") {
			errs = append(errs,
				fmt.Errorf("this is the wrong cluster: requireCluster wants the %s %q, and this one is %q", what, wanted, found))
		}
	}
	match("context", required.Context, cluster.Context)
	match("server", required.Server, cluster.Config.Host)
	if required.UID != "" {
		system, err := cluster.Get(ctx, object.Ref{Kind: object.Namespace, Name: "kube-system"})
		if system == nil {
			return fmt.Errorf("checking requireCluster's uid: %w", cmp.Or(err, errors.New("there is no kube-system")))
		}
		match("kube-system uid", required.UID, string(system.GetUID()))
	}
	return errors.Join(errs...)
}
