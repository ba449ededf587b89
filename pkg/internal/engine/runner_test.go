package engine

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// scripted is a Component that needs no cluster. It returns its plans in turn.
type scripted struct {
	Component

	plans []*Plan
}

func (*scripted) Load(context.Context, *Env) error { return nil }

func (s *scripted) PlanInstall(context.Context, *Env) (plan *Plan, _ error) {
	plan, s.plans = s.plans[0], s.plans[1:]
	return plan, nil
}

func install(
	t *testing.T,
	runner Runner,
	wait bool,
	plans ...*Plan,
) (result report.Step, outputs report.Outputs, heard []progress.Event) {
	t.Helper()
	runner.Cluster, runner.Secrets = &kube.Cluster{}, &redact.Redactor{}
	runner.Secrets.Add("canary")
	runner.Listener = func(event progress.Event) { heard = append(heard, event) }
	settings := spec.Step{Name: "web", Release: &spec.Release{}, Wait: &wait, Timeout: new(spec.DefaultTimeout)}
	result, outputs = runner.Install(t.Context(), &Step{Spec: settings, Component: &scripted{plans: plans}})
	return result, outputs, heard
}

func TestInstall(t *testing.T) {
	for name, test := range map[string]struct {
		mode    Mode
		noWait  bool
		action  report.Action
		failure error

		want            report.Action
		executed, ready bool
	}{
		"a preview executes nothing":  {mode: Preview, action: report.Upgraded, want: report.Upgraded, ready: true},
		"a change that is waited for": {action: report.Upgraded, want: report.Upgraded, executed: true, ready: true},
		"a change that is not":        {noWait: true, action: report.Upgraded, want: report.Upgraded, executed: true},
		"no change to what was ready": {
			noWait: true, action: report.Unchanged, want: report.Unchanged, executed: true,
			ready: true,
		},
		"a failure, whatever was intended": {
			action: report.Upgraded, failure: errors.New("refused"), want: report.Failed,
			executed: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var executed bool
			result, _, _ := install(t, Runner{Options: Options{Mode: test.mode}}, !test.noWait, &Plan{
				Action: test.action, Ready: true,
				Execute: func(context.Context) (report.Outputs, error) {
					executed = true
					return nil, test.failure
				},
			})
			assert.Equal(t, test.want, result.Action)
			assert.Equal(t, test.executed, executed)
			assert.Equal(t, test.ready, result.Ready)
		})
	}
}

func TestABlockedStepPlansAgain(t *testing.T) {
	blocked := &Plan{Blocked: func(ctx context.Context) error {
		_, timed := ctx.Deadline()
		assert.False(t, timed, "waiting for another program must not use up the step's time")
		return nil
	}}
	result, _, _ := install(t, Runner{}, true, blocked, &Plan{Action: report.Repaired})
	assert.Equal(t, report.Repaired, result.Action)
}

func TestOnlyLaterStepsSeeSensitiveOutputs(t *testing.T) {
	result, outputs, heard := install(t, Runner{}, true, &Plan{Execute: func(ctx context.Context) (report.Outputs, error) {
		for range 2 {
			progress.Warn(ctx, "once")
		}
		progress.Secret(ctx, "canary")
		return report.Outputs{"pin": Sensitive("canary"), "late": Lazy(func() any { return "value" })}, nil
	}})

	shown, err := json.Marshal(heard)
	require.NoError(t, err)
	assert.NotContains(t, string(shown), "canary")
	assert.Equal(t, report.Outputs{"pin": redact.Mask, "late": "value"}, result.Outputs)
	assert.Equal(t, []string{"once"}, result.Warnings)
	assert.Equal(t, Sensitive("canary"), outputs["pin"])
}

func TestABriefRunWorksOutNoLazyOutput(t *testing.T) {
	result, _, _ := install(t, Runner{OmitLazyOutputs: true}, true, &Plan{Outputs: report.Outputs{"late": Lazy(func() any {
		t.Error("nobody will see this")
		return nil
	})}})
	assert.Empty(t, result.Outputs)
}
