package fast

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

const failingStep = "{name: fails, dependsOn: [one, two], run: {command: ['false']}}"

// state returns what is in the test's namespace, but for the plugin's and Helm's own records.
func (f file) state() map[string]string {
	var list struct{ Items []json.RawMessage }
	require.NoError(f.t, json.Unmarshal(
		[]byte(f.Kubectl("get", "-ojson", "configmaps,secrets,services,deployments").OK().Stdout), &list))
	state := map[string]string{}
	for _, item := range list.Items {
		obj := parse(f.t, string(item))
		if name := obj.GetName(); !strings.HasPrefix(name, "kubectl-bootstrap.") && !strings.HasPrefix(name, "sh.helm.") {
			state[obj.GetKind()+"/"+name] = contentOf(f.t, obj)
		}
	}
	return state
}

// generateSteps returns the steps one and two, which share some objects among them at random.
func (f file) generateSteps(random *rand.Rand, kinds [2]string) []string {
	field := func(text string) string { return []string{"", fmt.Sprintf(text, 1+random.IntN(3))}[random.IntN(2)] }
	objects := [2][]string{{configMap("of-one", field("v: '%d'"))}, {configMap("of-two", field("v: '%d'"))}}
	for _, obj := range []string{
		configMap("a", join(field("x: '%d'"), field("z: '%d'"))), configMap("b", field("x: '%d'")),
		"{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: { " + field("password: marker-%d") + " }}",
		service(join("ports: [{port: 80, "+field("targetPort: %d")+"}]", field("selector: {app: a%d}"))),
		deployment(field("args: [a%d]"), field("priorityClassName: c%d"), field("minReadySeconds: %d")),
	} {
		if to := random.IntN(3); to < 2 {
			objects[to] = append(objects[to], obj)
		}
	}
	return []string{f.stepOf(kinds[0], "one", "", objects[0]...), f.stepOf(kinds[1], "two", "", objects[1]...)}
}

// An undone run must leave what it has found, and one that is killed at any write must let either file converge.
func TestAnAtomicApplyThatFailsLeavesWhatItFound(t *testing.T) {
	t.Parallel()
	for i, kinds := range [][2]string{{"release", "release"}, {"release", "manifests"}, {"manifests", "manifests"}} {
		t.Run(kinds[0]+" and "+kinds[1], func(t *testing.T) {
			f := newFile(t)
			random := rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, os.Getenv("PROPERTY_SEED"), i))))
			write := func(seed uint64, more ...string) {
				f.writeSteps(append(f.generateSteps(rand.New(rand.NewPCG(seed, 0)), kinds), more...)...)
			}
			rounds := 3
			if os.Getenv("FAULT_SUITE") == "full" {
				rounds = 30
			}
			var old uint64
			for round := range rounds {
				next, found := random.Uint64(), f.state()
				write(next, failingStep)
				proxy := f.Proxy(nil)
				result := f.apply("--atomic", "-ojson").Kubeconfig(proxy.Kubeconfig).Fails("undoing this run")
				assert.NotContains(t, result.Stdout+result.Stderr, "marker")
				require.Equal(t, found, f.state())
				if round > 0 {
					write(old)
					f.plan("--detailed-exitcode").OK()
				}

				write(next, failingStep)
				// The undo is about the second half of the writes.
				half := len(slices.DeleteFunc(proxy.Writes(), isLeaseRequest)) / 2
				f.cutOff(f.apply("--atomic"), half+1+random.IntN(half), kill)
				f.expireLeases()
				if round == 0 || random.IntN(2) == 0 {
					old = next
				}
				write(old)
				f.apply().OK()
				f.plan("--detailed-exitcode").OK()
				if round > 0 && old != next {
					require.Equal(t, found, f.state())
				}
			}
		})
	}
}

func TestAnUndoNamesWhatStays(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		group, created := f.Namespace+".example.com", f.Namespace+"-new"
		f.Apply(configMap("theirs", "a: theirs"))
		f.applySteps(f.stepOf(kind, "one", "", configMap("a", "v: old")))
		f.writeSteps(
			adopting(f.stepOf(kind, "one", "", configMap("a", "v: new"), configMap("theirs", "a: ours, b: ours"),
				claim("data", ""), configMap("kept, annotations: {helm.sh/resource-policy: keep}", ""),
				thingCRD(group, anySchema, ""))),
			"{name: two, wait: false, release: {chart: ./chart, createNamespace: true, namespace: "+created+"}}",
			"{name: command, run: {command: ['true']}}", "{name: later, dependsOn: [fails], run: {command: ['true']}}",
			"{name: fails, dependsOn: [one, two, command], run: {command: ['false']}}")
		f.write(configMap("b", ""))
		f.save("--allow-data-loss")
		// No controller empties a namespace here, so the run would wait for it to go.
		run := f.applySaved("--atomic", "--wait=false").Start()
		run.WaitFor("namespace/" + created + " deleted")
		f.finishDeleting(created)
		result := run.Wait()
		require.Equal(t, 1, result.ExitCode)
		assert.Regexp(t, `undone +one, two\n`, result.Stderr)
		_, left, _ := strings.Cut(result.Stderr, "Not undone:")
		for _, name := range []string{"persistentvolumeclaim/data", "configmap/kept", "things." + group, "run/command"} {
			assert.Contains(t, left, name)
		}
		assert.Equal(t, `{"v":"old"} {"a":"theirs"}`, f.Get("{.items[*].data}", "configmap/a", "configmap/theirs"))
		assert.Empty(t, f.Get("{.items[*].metadata.deletionTimestamp}", "pvc/data", "configmap/kept", "crd/things."+group))
		assert.NotContains(t, f.Get("{.data}", "configmap/kubectl-bootstrap.file."+f.Namespace), created+"/two")
	})
}

