package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// checkEnvironments does for each all that comes before its first write. It ends those that fail, and returns an error
// if that must keep all others from starting. A cluster that cannot be reached does not.
func checkEnvironments(ctx context.Context, all []*environment, limit int) error {
	// All at once, so that those which do not answer are waited for only once.
	inParallel(ctx, all, len(all), func(ctx context.Context, one *environment) { one.connect(ctx) })
	inParallel(ctx, all, limit, func(ctx context.Context, one *environment) { one.check(ctx) })
	// A status changes nothing, so what is wrong with one cluster hides nothing of the others.
	if all[0].session.setup.Mode == engine.ShowStatus {
		return nil
	}
	refuseOverlaps(all)
	if slices.ContainsFunc(all, func(one *environment) bool { return one.Result == report.ResultFailed }) {
		return errors.New("an environment has failed its checks")
	}
	return context.Cause(ctx)
}

// connect reaches the cluster, and confirms that it is the right one.
func (e *environment) connect(ctx context.Context) {
	w := e.workflow
	if err := e.session.Connect(ctx); err != nil {
		result := report.ResultFailed
		if w.runner.Cluster != nil {
			result, w.runner.Cluster = report.ResultUnreachable, nil
		}
		e.end(result, err)
		return
	}
	target, err := w.target(ctx)
	if err == nil {
		err = w.requireCluster(ctx)
	}
	if e.cluster = cmp.Or(target.UID, target.Server); err != nil {
		e.end(report.ResultFailed, err)
	}
}

// check loads the steps. Those of a cluster that cannot be reached are checked as far as that goes without it.
func (e *environment) check(ctx context.Context) {
	var err error
	switch w := e.workflow; {
	case e.Result == report.ResultFailed || w.runner.Mode == engine.ShowStatus:
	case e.Result == report.ResultUnreachable:
		if err = w.prepare(ctx); err == nil {
			err = w.load(ctx)
		}
	default:
		err = w.checkAhead(ctx)
	}
	if err != nil {
		e.end(report.ResultFailed, err)
	}
}

// refuseOverlaps fails an environment that shares its cluster with another, and a record or a component too. The two
// would undo each other's work, and a wrong context is the likely cause.
func refuseOverlaps(all []*environment) {
	taken := map[[2]string]string{}
	for _, one := range all {
		if one.Result != "" {
			continue
		}
		w := one.workflow
		record := "the record " + w.file.RecordNamespace + "/" + w.file.Name
		for _, what := range append([]string{record}, slices.Sorted(maps.Keys(w.owners))...) {
			if other := taken[[2]string{one.cluster, what}]; other != "" {
				one.end(report.ResultFailed, fmt.Errorf("it is on the same cluster as the environment %s, and both would have %s\n"+
					"Check their contexts. Two environments on one cluster need names and namespaces of their own", other, what))
				break
			}
			taken[[2]string{one.cluster, what}] = one.Name
		}
	}
}
