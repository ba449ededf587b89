package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
)

// Command is a program that has not been started yet. It inherits nothing from the developer's
// environment but PATH.
type Command struct {
	env *Env
	cmd *exec.Cmd
}

// Result is what a finished command left behind. ExitCode is -1 if a signal ended it.
type Result struct {
	Stdout   string
	Stderr   string
	ExitCode int
}

// Plugin returns the path of the plugin under test: E2E_PLUGIN, or else a build of the checkout.
func (e *Env) Plugin() string {
	e.t.Helper()
	if path := os.Getenv("E2E_PLUGIN"); path != "" {
		return e.must(filepath.Abs(path))
	}
	return e.must(e.cluster.plugin())
}

// Tool returns the path of one of the tools that hack/tool knows.
func (e *Env) Tool(name string) string {
	e.t.Helper()
	return e.must(e.cluster.once("tool "+name, func() (string, error) { return e.cluster.hack("tool", name) }))
}

// Bootstrap prepares a run of the plugin.
func (e *Env) Bootstrap(args ...string) *Command { return e.Command(e.Plugin(), args...) }

// Kubectl prepares a run of kubectl.
func (e *Env) Kubectl(args ...string) *Command { return e.Command(e.Tool("kubectl"), args...) }

// Helm3 prepares a run of Helm 3.
func (e *Env) Helm3(args ...string) *Command { return e.Command(e.Tool("helm3"), args...) }

// Helm4 prepares a run of Helm 4.
func (e *Env) Helm4(args ...string) *Command { return e.Command(e.Tool("helm4"), args...) }

// Tofu prepares a run of OpenTofu.
func (e *Env) Tofu(args ...string) *Command { return e.Command(e.Tool("tofu"), args...) }

// Apply applies a manifest with kubectl.
func (e *Env) Apply(manifest string) {
	e.t.Helper()
	// Without the marker, an older kubectl takes YAML that starts with a brace for JSON.
	e.Kubectl("apply", "--server-side", "--force-conflicts", "--filename=-").Stdin("---\n" + manifest).OK()
}

// Get returns what a JSONPath template makes of `kubectl get ARGS`.
func (e *Env) Get(jsonPath string, args ...string) string {
	e.t.Helper()
	return e.Kubectl(append([]string{"get", "--output=jsonpath=" + jsonPath}, args...)...).OK().Stdout
}

// Command prepares a run of any program.
func (e *Env) Command(program string, args ...string) *Command {
	cmd := exec.Command(program, args...)
	cmd.Dir = e.Home
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + e.Home, "KUBECONFIG=" + e.Kubeconfig}
	// A plugin that was built with -race would otherwise sleep for a second at every exit.
	cmd.Env = append(cmd.Env, "GORACE=atexit_sleep_ms=0 halt_on_error=1", lessGarbageCollection)
	return &Command{env: e, cmd: cmd}
}

// With adds arguments.
func (c *Command) With(args ...string) *Command {
	c.cmd.Args = append(c.cmd.Args, args...)
	return c
}

// Stdin gives the command its input.
func (c *Command) Stdin(text string) *Command {
	c.cmd.Stdin = strings.NewReader(text)
	return c
}

// Stdout sends the command's stdout to a file, and not to its Result.
func (c *Command) Stdout(file *os.File) *Command {
	c.cmd.Stdout = file
	return c
}

// Env adds or replaces environment variables, each given as NAME=VALUE.
func (c *Command) Env(variables ...string) *Command {
	c.cmd.Env = append(c.cmd.Env, variables...)
	return c
}

// Kubeconfig makes the command use another kubeconfig.
func (c *Command) Kubeconfig(path string) *Command { return c.Env("KUBECONFIG=" + path) }

// Dir sets the working directory.
func (c *Command) Dir(path string) *Command {
	c.cmd.Dir = path
	return c
}

// Run runs the command to its end, whatever its exit code.
func (c *Command) Run() Result {
	c.env.t.Helper()
	return c.Start().Wait()
}

// OK runs the command and requires that it succeeds.
func (c *Command) OK() Result {
	c.env.t.Helper()
	return c.Exits(0)
}

// Fails runs the command and requires exit code 1, with each of the texts on stderr.
func (c *Command) Fails(texts ...string) Result {
	c.env.t.Helper()
	result := c.Exits(1)
	for _, text := range texts {
		require.Contains(c.env.t, result.Stderr, text)
	}
	return result
}

// Exits runs the command and requires an exit code.
func (c *Command) Exits(code int) Result {
	c.env.t.Helper()
	result := c.Run()
	require.Equal(c.env.t, code, result.ExitCode, "exit code of %s", c.cmd)
	return result
}

// lessGarbageCollection saves processor time, which is what the tests run short of.
const lessGarbageCollection = "GOGC=400"
