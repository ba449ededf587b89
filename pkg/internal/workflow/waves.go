package workflow

import (
	"cmp"
	"context"
	"fmt"
	"slices"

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
