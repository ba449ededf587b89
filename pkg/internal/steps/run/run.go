// Package run is the step that runs a program on the user's machine.
package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"reflect"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/lease"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Run is the engine.Component for one step's commands.
type Run struct {
	spec spec.Run
	// key names its Lease and its state.
	key lease.Key
	// root is the folder of the bootstrap file.
	root string
	// files holds the digests of the files that the commands name, as they were before any step ran.
	files map[string][]byte
}

// New returns the component whose state is named FILE.STEP and lives in the record's namespace.
// Its settings must have their Dir.
func New(settings spec.Run, root, namespace, name string) *Run {
	return &Run{spec: settings, root: root, key: lease.Key{Namespace: namespace, Name: "run." + name}}
}

// Lock implements engine.Locker.
func (r *Run) Lock() *lease.Key { return &r.key }

// Load implements engine.Component.
func (r *Run) Load(_ context.Context, env *engine.Env) error {
	if len(r.spec.Command) == 0 {
		return errors.New("no command is given")
	}
	if env.IsReviewed {
		r.files = r.digestFiles()
	}
	return errors.Join(r.find("command", r.spec.Command), r.find("unless", r.spec.Unless),
		r.find("destroy", r.spec.Destroy))
}

// Render implements engine.Component.
func (*Run) Render(context.Context, *engine.Env) ([]*object.Object, error) { return nil, nil }

// PlanInstall implements engine.Component.
func (r *Run) PlanInstall(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	stored, err := r.readState(ctx, env)
	if err != nil {
		return nil, err
	}
	done, printed, err := r.isDone(ctx, env)
	if err != nil {
		return nil, err
	}
	next := state{HasDestroy: len(r.spec.Destroy) > 0, Sensitive: r.spec.Sensitive}
	if r.spec.Outputs {
		next.Outputs = stored.Outputs
	}
	if done {
		return r.planNothing(ctx, env, stored, next, printed), nil
	}
	plan := r.planWrite(env, stored)
	switch plan.Elsewhere = []report.Change{changeFor(r.spec.Command, true)}; {
	case !stored.exists():
		plan.State, plan.Action = report.Absent, report.Installed
	case stored.Unfinished:
		plan.State, plan.Action = report.Broken, report.Repaired
	case len(r.spec.Unless) > 0:
		plan.State, plan.Action = report.Drifted, report.Repaired
	default:
		plan.State, plan.Action = report.Outdated, report.Upgraded
	}
	plan.Execute = func(ctx context.Context) (report.Outputs, error) { return r.install(ctx, env, stored, next) }
	return plan, nil
}

func (r *Run) planWrite(env *engine.Env, stored *storedState) *engine.Plan {
	return &engine.Plan{Lock: r.Lock(), StillValid: func(ctx context.Context) (bool, error) {
		now, err := r.readState(ctx, env)
		return err == nil && now.resourceVersion == stored.resourceVersion, err
	}}
}

// isDone runs unless, and returns what that printed.
func (r *Run) isDone(ctx context.Context, env *engine.Env) (done bool, printed []byte, err error) {
	// A preview has placeholders for the outputs that are still to come.
	if len(r.spec.Unless) == 0 || strings.Contains(fmt.Sprint(r.spec.Unless, r.spec.Env), reference.UnknownPrefix) {
		return false, nil, nil
	}
	printed, stderr, err := r.capture(ctx, env, r.spec.Unless)
	if exit, ended := errors.AsType[*exec.ExitError](err); ended && exit.Exited() && !cannotStart(exit.ExitCode()) {
		progress.Verbose(ctx, progress.Decisions, "%s has ended with %v", r.spec.Unless[0], err)
		return false, nil, nil
	} else if err != nil {
		return false, nil, fmt.Errorf("unless: %s: %w%s", r.spec.Unless[0], err, lastLines(stderr))
	}
	return true, printed, nil
}

// cannotStart reports whether an exit code is the one by which a shell or env says that it could not run a program.
func cannotStart(code int) bool { return code == 126 || code == 127 }

