package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// requireCluster refuses any other cluster than the file names.
func (w *Workflow) requireCluster(ctx context.Context) error {
	if w.file == nil || w.file.RequireCluster == nil {
		return nil
	}
	required, cluster := w.file.RequireCluster, w.runner.Cluster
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