// finishDeleting plays the namespace controller.
func (f file) finishDeleting(name string) {
	namespaces := f.Client.CoreV1().Namespaces()
	namespace, err := namespaces.Get(f.t.Context(), name, metav1.GetOptions{})
	require.NoError(f.t, err)
	namespace.Spec.Finalizers = nil
	_, err = namespaces.Finalize(f.t.Context(), namespace, metav1.UpdateOptions{})
	require.NoError(f.t, err)
}

func TestAnUndoLeavesWhatOthersHaveChanged(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		selecting := func(app string) string {
			return strings.ReplaceAll(deployment("", "", ""), "app: web", "app: "+app)
		}
		f.applySteps(f.stepOf(kind, "one", "", configMap("a", "v: old"), selecting("old")))
		f.writeSteps(f.stepOf(kind, "one", "recreate: [deployment/web]", configMap("a", "v: new"), selecting("new")),
			"{name: two, dependsOn: [one], run: {command: ['"+f.Tool("kubectl")+"', annotate, configmap/a, by=others]}}",
			failingStep)
		f.apply("--atomic").Fails("undone")
		assert.Equal(t, "old others", f.Get("{.data.v} {.metadata.annotations.by}", "configmap/a"))
		assert.Equal(t, "old", f.Get("{.spec.selector.matchLabels.app}", "deployment/web"))
	})
}

func TestAnUndoBringsBackWhatNoInputHas(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		variable := func(value string) string { return "env: [{name: OURS, value: " + value + "}]" }
		f.applySteps(f.stepOf(kind, "one", "", "{apiVersion: v1, kind: Secret, metadata: {name: filled}}",
			deployment(variable("old"), "", "")))
		f.Kubectl("patch", "secret/filled", "--field-manager=controller", `--patch={"data": {"key": "dmFsdWU="}}`).OK()
		f.Kubectl("scale", "deployment/web", "--replicas=0").OK()
		f.writeSteps(f.stepOf(kind, "one", "", deployment(variable("new"), "", "replicas: 2")),
			"{name: two, dependsOn: [one], run: {command: ['"+f.Tool("kubectl")+"', set, env, deployment/web, THEIRS=x]}}",
			failingStep)

		f.apply("--atomic").Fails("undone")

		assert.Equal(t, "dmFsdWU=", f.Get("{.data.key}", "secret/filled"))
		assert.Equal(t, "0 old x", f.Get("{.spec.replicas} {..env[*].value}", "deployment/web"))
	})
}

func TestAnUndoDoesNotScaleClaimsAway(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		with := func(spec string) string {
			return f.stepOf(kind, "one", "",
				statefulSet("1Mi", spec+", persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}"))
		}
		f.applySteps(with("replicas: 1, minReadySeconds: 1"))
		f.writeSteps(with("replicas: 2, minReadySeconds: 2"), inline("two", "", ""), failingStep)

		f.apply("--atomic").Fails("statefulset.apps/db: it keeps its 2 replicas")

		assert.Equal(t, "2 1", f.Get("{.spec.replicas} {.spec.minReadySeconds}", "statefulset/db"))
	})
}

func TestAnUndoGoesOnPastAnObjectThatCannotBePutBack(t *testing.T) {
	f := newFile(t)
	f.applySteps(f.stepOf("manifests", "one", "", configMap("a", "v: old"), deployment("", "", "minReadySeconds: 1")))
	f.writeSteps(
		f.stepOf("manifests", "one", "", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, immutable: true}",
			configMap("added", ""), deployment("", "", "minReadySeconds: 2")),
		inline("two", "", ""),
		failingStep,
	)

	f.apply("--atomic").Fails("writing configmap/a", "configmap/added: what could not be put back may need it")

	assert.Equal(t, "1", f.Get("{.spec.minReadySeconds}", "deployment/web"))
}

func TestAnUndoRestoresTheObjectsOfAFailedInstall(t *testing.T) {
	f := newFile(t)
	f.writeSteps(
		f.stepOf("release", "one", "", configMap("a", "v: old"), configMap("goes", ""), service("ports: [{port: 80}]")),
	)
	proxy := f.Proxy(func(x *lab.Exchange) {
		if x.IsWrite() && strings.HasSuffix(x.Path, "/services") {
			x.Fail(http.StatusForbidden, "not today")
		}
	})
	f.apply().Kubeconfig(proxy.Kubeconfig).Fails("not today")
	found := f.state()
	require.Len(t, found, 2)
	f.writeSteps(f.stepOf("release", "one", "", configMap("a", "v: new, w: new")), inline("two", "", ""), failingStep)

	f.apply("--atomic").Fails("undone")

	assert.Equal(t, found, f.state())
}
