package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/retry"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/bundle"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/plan"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/state"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

const (
	// bundledProviders is the image's mirror of providers.
	bundledProviders = "/terraform-providers"
	planFile         = ".terraform/kubectl-bootstrap.tfplan"
	// interruptDelay gives Terraform time to say that it has been interrupted already.
	interruptDelay = 500 * time.Millisecond
)

// workspace is a writable copy of a configuration, and the program that runs in it.
type workspace struct {
	dir string
	tf  *tfexec.Terraform
	// module is nil if the configuration cannot be read.
	module *module.Module
}

// FindProgram returns the path of OpenTofu, or else of Terraform.
func FindProgram() (string, error) {
	for _, name := range []string{"tofu", "terraform"} {
		if path, err := exec.LookPath(name); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", errors.New("neither tofu nor terraform is on PATH")
}

func newWorkspace(ctx context.Context, configuration *bundle.Bundle, parent string) (*workspace, error) {
	program, err := FindProgram()
	if err != nil {
		return nil, err
	}
	dir, err := configuration.Unpack(parent)
	if err != nil {
		return nil, err
	}
	// With a backend Terraform would ignore the stored state. Other faults it reports best itself.
	loaded, _ := module.Load(dir)
	if loaded != nil {
		if err := bundle.RefuseBackend(loaded); err != nil {
			return nil, err
		}
	}
	tf, err := tfexec.NewTerraform(dir, program)
	if err != nil {
		return nil, err
	}
	if err := refuseOtherState(ctx, tf); err != nil {
		return nil, err
	}
	// Never kill an interrupted Terraform: it saves last. Windows has no interrupt, and refuses this.
	_ = tf.SetWaitDelay(0)
	tf.SetStderr(relay(ctx))
	work := &workspace{dir: dir, tf: tf, module: loaded}
	return work, os.MkdirAll(filepath.Join(dir, filepath.Dir(planFile)), 0o700)
}

func relay(ctx context.Context) io.Writer {
	return lineWriter(func(line string) { progress.Output(ctx, line) })
}

// lineWriter takes a line with each write, which is how terraform-exec writes.
type lineWriter func(line string)

func (w lineWriter) Write(line []byte) (int, error) {
	w(strings.TrimRight(string(line), "\r\n"))
	return len(line), nil
}

func (w *workspace) statePath() string { return filepath.Join(w.dir, state.Key) }

// init prefers the bundled providers. Terraform looks in terraform.d/plugins
// unasked, and downloads only the providers that are not there in any version.
func (w *workspace) init(ctx context.Context) error {
	mirror := filepath.Join(w.dir, "terraform.d", "plugins")
	_, err := os.Stat(bundledProviders)
	linked := err == nil && os.MkdirAll(filepath.Dir(mirror), 0o700) == nil && os.Symlink(bundledProviders, mirror) == nil

	// What init prints on stdout is advice about a folder that is thrown away.
	defer w.tf.SetStdout(relay(ctx))
	progress.Note(ctx, "initializing")
	err = w.tf.Init(ctx)
	if linked && err != nil && ctx.Err() == nil &&
		regexp.MustCompile(
			`no\s+available\s+releases|locked\s+provider|previously-selected|checksums`,
		).MatchString(err.Error()) {
		progress.Note(ctx, "the bundled providers do not fit this configuration, so all are downloaded")
		if err = os.Remove(mirror); err == nil {
			err = w.tf.Init(ctx)
		}
	}
	if err != nil && !regexp.MustCompile(`Failed to|Could not|Error accessing`).MatchString(err.Error()) &&
		ctx.Err() == nil {
		return &FinalError{failure(ctx, "init", err)} // no download failed, so the configuration is at fault
	}
	return failure(ctx, "init", err)
}

func (w *workspace) validate(ctx context.Context) error {
	quiet, err := tfexec.NewTerraform(w.dir, w.tf.ExecPath())
	if err != nil {
		return err
	}
	result, err := quiet.Validate(ctx)
	if err != nil {
		return failure(ctx, "validate", err)
	}
	var faults []string
	for _, d := range result.Diagnostics {
		text := strings.TrimSuffix(d.Summary+": "+strings.Join(strings.Fields(d.Detail), " "), ": ")
		if d.Range != nil {
			text = fmt.Sprintf("%s line %d: %s", d.Range.Filename, d.Range.Start.Line, text)
		}
		if d.Severity == "error" {
			faults = append(faults, text)
		} else {
			progress.Warn(ctx, "%s", text)
		}
	}
	if !result.Valid {
		return &FinalError{errors.New("the configuration is not valid: " + strings.Join(faults, "\n"))}
	}
	return nil
}

func (w *workspace) plan(ctx context.Context, current []byte, destroy bool) (changes bool, err error) {
	if err := os.WriteFile(w.statePath(), current, 0o600); err != nil {
		return false, err
	}
	if changes, err = w.tf.Plan(ctx, tfexec.Out(planFile), tfexec.Destroy(destroy)); err == nil {
		return changes, nil
	}
	if invalid, ok := errors.AsType[*FinalError](w.validate(ctx)); ok {
		return false, invalid
	}
	return false, failure(ctx, "plan", err)
}

// planned reads the plan that has been made.
func (w *workspace) planned(ctx context.Context) ([]report.Change, error) {
	// The JSON holds every secret, so it must not reach the log.
	quiet, err := tfexec.NewTerraform(w.dir, w.tf.ExecPath())
	if err != nil {
		return nil, err
	}
	parsed, err := quiet.ShowPlanFile(ctx, planFile, tfexec.JSONNumber(true))
	if err != nil {
		return nil, failure(ctx, "show", err)
	}
	changes, folder := plan.Changes(parsed), regexp.MustCompile(workspacePrefix+`\d+`)
	for i := range changes {
		// Two plans of the same configuration must read the same.
		changes[i].Diff = folder.ReplaceAllString(changes[i].Diff, workspacePrefix+"*")
	}
	return changes, nil
}

func (w *workspace) apply(ctx context.Context) error {
	// On macOS and Windows a terminal's Ctrl-C reaches Terraform as well, and a
	// second interrupt would make it exit without waiting for its resources.
	var interrupted atomic.Bool
	w.tf.SetStdout(lineWriter(func(line string) {
		interrupted.CompareAndSwap(false, line == "Interrupt received.")
		progress.Output(ctx, line)
	}))
	running, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	defer context.AfterFunc(ctx, func() {
		if retry.Pause(running, interruptDelay) == nil && !interrupted.Load() {
			interrupt()
		}
	})()
	if ctx.Err() != nil {
		return failure(ctx, "apply", ctx.Err())
	}
	return failure(ctx, "apply", w.tf.Apply(running, tfexec.DirOrPlan(planFile)))
}

// wasKilled tells whether Terraform ended without unlocking its state file,
// which it does only after its last write.
func (w *workspace) wasKilled() bool {
	_, err := os.Stat(filepath.Join(w.dir, "."+state.Key+".lock.info"))
	return err == nil
}

// failure sums up Terraform's first error. The whole of it has gone to the log.
func failure(ctx context.Context, verb string, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("terraform %s was stopped: %w", verb, context.Cause(ctx))
	}
	summary, _, _ := strings.Cut(err.Error(), "\n")
	if first := regexp.MustCompile(
		`Error: (.+)(?:\s+with .+)?(?:\s+on (.+? line \d+))?`,
	).FindStringSubmatch(err.Error()); first != nil {
		summary = strings.TrimPrefix(first[2]+": "+first[1], ": ")
	}
	return fmt.Errorf("terraform %s failed: %s", verb, summary)
}