// planNothing is for a step whose unless has succeeded. It writes only if the state has to follow the file.
func (r *Run) planNothing(
	ctx context.Context,
	env *engine.Env,
	stored *storedState,
	next state,
	printed []byte,
) *engine.Plan {
	if r.spec.Outputs {
		next.Outputs = refreshed(next.Outputs, printed)
		if next.Outputs == nil {
			progress.Warn(ctx, "it has no outputs, since its command has not printed any; have unless print them too")
		}
	}
	plan, outputs := &engine.Plan{}, next.offer(env.Secrets)
	if !stored.exists() || !reflect.DeepEqual(stored.state, next) {
		plan = r.planWrite(env, stored)
		plan.Execute = func(ctx context.Context) (report.Outputs, error) { return outputs, stored.write(ctx, next) }
	}
	plan.State, plan.Action, plan.Ready, plan.Outputs = report.Current, report.Unchanged, true, outputs
	return plan
}

// refreshed takes from what unless has printed, if that is a JSON object, the outputs that the step has, or all if it
// has none yet.
func refreshed(outputs map[string]any, printed []byte) map[string]any {
	current, _ := parseOutputs(printed)
	if outputs == nil {
		return current
	}
	outputs = maps.Clone(outputs)
	for name := range outputs {
		if value, has := current[name]; has {
			outputs[name] = value
		}
	}
	return outputs
}

func (r *Run) install(ctx context.Context, env *engine.Env, stored *storedState, next state) (report.Outputs, error) {
	// A command that fails or is killed may have left something for destroy to remove.
	next.Unfinished = true
	if err := stored.write(ctx, next); err != nil {
		return nil, err
	}
	outputs, err := r.execute(ctx, env, r.spec.Command, nil, r.spec.Outputs)
	if err != nil {
		return nil, err
	}
	next.Unfinished, next.Outputs = false, outputs
	// The outputs may exist nowhere else, so a timeout that has just passed must not lose them.
	ctx, cancel := env.FreshTimeout()
	defer cancel()
	return next.offer(env.Secrets), stored.write(ctx, next)
}

// PlanRemoval implements engine.Component. The command comes from the file alone, so that whoever can write to the
// cluster cannot choose a program for the user's machine.
func (r *Run) PlanRemoval(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	stored, err := r.readState(ctx, env)
	switch {
	case err != nil:
		return nil, err
	case !stored.exists():
		return engine.Nothing(), nil
	case stored.HasDestroy && len(r.spec.Destroy) == 0:
		return nil, errors.New("it has a destroy command, which the file no longer gives; put the step back with " +
			"absent: true, or let it go with apply --forget")
	}
	plan := r.planWrite(env, stored)
	if plan.State, plan.Action = report.Current, report.Removed; len(r.spec.Destroy) > 0 {
		plan.Elsewhere = []report.Change{changeFor(r.spec.Destroy, true)}
	}
	plan.Execute = func(ctx context.Context) (report.Outputs, error) {
		if len(r.spec.Destroy) > 0 {
			outputs := map[string]any{}
			maps.Copy(outputs, stored.Outputs)
			input, _ := json.Marshal(outputs) // It has been read from JSON.
			if _, err := r.execute(ctx, env, r.spec.Destroy, input, false); err != nil {
				return nil, err
			}
		}
		return nil, stored.delete(ctx)
	}
	return plan, r.find("destroy", r.spec.Destroy)
}

// Status implements engine.Component. It runs nothing.
func (r *Run) Status(ctx context.Context, env *engine.Env) (*engine.Status, error) {
	stored, err := r.readState(ctx, env)
	switch {
	case err != nil:
		return nil, err
	case !stored.exists():
		return &engine.Status{State: report.Absent}, nil
	case stored.Unfinished:
		return &engine.Status{State: report.Broken, Underway: report.Installing, Problems: []report.Problem{
			{Object: "command", Reason: "Unfinished", Message: "it has failed, was interrupted, or is still running"},
		}}, nil
	default:
		return &engine.Status{State: report.Current, Outputs: stored.offer(env.Secrets)}, nil
	}
}

// changeFor describes a command. A preview also shows its arguments.
func changeFor(arguments []string, isPreview bool) report.Change {
	change := report.Change{Object: "command " + arguments[0], Change: report.Executed}
	if isPreview && len(arguments) > 1 {
		change.Diff = "+ " + strings.ReplaceAll(strings.Join(arguments, "\n"), "\n", "\n+   ") + "\n"
	}
	return change
}
