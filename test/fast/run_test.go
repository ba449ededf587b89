package fast

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

func TestTheLifeOfARunStep(t *testing.T) {
	f := newFile(t)
	f.WriteFile("make.sh",
		`kubectl create configmap made >&2; echo "the key is Canary-$N" >&2; echo "{\"key\": \"Canary-$N\"}"`)
	f.WriteFile("undo.sh", `kubectl delete configmap made && cat >given.json`)
	run := func(fields string) string {
		return "{" + join("name: setup", fields, `run: {command: [sh, make.sh], unless: [kubectl, get, cm/made],
  destroy: [sh, undo.sh], env: {N: 1}, outputs: true, sensitive: true}`) + "}"
	}
	path, app := f.PathWith("kubectl"), inline("app", "", "a: '${step.setup.key}'")
	f.writeSteps(run(""), app)
	assert.Contains(t, f.plan().Env(path).OK().Stdout, "command sh will run")
	assert.False(t, f.exists("cm/made"))

	// The command must get the cluster of the flag, and not that of the variable.
	first := f.apply("-ojson", "--kubeconfig="+f.Kubeconfig).Kubeconfig("none").Env(path).OK()
	assert.Contains(t, first.Stderr, "setup: the key is (sensitive value)")
	assert.NotContains(t, first.Stdout+first.Stderr, "Canary")
	assert.Equal(t, "Canary-1", f.Get("{.data.a}", "cm/app"))

	proxy := f.Proxy(nil)
	assert.Equal(t, "setup=unchanged app=unchanged", f.actions(f.apply("-ojson").Env(path).Kubeconfig(proxy.Kubeconfig)))
	assert.Empty(t, proxy.Writes())

	f.writeSteps(inline("other", "", ""))
	f.prune().Env(path).Fails("it has a destroy command, which the file no longer gives")
	assert.False(t, f.exists("cm/other"))
	f.writeSteps(run("when: false"))
	f.prune().Env(path).OK()
	assert.False(t, f.exists("cm/made"))
	given, err := os.ReadFile(filepath.Join(f.Home, "given.json"))
	require.NoError(t, err)
	assert.JSONEq(t, `{"key": "Canary-1"}`, string(given))
	assert.Empty(t, f.Get("{.items[*].metadata.name}", "secrets,configmaps"))
}

func TestARunStepThatFails(t *testing.T) {
	f := newFile(t)
	f.writeSteps(inline("first", "", ""), "{name: a, dependsOn: [first], run: {command: [./misspelt.sh]}}")
	f.assertRefused("cannot run ./misspelt.sh")

	f.writeSteps(`{name: a, installOnly: true, run: {command: [sh, -c, "echo no luck; test -e works"]}}`,
		`{name: b, run: {command: [touch, ran], unless: [sh, -c, no-such-program]}}`,
		`{name: c, run: {command: [sh, -c, "echo Canary | tee /dev/stderr"], outputs: true, sensitive: true}}`)
	failed := f.apply().Fails("sh: exit status 1", "no luck", "unless: sh: exit status 127", "one JSON object")
	assert.NotContains(t, failed.Stderr, "Canary")
	assert.NoFileExists(t, filepath.Join(f.Home, "ran"))

	f.WriteFile("works", "")
	assert.Equal(t, report.Repaired, f.converge("--only=a").Action)
	assert.Equal(t, report.Unchanged, f.converge("--only=a").Action)
}

func TestARunStepOutlastsARenameAndItsItem(t *testing.T) {
	f := newFile(t)
	each := `{name: t, forEach: [%s], run: {command: [touch, "${each.key}"], destroy: [rm, "${each.key}"]}}`
	f.applySteps(fmt.Sprintf(each, "red, blue"), "{name: old, installOnly: true, run: {command: [mkdir, once]}}")
	f.writeSteps(fmt.Sprintf(each, "red"), "{name: new, installOnly: true, run: {name: old, command: [mkdir, once]}}")
	assert.Equal(t, "t-red=upgraded new=unchanged t-blue=removed", f.actions(f.prune("-ojson")))
	assert.FileExists(t, filepath.Join(f.Home, "red"))
	assert.NoFileExists(t, filepath.Join(f.Home, "blue"))

	f.writeWithHead("vars: {unset: {}}", `{name: gone, absent: true, run: {destroy: [rm, "${var.unset}"]}}`)
	assert.Contains(t, f.apply().OK().Stdout, "run/gone unchanged: not installed")
}

func TestAnInterruptReachesTheChildrenOfACommand(t *testing.T) {
	f := newFile(t)
	f.WriteFile("child.sh", `trap 'echo the child has ended; exit' TERM; echo started; tail -f /dev/null & wait`)
	f.writeSteps(`{name: a, run: {command: [sh, -c, "sh child.sh; true"]}}`)
	running := f.apply().Start()
	running.WaitFor("a: started")
	running.Signal(os.Interrupt)
	assert.Contains(t, running.Wait().Stderr, "the child has ended")
	assert.Contains(t, f.status("--detailed-exitcode").Exits(2).Stderr, "Unfinished")
}

// The objects were captured from a cluster, and are never captured again: a new format gets a file of its own.
func TestARunStepsStateOfFormat1OpensWhole(t *testing.T) {
	f := newFile(t)
	dir := f.Path("test/fast/testdata/run-format1")
	f.Kubectl("create", "-f", filepath.Join(dir, "stored.yaml")).OK()
	proxy := f.Proxy(nil)
	rerun := f.reportOf(f.Bootstrap("apply", "-f", dir, "-eprod", "-ojson").Kubeconfig(proxy.Kubeconfig).OK())
	assert.Equal(t, report.Outputs{"key": "(sensitive value)"}, rerun.Outputs)
	assert.Empty(t, proxy.Writes())
	f.Bootstrap("destroy", "-f", dir, "-edev", "--yes").Fails("in the environment prod")
	assert.Contains(t, f.Bootstrap("destroy", "-f", dir, "-eprod", "--yes").OK().Stderr, `{"key":"(sensitive value)"}`)
	assert.Empty(t, f.Get("{.items[*].metadata.name}", "-nrun-format-1", "secrets,configmaps"))
}
