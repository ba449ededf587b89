package terraform

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/bundle"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/lock"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/runner"
)

// settleEarlierRuns deals with what a launcher that detached has left. It
// returns the Job or Pod to attach to, if this very run is under way.
func (r *run) settleEarlierRuns(ctx context.Context) (*object.Object, error) {
	found, err := r.env.Cluster.Existing(ctx, []object.Ref{r.names.job(), r.names.pod()})
	if err != nil {
		return nil, err
	}
	for _, workload := range found {
		ref := object.RefOf(workload)
		if workload.GetLabels()[nameLabel] != r.names.name {
			return nil, fmt.Errorf("%s is in the way, and is not this configuration's", ref)
		}
		if workload.GetDeletionTimestamp() != nil {
			continue
		}
		lost, err := r.givenUpOn(ctx, workload)
		if err != nil {
			return nil, err
		}
		pods, err := r.podsOf(ctx, workload)
		if err != nil {
			return nil, err
		}
		if !lost && !isOver(workload, pods) && r.isSameRun(ctx, workload) {
			progress.Note(ctx, "attaching to the run in %s", ref)
			return workload, nil
		}
		if err := r.settle(ctx, workload, pods, lost); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// givenUpOn tells whether --unlock applies to a Job whose pod holds the state and has stopped renewing the Lease.
func (r *run) givenUpOn(ctx context.Context, workload *object.Object) (bool, error) {
	if !r.env.Unlock || !r.command.Writes() || object.KindOf(workload) != object.Job {
		return false, nil
	}
	status, err := lock.Peek(ctx, r.env.Cluster.Typed, r.names.namespace, r.names.state())
	return status.Holder != "" && status.Silent, err
}

func (r *run) isSameRun(ctx context.Context, workload *object.Object) bool {
	if workload.GetAnnotations()[runAnnotation] != r.identity() {
		return false
	}
	if r.bundle == nil {
		return true
	}
	config, variables := r.inputRefs()
	stored, err := bundle.Fetch(ctx, r.env.Cluster.Typed.CoreV1(), r.names.namespace, config.Name, variables.Name)
	return err == nil && bytes.Equal(stored.Variables, r.bundle.Variables)
}

// settle lets another run end, takes what its log has to rescue, and clears it away.
func (r *run) settle(ctx context.Context, workload *object.Object, pods []*corev1.Pod, lost bool) error {
	ref := object.RefOf(workload)
	if object.KindOf(workload) == object.Pod { // a preview that nobody waits for
		return discard(ctx, r.env, true, ref)
	}
	// One that cannot start would be waited for in vain, and has nothing to lose.
	stuck := !finished(workload) && !slices.ContainsFunc(pods, hasStarted)
	if lost || stuck && r.command.Writes() {
		progress.Note(ctx, "replacing %s", ref)
		return discard(ctx, r.env, false, ref)
	}

	if !isOver(workload, pods) {
		progress.Note(ctx, "%s is running another command, or other inputs, and goes first", ref)
	}
	f := &follower{run: r, workload: workload, quiet: true}
	result, err := f.follow(ctx)
	if err != nil {
		return err
	}
	if result.err != nil {
		progress.Note(ctx, "the earlier run in %s failed: %v", ref, result.err)
	} else if err := r.recordSuccess(ctx, workload); err != nil {
		return err
	}
	if kept, err := f.keepIfUnsaved(ctx, r.env.Unlock && r.command.Writes()); kept || err != nil {
		return err
	}
	return discard(ctx, r.env, false, ref)
}

// recordSuccess does what the launcher of an earlier Job would have done, had it stayed: only the Job knows how it
// went.
func (r *run) recordSuccess(ctx context.Context, job *object.Object) error {
	if !strings.HasPrefix(job.GetAnnotations()[runAnnotation], string(runner.Apply)) {
		return nil
	}
	config, err := r.env.Cluster.Get(ctx, r.names.config())
	if err != nil {
		return err
	}
	return markApplied(ctx, r.env.Cluster, config)
}
