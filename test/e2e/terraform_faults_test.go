package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// twoResources makes one resource at once, and then one that runs a shell command.
func twoResources(command string) string {
	return `
resource "terraform_data" "first" {}
resource "terraform_data" "second" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" { command = ` + strconv.Quote(command) + ` }
}`
}

// gated is twoResources whose second waits for terraformLab.open.
func gated() string { return twoResources("until [ -e /tmp/gate ]; do sleep 0.1; done") }

const atTheGate = "terraform_data.second (local-exec): Executing"

func (e terraformLab) runningPod() (name string) {
	e.Eventually("one pod runs", func() bool {
		name = e.Get("{.items[*].metadata.name}", "pods", "--field-selector=status.phase=Running")
		return len(strings.Fields(name)) == 1
	})
	return name
}

// shell runs a command in the runner's pod, which may end under it.
func (e terraformLab) shell(command string) {
	e.Kubectl("exec", e.runningPod(), "--", "/bin/sh", "-c", command).Run()
}

func (e terraformLab) open() { e.shell(": >/tmp/gate") }

func (e terraformLab) rescueFile() string {
	files, err := filepath.Glob(filepath.Join(e.Home, "net.unsaved-*.tfstate"))
	require.NoError(e.t, err)
	require.Len(e.t, files, 1)
	info, err := os.Stat(files[0])
	require.NoError(e.t, err)
	assert.Equal(e.t, os.FileMode(0o600), info.Mode().Perm())
	return files[0]
}

func TestTerraformRetryAfterADeletedPodMakesNothingTwice(t *testing.T) {
	t.Parallel()
	e := newTerraformLab(t, gated())
	run := e.inPod("apply").Start()
	run.WaitFor(atTheGate)
	e.Kubectl("delete", "pod", e.runningPod()).OK()
	run.WaitFor("trying again")
	e.open()

	result := run.Wait()
	assert.Zero(t, result.ExitCode)
	assert.Equal(t, 1, strings.Count(result.Stderr, "terraform_data.first: Creating"))
	assert.Contains(t, result.Stdout, "terraform_data.second created")
}

func TestTerraformDetachesAndAdmitsOneRun(t *testing.T) {
	t.Parallel()
	e := newTerraformLab(t, gated())
	run := e.inPod("apply").Start()
	run.WaitFor(atTheGate)
	pod := e.runningPod()
	run.Signal(os.Interrupt)
	assert.Contains(t, run.Wait().Stderr, "the run goes on")

	// Another configuration waits, and is not stored while this one is in use.
	e.WriteFile("other/main.tf", `resource "terraform_data" "other" {}`)
	e.terraform("apply", "net", "other", "--local", "--timeout=2s", "--unlock").Fails("goes first", "timed out")
	assert.NotContains(t, e.Get("{.data}", "configmap/net.tf-config"), "other")
	e.terraform("status", "net", "--detailed-exitcode").Exits(2)

	again := e.inPod("apply").Start()
	again.WaitFor("attaching")
	again.WaitFor(atTheGate)
	second := e.local("apply").Start()
	second.WaitFor("waiting for")
	assert.Equal(t, pod, e.runningPod())
	e.open()

	assert.Contains(t, again.Wait().Stdout, "terraform/net installed")
	assert.Contains(t, second.Wait().Stdout, "terraform/net unchanged")
}

func TestTerraformRefusesAfterAKilledRun(t *testing.T) {
	t.Parallel()
	e := newTerraformLab(t, twoResources("kill -9 $PPID"))
	killed := e.inPod("apply").Fails("may be missing from the state", "--unlock")
	assert.Equal(t, 1, strings.Count(killed.Stderr, "terraform_data.first: Creating"))
	// Without a pod failure policy, as on Kubernetes 1.25, the Job has not ended yet.
	assert.NotContains(t, e.inPod("apply", "--unlock").Fails("may be missing from the state").Stderr, "attaching")

	e.WriteFile("net/main.tf", twoResources("true"))
	e.local("apply").Fails("may be missing from the state")
	e.terraform("destroy", "net", "--yes").Fails("may be missing from the state")
	assert.Contains(t, e.terraform("status", "net").OK().Stderr, "UnsavedState")
	assert.NotContains(t, e.local("apply", "--unlock").OK().Stdout, "kept")
	e.terraform("status", "net", "--detailed-exitcode").OK()
	e.local("plan", "--detailed-exitcode").OK()
	e.Eventually("the kept Job is gone", func() bool { return len(e.left("jobs")) == 0 })
}

