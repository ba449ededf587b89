package fast

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// fleet is one file for the environments a and b in the first wave, and c in the second. a is on an API server of its
// own, and the others share one. Each has a proxy, which may stand in the way.
type fleet struct {
	file

	envs    map[string]*lab.Env
	proxies map[string]*lab.Proxy
	// hook, if it holds one, sees each request with the name of its environment.
	hook *atomic.Pointer[func(string, *lab.Exchange)]
}

func newFleet(t *testing.T) fleet {
	f := fleet{file: newFile(t), proxies: map[string]*lab.Proxy{}, hook: new(atomic.Pointer[func(string, *lab.Exchange)])}
	f.envs = map[string]*lab.Env{"a": secondCluster.Env(t), "b": cluster.Env(t), "c": cluster.Env(t)}
	config := clientcmdapi.NewConfig()
	for name, env := range f.envs {
		f.proxies[name] = env.Proxy(func(x *lab.Exchange) {
			if hook := f.hook.Load(); hook != nil {
				(*hook)(name, x)
			}
		})
		own, err := clientcmd.LoadFromFile(f.proxies[name].Kubeconfig)
		require.NoError(t, err)
		config.Clusters[name], config.Contexts["on-"+name] = own.Clusters[lab.Context], &clientcmdapi.Context{Cluster: name}
	}
	require.NoError(t, clientcmd.WriteToFile(*config, filepath.Join(f.Home, "fleet")))
	f.write(configMap("app", "v: '{{ .Values.v }}'"))
	return f
}

// writeFile takes further fields by environment, and further steps.
func (f fleet) writeFile(fields map[string]string, steps ...string) {
	var environments []string
	for name, wave := range map[string]int{"a": 1, "b": 1, "c": 2} {
		environments = append(environments, fmt.Sprintf("%s: {%s}", name,
			join(fmt.Sprintf("context: on-%s, wave: %d, labels: {ns: %s}", name, wave, f.envs[name].Namespace), fields[name])))
	}
	f.WriteFile("bootstrap.yaml", fmt.Sprintf(`{apiVersion: bootstrap/v1, kind: Bootstrap, name: fleet,
  namespace: '${environment.labels.ns}', recordNamespace: '${environment.labels.ns}',
  vars: {v: {default: one}, chart: {default: ./chart}}, environments: {%s}, steps: [%s]}`, join(environments...),
		join(append(steps, "{name: app, release: {chart: '${var.chart}', values: {v: '${var.v}'}}}")...)))
}

func (f fleet) command(args ...string) *lab.Command {
	return f.Bootstrap(args...).Kubeconfig(filepath.Join(f.Home, "fleet"))
}

// results runs a command on all environments, and returns such as "a=succeeded b=failed c=skipped".
func (f fleet) results(exitCode int, args ...string) string {
	f.t.Helper()
	return strings.TrimSpace(f.command(args...).
		With("--all-environments", "-ojsonpath={range .environments[*]}{.name}={.result} {end}").Exits(exitCode).Stdout)
}

func (f fleet) writes() (count int) {
	for _, proxy := range f.proxies {
		count += len(proxy.Writes())
	}
	return count
}

func TestManyEnvironmentsGoWaveByWave(t *testing.T) {
	f := newFleet(t)
	served := f.serve("served")
	f.WriteFile("served/objects.yaml", configMap("fetched", ""))
	f.writeFile(nil, "{name: objects, manifests: {paths: ['"+served.URL+"/objects.yaml']}}")
	plan := f.command("plan", "-e", "c,a", "-e", "b", "--detailed-exitcode").Exits(2).Stdout
	assert.Regexp(t, `(?s)^\[a\] Plan .*\n\[b\] Plan .*\n\[c\] Plan .*\nc +on-c +2 +succeeded +2 to install\n$`, plan)
	assert.EqualValues(t, 1, served.requests.Load())
	assert.Regexp(t, "(?s)\\| `a` \\| 1 .*### Plan for `fleet` in the environment `c`",
		f.command("plan", "--all-environments", "-omarkdown").OK().Stdout)
	assert.Zero(t, f.writes())

	f.hook.Store(new(func(name string, x *lab.Exchange) {
		if name == "a" && x.IsWrite() && strings.Contains(x.Path, "/secrets") {
			x.Fail(http.StatusForbidden, "not today")
		}
	}))
	assert.Equal(t, "a=failed b=succeeded c=skipped", f.results(1, "apply"))
	assert.Empty(t, f.proxies["c"].Writes())

	f.hook.Store(nil)
	before := len(f.proxies["b"].Writes())
	rerun := f.command("apply", "--all-environments", "--var-file=-").Stdin("v: one").OK()
	assert.Len(t, f.proxies["b"].Writes(), before)
	lines, _, _ := strings.Cut(rerun.Stdout, "\nENVIRONMENT")
	for line := range strings.Lines(lines + rerun.Stderr) {
		assert.Regexp(t, `^\[[abc]\]`, line)
	}
	for _, env := range f.envs {
		assert.Equal(t, "one", env.Get("{.data.v}", "configmap/app"))
	}
	assert.Equal(t, "a/on-a a/on-a b/on-b b/on-b ", f.command("status", "-e", "a,b", "--detailed-exitcode",
		"-ojsonpath={range .steps[*]}{.environment}/{.context} {end}").OK().Stdout)
	f.envs["c"].Kubectl("delete", "configmap/app").OK()
	assert.Regexp(t, `c +on-c +2 +succeeded +1 drifted, 1 ready`,
		f.command("status", "--all-environments", "--detailed-exitcode").Exits(2).Stdout)
}

