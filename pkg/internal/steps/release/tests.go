package release

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// A chart's tests are hooks, and their results are stored where helm test stores them. As with Helm, they run once the
// revision is deployed, and it stays so if they fail. In an atomic release they run while it is pending, so that a run
// which dies meanwhile leaves the last good revision deployed, for its rerun to roll back to.

func isTest(hook *helm.Hook) bool { return slices.Contains(hook.Events, helm.HookTest) }

// runsTest reports whether a hook is a test that the revision's step asks for.
func (r *revision) runsTest(hook *helm.Hook) bool {
	return r.stamp != nil && r.stamp.Tested && isTest(hook)
}

// hasPassedTests reports whether each test of the revision succeeded when it last ran, whoever ran it.
func (r *revision) hasPassedTests() bool {
	return !slices.ContainsFunc(r.release.Hooks, func(hook *helm.Hook) bool {
		return isTest(hook) && hook.LastRun.Phase != helm.HookPhaseSucceeded
	})
}

// owesTests reports whether a step has asked for the revision's tests, and they have not passed.
func (r *revision) owesTests() bool { return r.stamp != nil && r.stamp.Tested && !r.hasPassedTests() }

// andTests returns the events, and after them that of the tests if the step runs those.
func (r *Release) andTests(events ...helm.HookEvent) []helm.HookEvent {
	if r.spec.Test {
		return append(events, helm.HookTest)
	}
	return events
}

// testPending is the last thing that a rollout does to its pending revision.
func (o *rollout) testPending(ctx context.Context) error {
	if !o.spec.Test || o.operation == rollingBack() {
		return nil
	}
	if !o.hasHooks(o.target.release, helm.HookTest) {
		progress.Note(ctx, "the chart has no tests to run")
	}
	for _, hook := range o.hooksFor(o.target.release, helm.HookTest) {
		hook.LastRun.Phase = "" // It may have run for another event, which does not count.
	}
	if !o.spec.Atomic {
		return nil
	}
	return o.runHooks(ctx, o.env, o.history, o.target.release, helm.HookTest)
}

// testDeployed runs the tests that a deployed revision owes, and stores their results.
func (r *Release) testDeployed(ctx context.Context, env *engine.Env, h *history, deployed *revision) error {
	if !deployed.owesTests() {
		return nil
	}
	failure := r.runHooks(ctx, env, h, deployed.release, helm.HookTest)
	if failure == nil {
		return h.store.SetStatus(ctx, deployed.release, helm.StatusDeployed, "")
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stoppedWriteTimeout)
	defer cancel()
	return errors.Join(failure, h.store.SetStatus(ctx, deployed.release, helm.StatusDeployed, ""))
}

// addTests makes the plan for a release whose inputs are unchanged run the tests that have not passed. Of a revision
// that has passed, it changes nothing.
func (r *Release) addTests(ctx context.Context, env *engine.Env, h *history, plan *engine.Plan) (err error) {
	deployed := h.latest()
	if !r.spec.Test || deployed.hasPassedTests() {
		return nil
	}
	plan.State, plan.Action, plan.Ready, plan.Lock = report.Outdated, report.Repaired, false, r.Lock()
	if deployed.owesTests() {
		plan.State = report.Broken
	}
	repair := plan.Execute
	plan.Execute = func(ctx context.Context) (report.Outputs, error) {
		outputs, err := repair(ctx)
		if err == nil {
			err = r.testDeployed(ctx, env, h, deployed)
		}
		return outputs, err
	}
	plan.Hooks, err = r.planHooks(ctx, env, h, deployed, "", helm.HookTest)
	return err
}

// reportTests adds the tests that a deployed revision owes to its status.
func (r *Release) reportTests(ctx context.Context, env *engine.Env, deployed *revision, status *engine.Status) error {
	if deployed.status() != helm.StatusDeployed || !deployed.owesTests() {
		return nil
	}
	status.State, status.Underway = report.Broken, report.Upgrading
	if deployed.wasInstall() {
		status.Underway = report.Installing
	}
	failed, err := env.Cluster.Existing(ctx, r.failedHooks(ctx, env, deployed))
	status.Problems = slices.Concat(status.Problems, []report.Problem{{
		Object: "release/" + r.spec.Name, Namespace: r.spec.Namespace, Reason: "TestsNotPassed",
		Message: fmt.Sprintf("the tests of revision %d have failed or have not finished", deployed.release.Version),
	}}, env.Waiter.Problems(ctx, failed))
	return err
}
