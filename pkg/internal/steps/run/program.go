package run

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// stopDelay is how long a program has to end after it is asked to, and its children to close their output.
const stopDelay = 10 * time.Second

// find checks that a program exists, so that a misspelt one is an error before any write.
func (r *Run) find(field string, arguments []string) error {
	if len(arguments) == 0 || strings.Contains(arguments[0]+r.spec.Dir, reference.UnknownPrefix) {
		return nil
	}
	if _, err := os.Stat(r.spec.Dir); err != nil {
		return fmt.Errorf("dir: %w", err)
	}
	program := arguments[0]
	if filepath.Base(program) != program {
		program, _ = filepath.Abs(settings.Anchored(r.spec.Dir, program))
	}
	if _, err := exec.LookPath(program); err != nil {
		return fmt.Errorf("%s: cannot run %s: %w", field, arguments[0], errors.Unwrap(err))
	}
	return nil
}

// withCommand calls start with a command that has the step's folder and environment.
func (r *Run) withCommand(ctx context.Context, env *engine.Env, arguments []string, start func(*exec.Cmd) error) error {
	folder, err := os.MkdirTemp("", "kubectl-bootstrap-run")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	kubeconfig := filepath.Join(folder, "kubeconfig")
	if err := writeKubeconfig(kubeconfig, env.Cluster, r.spec.Namespace); err != nil {
		return fmt.Errorf("writing a kubeconfig for the command: %w", err)
	}
	command := exec.CommandContext(ctx, arguments[0], arguments[1:]...)
	command.Dir = r.spec.Dir
	// These would take Helm to another cluster or namespace than the kubeconfig's.
	command.Env = slices.DeleteFunc(command.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "HELM_KUBE") || strings.HasPrefix(variable, "HELM_NAMESPACE=")
	})
	for name, value := range r.spec.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	command.Env, command.WaitDelay = append(command.Env, "KUBECONFIG="+kubeconfig), stopDelay
	stopWithChildren(command)
	progress.Waiting(ctx, "%s", arguments[0])
	// A program may succeed and leave a child running, such as a port-forward.
	if err := start(command); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

func (r *Run) capture(ctx context.Context, env *engine.Env, arguments []string) (stdout, stderr []byte, err error) {
	err = r.withCommand(ctx, env, arguments, func(command *exec.Cmd) (err error) {
		stdout, stderr, err = textfile.Output(command)
		return err
	})
	return stdout, stderr, err
}

// execute runs a program that may change something, and shows what it prints, but for its outputs.
func (r *Run) execute(
	ctx context.Context,
	env *engine.Env,
	arguments []string,
	input []byte,
	hasOutputs bool,
) (outputs map[string]any, err error) {
	// What a program logs may hold the secrets that it is about to put out, so it waits until they are known.
	log := &logWriter{ctx: ctx, held: hasOutputs && r.spec.Sensitive}
	stdout := &outputsWriter{}
	err = r.withCommand(ctx, env, arguments, func(command *exec.Cmd) error {
		if command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(input), log, log; hasOutputs {
			command.Stdout = stdout
		}
		return command.Run()
	})
	if hasOutputs {
		var parseErr error
		outputs, parseErr = parseOutputs(stdout.text)
		state{Outputs: outputs, Sensitive: r.spec.Sensitive}.offer(env.Secrets)
		if err = cmp.Or(err, parseErr); parseErr != nil && log.held {
			return nil, fmt.Errorf("%s: %w; its log is not shown, since it may hold the sensitive outputs", arguments[0], err)
		}
	}
	if last := log.close(); err != nil {
		return nil, fmt.Errorf("%s: %w%s", arguments[0], err, lastLines([]byte(env.Secrets.String(last))))
	}
	progress.Changed(ctx, changeFor(arguments, false))
	return outputs, nil
}

// lastLines returns the end of a program's log, as an end for an error.
func lastLines(log []byte) string {
	const most = 5
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return strings.TrimRight("\n"+strings.Join(lines[max(0, len(lines)-most):], "\n"), "\n")
}

// outputsWriter keeps just enough to tell that there was too much. The program goes on, since it may be half done.
type outputsWriter struct{ text []byte }

func (w *outputsWriter) Write(data []byte) (int, error) {
	w.text = append(w.text, data[:min(len(data), maxOutputsSize+1-len(w.text))]...)
	return len(data), nil
}

// logWriter shows whole lines, since a part of a secret would not be masked.
type logWriter struct {
	ctx context.Context
	// held says that the lines are shown only at the end, and then only the recent ones.
	held    bool
	line    []byte
	tooLong bool
	recent  []string
}

func (w *logWriter) Write(data []byte) (int, error) {
	const maxLine = 64 << 10
	for part := range bytes.Lines(data) {
		if w.tooLong = w.tooLong || len(w.line)+len(part) > maxLine; !w.tooLong {
			w.line = append(w.line, part...)
		}
		if bytes.HasSuffix(part, []byte("\n")) {
			w.endLine()
		}
	}
	return len(data), nil
}

func (w *logWriter) endLine() {
	const most = 200
	line := strings.TrimRight(string(w.line), "\r\n")
	if w.tooLong {
		line = "(a line that is too long to show)"
	}
	w.line, w.tooLong, w.recent = nil, false, append(w.recent[max(0, len(w.recent)-most):], line)
	if !w.held {
		progress.Note(w.ctx, "%s", line)
	}
}

// close shows what is left, and returns the recent lines.
func (w *logWriter) close() string {
	if len(w.line) > 0 || w.tooLong {
		w.endLine()
	}
	if w.held {
		for _, line := range w.recent {
			progress.Note(w.ctx, "%s", line)
		}
	}
	return strings.Join(w.recent, "\n")
}
