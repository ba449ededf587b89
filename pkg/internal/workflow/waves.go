package workflow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/retry"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// runWaves applies the environments of each wave side by side, until a wave fails.
func (s *Session) runWaves(ctx context.Context, all []*environment, many Many) {
	for rest := all; len(rest) > 0; {
		size := slices.IndexFunc(rest, func(one *environment) bool { return one.Wave != rest[0].Wave })
		if size < 0 {
			size = len(rest)
		}
		wave := rest[:size]
		rest = rest[size:]
		hasFailed := func() bool {
			return slices.ContainsFunc(wave, func(one *environment) bool { return one.Result != report.ResultSucceeded })
		}
		if runEach(ctx, wave, many); many.Soak > 0 && !hasFailed() {
			s.soak(ctx, wave, many)
		}
		if hasFailed() {
			skip(rest, cmp.Or(context.Cause(ctx), fmt.Errorf("wave %d has failed", wave[0].Wave)).Error())
			return
		}
	}
}

// runEach runs the environments that have not ended.
func runEach(ctx context.Context, all []*environment, many Many) {
	inParallel(ctx, all, many.MaxParallel, func(ctx context.Context, one *environment) {
		switch {
		case one.Result != "":
		case ctx.Err() != nil:
			skip([]*environment{one}, context.Cause(ctx).Error())
		default:
			// It was checked before the earlier waves, which may have been hours ago.
			one.session.Runner.Cluster.ForgetAPIs()
			one.end(report.ResultSucceeded, many.Do(ctx, one.session, one.workflow))
		}
		if many.Soak == 0 {
			one.release()
		}
	})
}

func (e *environment) release() { e.workflow, e.session.Runner.Cluster = nil, nil }

// soak waits, and then fails each environment of a wave in which a step does not work.
func (s *Session) soak(ctx context.Context, wave []*environment, many Many) {
	name := "wave " + strconv.Itoa(wave[0].Wave)
	s.Printer.Listen(progress.Event{Kind: progress.KindStarted, Step: name})
	s.Printer.Listen(progress.Event{
		Kind: progress.KindWaiting, Step: name, Message: fmt.Sprintf("the end of its soak of %s", many.Soak),
	})
	_ = retry.Pause(ctx, many.Soak) // After an interrupt the check fails, since the wave has not proved itself.
	s.Printer.Close()
	inParallel(ctx, wave, many.MaxParallel, func(ctx context.Context, one *environment) {
		if err := one.workflow.checkHealth(ctx); err != nil {
			one.end(report.ResultUnhealthy, fmt.Errorf("after the soak, %w", err))
		}
		one.release()
	})
}

// checkHealth returns an error unless each step that has been applied works. Drift is no failure to work.
func (w *Workflow) checkHealth(ctx context.Context) error {
	w.runner.Cluster.DisableListCache()
	status := w.silently(engine.ShowStatus)
	status.runner.Cluster = w.runner.Cluster
	if _, err := status.Status(progress.Muted(ctx)); err != nil {
		return err
	}
	var unhealthy []report.Step
	var names []string
	for _, result := range status.session.Report.Steps {
		if !skipped(result) && (failed(result) || !result.Ready) {
			unhealthy, names = append(unhealthy, result), append(names, result.Name)
		}
	}
	if len(unhealthy) == 0 {
		return nil
	}
	w.session.Printer.Statuses(unhealthy, false)
	return fmt.Errorf("these steps are not ready: %s", strings.Join(names, ", "))
}
