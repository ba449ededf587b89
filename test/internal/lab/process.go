package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
)

// patience bounds every wait, so that a test that hangs fails with its output.
const patience = 4 * time.Minute

// Process is a running command. It is killed when the test ends.
type Process struct {
	env            *Env
	cmd            *exec.Cmd
	stdout, stderr transcript
	wrote          chan struct{}
	done           chan struct{}
}

// Start runs the command in the background.
func (c *Command) Start() *Process {
	c.env.t.Helper()
	p := &Process{env: c.env, cmd: c.cmd, wrote: make(chan struct{}, 1), done: make(chan struct{})}
	p.stdout.wrote, p.stderr.wrote = p.wrote, p.wrote
	if c.cmd.Stderr = &p.stderr; c.cmd.Stdout == nil {
		c.cmd.Stdout = &p.stdout
	}
	c.cmd.WaitDelay = time.Second // a killed program's children may keep its pipes open
	require.NoError(c.env.t, c.cmd.Start())
	go func() {
		defer close(p.done)
		_ = c.cmd.Wait() // Result has the exit code
	}()
	c.env.t.Cleanup(func() {
		p.Signal(os.Kill)
		<-p.done
	})
	return p
}

// WaitFor waits until the process has printed a text, on either stream.
func (p *Process) WaitFor(text string) {
	p.env.t.Helper()
	printed := func() bool { return strings.Contains(p.Output(), text) }
	timeout := time.After(patience)
	for !printed() {
		select {
		case <-p.wrote:
		case <-p.done:
			require.True(p.env.t, printed(), "%s ended without printing %q:\n%s", p.cmd, text, p.Output())
		case <-timeout:
			p.env.t.Fatalf("%s never printed %q:\n%s", p.cmd, text, p.Output())
		}
	}
}

// Output returns what the process has printed so far: stdout, then stderr.
func (p *Process) Output() string { return p.stdout.String() + p.stderr.String() }

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Signal signals the process, unless it has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Wait waits for the process to end, and logs what it printed.
func (p *Process) Wait() Result {
	p.env.t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		p.env.t.Fatalf("%s never ended:\n%s", p.cmd, p.Output())
	}
	result := Result{Stdout: p.stdout.String(), Stderr: p.stderr.String(), ExitCode: p.cmd.ProcessState.ExitCode()}
	p.env.t.Logf("$ %s %s (exit code %d)\n%.4000s%.4000s", filepath.Base(p.cmd.Path),
		strings.Join(p.cmd.Args[1:], " "), result.ExitCode, result.Stdout, result.Stderr)
	return result
}

// transcript is one stream of a process, which can be read while it is written.
type transcript struct {
	mu    sync.Mutex
	text  strings.Builder
	wrote chan<- struct{}
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	select {
	case t.wrote <- struct{}{}:
	default:
	}
	return t.text.Write(data)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
