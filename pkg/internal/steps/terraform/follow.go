package terraform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/await"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/runner"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/state"
)

const cleanupTimeout = 10 * time.Second

// follower follows the pods of a Job, or a single Pod, one after the other.
type follower struct {
	*run
	workload *object.Object
	// quiet leaves the log unprinted.
	quiet bool

	followed []types.UID
	dump     state.DumpReader
}

// result is how Terraform ended.
type result struct {
	changes bool
	err     error
}

// followToEnd relays a run and clears it away, unless it goes on or has something to rescue.
func (r *run) followToEnd(ctx context.Context, workload *object.Object) (changes bool, err error) {
	ref := object.RefOf(workload)
	f := &follower{run: r, workload: workload}
	result, err := f.follow(ctx)
	if err != nil && (len(f.followed) > 0 || errors.Is(ctx.Err(), context.Canceled)) {
		return false, errors.Join(
			fmt.Errorf("%w; the run goes on in %s, and the same command attaches to it again", err, ref),
			f.rescueDump(ctx),
		)
	}
	result.err = cmp.Or(err, result.err)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if len(f.followed) == 0 {
		r.forgetLaunch(ctx)
	}
	if result.err != nil && r.command.Writes() {
		if kept, err := f.keepIfUnsaved(ctx, false); kept || err != nil {
			return false, errors.Join(result.err, err)
		}
	}
	if err := discard(ctx, r.env, false, ref); err != nil {
		progress.Warn(ctx, "%v", err)
	}
	return result.changes, result.err
}

// follow returns an error if it could not see the run to its end.
func (f *follower) follow(ctx context.Context) (result, error) {
	last := result{err: fmt.Errorf("%s ended without running Terraform", object.RefOf(f.workload))}
	for {
		pod, err := f.nextPod(ctx)
		if err != nil || pod == nil {
			return last, err
		}
		if len(f.followed) > 0 && !f.quiet {
			progress.Note(ctx, "%v; trying again in pod/%s", last.err, pod.Name)
		}
		f.followed = append(f.followed, pod.UID)
		exit, err := f.relayLog(ctx, pod)
		if err != nil {
			return last, err
		}
		switch {
		case exit == nil:
			last.err = fmt.Errorf("pod/%s was deleted", pod.Name)
		case exit.ExitCode == 0:
			return result{}, nil
		case exit.ExitCode == runner.ExitChanges && f.command == runner.Plan && exit.Message == runner.ChangesMessage:
			return result{changes: true}, nil
		default:
			last.err = errors.New(
				cmp.Or(strings.TrimSpace(exit.Message),
					fmt.Sprintf("pod/%s exited with code %d (%s)", pod.Name, exit.ExitCode, exit.Reason)),
			)
			if exit.ExitCode == runner.ExitFinal || object.KindOf(f.workload) == object.Pod {
				return last, nil
			}
		}
	}
}

// nextPod waits for a pod to start, and returns nil if none will. Meanwhile the Waiter says what holds it up.
func (f *follower) nextPod(ctx context.Context) (*corev1.Pod, error) {
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		_ = f.env.Cluster.Watch(
			waiting,
			corev1.SchemeGroupVersion.WithKind("Pod"),
			f.names.namespace,
			f.podSelector(),
			func(pods []*object.Object) bool {
				return f.unfollowed(ownedBy(f.workload, pods)) != nil
			},
		)
		stop()
	}()
	over := func(obj *object.Object) ready.Verdict {
		return ready.Verdict{Ready: obj == nil || obj.GetUID() != f.workload.GetUID() || finished(obj)}
	}
	waitErr := f.env.Waiter.Until(waiting, await.Goal{Object: f.workload, Rule: over})
	if ctx.Err() != nil {
		return nil, cmp.Or(waitErr, context.Cause(ctx))
	}
	pods, err := f.podsOf(ctx, f.workload)
	if next := f.unfollowed(pods); next != nil || err != nil {
		return next, err
	}
	if errors.Is(waitErr, context.Canceled) { // the pod came and went
		return f.nextPod(ctx)
	}
	return nil, waitErr
}

func (f *follower) unfollowed(pods []*corev1.Pod) *corev1.Pod {
	for _, pod := range pods {
		if hasStarted(pod) && !slices.Contains(f.followed, pod.UID) {
			return pod
		}
	}
	return nil
}