func TestTerraformRescuesAStateFromThePodsLog(t *testing.T) {
	t.Parallel()
	e := newTerraformLab(t, gated())
	run := e.inPod("apply").Env("MAX_TIME_SEC=2").Start()
	run.WaitFor(atTheGate)
	e.Kubectl("patch", "secret/net.tf-state", `--patch={"immutable":true}`).OK()
	e.open()

	result := run.Wait()
	assert.Equal(t, 1, result.ExitCode)
	assert.Contains(t, result.Stderr, "state push")
	assert.NotContains(t, result.Stderr, "kubectl-bootstrap/state")
	assert.Len(t, e.left("pods"), 1)

	// Whoever comes next gets the state from the kept pod.
	require.NoError(t, os.Remove(e.rescueFile()))
	e.Kubectl("delete", "secret/net.tf-state").OK()
	e.inPod("apply").Fails("state push")
	e.terraform("state", "push", "net", e.rescueFile()).OK()
	assert.Contains(t, e.local("apply").OK().Stdout, "terraform/net unchanged")
}

func TestTerraformRescuesALocalStateToAFile(t *testing.T) {
	t.Parallel()
	e := newTerraformLab(t, twoResources("true"))
	var saves atomic.Int32
	proxy := e.Proxy(func(x *lab.Exchange) {
		if x.Method == http.MethodPut && strings.HasSuffix(x.Path, "/net.tf-state") {
			saves.Add(1)
			x.Fail(http.StatusServiceUnavailable, "away")
		}
	})
	e.local("apply").Kubeconfig(proxy.Kubeconfig).Env("MAX_TIME_SEC=1").Fails("could not be saved", "state push")
	assert.Greater(t, saves.Load(), int32(1))
	e.local("apply").Fails("--unlock")
	e.terraform("state", "push", "net", e.rescueFile()).OK()
	e.local("plan", "--detailed-exitcode").OK()
}

func TestTerraformSavesAnInterruptedLocalRun(t *testing.T) {
	t.Parallel()
	e := newTerraformLab(t, twoResources("exec sleep 600"))
	run := e.local("apply").Start()
	run.WaitFor(atTheGate)
	run.Signal(os.Interrupt)
	assert.Equal(t, 1, run.Wait().ExitCode)

	e.WriteFile("net/main.tf", twoResources("true"))
	assert.NotContains(t, e.local("apply").OK().Stderr, "terraform_data.first: Creating")
}

func TestTerraformSavesDuringARun(t *testing.T) {
	t.Parallel()
	e := newTerraformLab(t, "")
	// OpenTofu writes its state when a resource finishes 20 s or more into a run.
	e.WriteFile("net/main.tf", twoResources("while [ -d "+e.Home+"/net ]; do sleep 0.1; done")+`
resource "terraform_data" "slow" {
  provisioner "local-exec" { command = "sleep 21" }
}`)
	run := e.local("apply").Env("TMPDIR=" + t.TempDir()).Start()
	run.WaitFor("saved the state")
	run.Signal(os.Kill)
	assert.Regexp(t, `(?s)"first".*"slow"`, e.state())
	e.local("apply").Fails("may be missing from the state")
}

func TestTerraformSavesThroughACrashOfTheAPIServer(t *testing.T) {
	// The resource finishes, and so the save begins, the moment that the API server stops answering.
	e := newTerraformLab(t,
		twoResources(`bash -c 'while : >/dev/tcp/$KUBERNETES_SERVICE_HOST/$KUBERNETES_SERVICE_PORT; do sleep 0.05; done'`))
	run := e.inPod("apply").Start()
	run.WaitFor(atTheGate)
	e.CrashAPIServer()

	result := run.Wait()
	assert.Zero(t, result.ExitCode)
	assert.Contains(t, result.Stderr, "saving the state failed, and is tried again")
	assert.Equal(t, 1, strings.Count(result.Stderr, "terraform_data.first: Creating"))
	e.local("plan", "--detailed-exitcode").OK()
}

// The state's random identifiers rule out comparing objects with an undisturbed run's, so this counts its saves.
func TestFaultsOfTheTerraformLauncher(t *testing.T) {
	t.Parallel()
	prepare := func(t *testing.T) (terraformLab, []string) {
		e := newTerraformLab(t, `resource "terraform_data" "a" {}`)
		return e, []string{"terraform", "apply", "net", "net", "--image", e.RunnerImage()}
	}
	e, args := prepare(t)
	proxy := e.Proxy(nil)
	e.Bootstrap(args...).Kubeconfig(proxy.Kubeconfig).OK()
	serial := regexp.MustCompile(`"serial": ?\d+`)
	want := serial.FindString(e.state())
	require.NotEmpty(t, want)

	for name, disturb := range clientFaults(operation{name: "terraform"}, len(slices.DeleteFunc(proxy.Writes(),
		isRenewal))) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e, args := prepare(t)
			disturb(t, e.Env, args)
			e.Bootstrap(args...).OK()
			assert.Equal(t, want, serial.FindString(e.state()))
			e.terraform("status", "net", "--detailed-exitcode").OK()
			e.Eventually("finished pods are gone", func() bool { return len(e.left("jobs,pods")) == 0 })
		})
	}
}