func TestNoEnvironmentIsWrittenBeforeAllAreChecked(t *testing.T) {
	f := newFleet(t)
	for want, fields := range map[string]string{
		"this is the wrong cluster": "requireCluster: {uid: other}",
		"missing: no such file":     "vars: {chart: ./missing}",
		`no variable "w"`:           "vars: {w: x}",
	} {
		f.writeFile(map[string]string{"c": fields})
		f.command("apply", "--all-environments").Fails(want)
	}
	f.writeFile(nil)
	text := f.read("bootstrap.yaml")
	for want, edit := range map[string][2]string{
		"same cluster as the environment b": {f.envs["c"].Namespace, f.envs["b"].Namespace},
		`context "on-x" does not exist`:     {"on-c", "on-x"},
		"all or none must":                  {"context: on-c,", ""},
	} {
		f.WriteFile("bootstrap.yaml", strings.Replace(text, edit[0], edit[1], 1))
		f.command("apply", "--all-environments").Fails(want)
	}
	f.command("destroy", "-e", "a,b").Fails("takes one environment")
	f.command("plan", "-e", "a,b", "--out=saved.json").Fails("a saved plan is for one environment")
	assert.Zero(t, f.writes())

	// A question about the last wave comes before the first write too.
	f.writeFile(nil, inline("old", "", "a: b"))
	f.command("apply", "-e", "c").OK()
	f.writeFile(nil)
	before := f.writes()
	f.command("apply", "--all-environments", "--prune").Fails(`context "on-c"`, "pass --yes")
	assert.Equal(t, before, f.writes())
}

func TestAnUnreachableClusterFailsOnlyItsWave(t *testing.T) {
	f := newFleet(t)
	f.writeFile(nil)
	f.hook.Store(new(func(name string, x *lab.Exchange) {
		if name == "a" {
			x.Fail(http.StatusUnauthorized, "the token has expired")
		}
	}))
	assert.Equal(t, "a=unreachable b=succeeded c=succeeded", f.results(1, "plan"))
	assert.Equal(t, "a=unreachable b=succeeded c=skipped", f.results(1, "apply", "--max-parallel=1"))
}

func TestASoakStopsAWaveThatHasBroken(t *testing.T) {
	f := newFleet(t)
	f.writeFile(nil, "{name: always, run: {command: ['true']}}", "{name: idle, enabled: false, run: {command: ['false']}}",
		"{name: last, dependsOn: [app], run: {command: [./break.sh, '${environment.name}']}}")
	script := f.WriteFile("break.sh", "#!/bin/sh\n[ $1 != b ] || "+f.Tool("kubectl")+" delete configmap/app")
	require.NoError(t, os.Chmod(script, 0o700))
	assert.Equal(t, "a=succeeded b=unhealthy c=skipped", f.results(1, "apply", "--soak=1ms"))
	f.WriteFile("break.sh", "#!/bin/sh")
	assert.Equal(t, "a=succeeded b=succeeded c=succeeded", f.results(0, "apply", "--soak=1ms"))
}

func TestMaxParallelBoundsAWave(t *testing.T) {
	f := newFleet(t)
	f.writeFile(nil)
	var mutex sync.Mutex
	var order []string
	f.hook.Store(new(func(name string, x *lab.Exchange) {
		mutex.Lock()
		defer mutex.Unlock()
		if x.IsWrite() {
			order = append(order, name)
		}
	}))
	f.command("apply", "--all-environments", "--max-parallel=1").OK()
	mutex.Lock()
	defer mutex.Unlock()
	assert.Equal(t, []string{"a", "b", "c"}, slices.Compact(order))
}

func TestManyEnvironmentsPrintNoSecret(t *testing.T) {
	f := newFleet(t)
	f.writeFile(map[string]string{"a": "vars: {v: marker-of-a}", "b": "vars: {v: marker-of-b}"},
		"{name: fails, dependsOn: [app], run: {command: [sh, -c, 'echo $0 >&2; false', '${var.v}']}}")
	f.WriteFile(
		"bootstrap.yaml",
		strings.Replace(f.read("bootstrap.yaml"), "v: {default", "v: {sensitive: true, default", 1),
	)
	for _, args := range [][]string{
		{"plan"}, {"plan", "-omarkdown"}, {"apply"}, {"apply", "-ojson"}, {"status", "-oyaml"},
	} {
		result := f.command(args...).With("-e", "a,b").Run()
		assert.Contains(t, result.Stdout, "on-b", args)
		assert.NotContains(t, result.Stdout+result.Stderr, "marker-of", args)
	}
}

func TestASoakStopsAWaveWhosePodHasCrashed(t *testing.T) {
	f := newFleet(t)
	f.writeFile(nil, "{name: web, noWait: [deployment/web], manifests: {objects: ["+deployment("", "", "")+"]}}")
	var lists atomic.Int32
	f.hook.Store(new(func(name string, x *lab.Exchange) {
		// The second list is the one after the soak.
		if name == "b" && strings.HasSuffix(x.Path, "/pods") && lists.Add(1) == 2 {
			f.envs["b"].Apply("{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {app: web}}, " +
				"spec: {containers: [{name: main, image: app}]}}")
			f.envs["b"].Kubectl("patch", "pod/web", "--subresource=status",
				`--patch={"status": {"containerStatuses": [{"name": "main", "restartCount": 1}]}}`).OK()
		}
	}))
	f.command("apply", "--all-environments", "--soak=1ms").Fails("these pods have been restarted: ", "/web")
	assert.Empty(t, f.proxies["c"].Writes())
}
