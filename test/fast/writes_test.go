package fast

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

func TestChangesLand(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		things := s.installCRD(thingSchema, "")
		thing := func(fields string) string {
			return "{apiVersion: " + things + "/v1, kind: Thing, metadata: {name: one}, " + fields + " }"
		}
		secret := func(data string) string {
			return "{apiVersion: v1, kind: Secret, metadata: {name: one}, stringData: {" + data + "}}"
		}
		const tcp, udp = "{name: t, port: 53}", "{name: u, port: 53, protocol: UDP}"
		s.write(
			deployment("env: [{name: LEVEL, value: info}], livenessProbe: {httpGet: {port: 80}}", "serviceAccountName: own", ""),
			service("ports: ["+tcp+"]"), secret("keep: first, old: second"), thing("spec: {budget: {min: 1}, values: {a: 1}}"),
		).converge()

		s.write(
			deployment("env: [{name: LEVEL, value: info}, {name: LEVEL, value: debug}], livenessProbe: {exec: {command: [ok]}}",
				"", "strategy: {type: Recreate}"),
			service("ports: ["+tcp+", "+udp+"]"),
			secret("keep: first"),
			thing("spec: {budget: {}, values: {a: 1, profile: null}}, status: {phase: open}"),
		).converge()
		assert.Equal(t, `info debug||{"type":"Recreate"}`,
			s.Get("{..env[*].value}|{..httpGet}{..serviceAccountName}|{.spec.strategy}", "deployment/web"))
		assert.Equal(t, "TCP UDP", s.Get("{..protocol}", "service/web"))
		assert.JSONEq(t, `{"keep": "Zmlyc3Q="}`, s.Get("{.data}", "secret/one"))
		assert.Equal(t, `{"unit":"percent"} {"a":1,"profile":null} open`,
			s.Get("{.spec.budget} {.spec.values} {.status.phase}", "things."+things+"/one"))
		s.assertSettled()

		s.write(deployment("env: [{name: LEVEL, value: info}, {name: LEVEL, value: trace}]", "", ""),
			service("ports: ["+udp+"]")).converge()
		assert.Equal(t, "info trace", s.Get("{..env[*].value}", "deployment/web"))
		assert.Equal(t, "UDP", s.Get("{..protocol}", "service/web"))
	})
}

func TestAServiceChangesItsTypeAndKeepsWhatWasAllocated(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		s.write(service("type: LoadBalancer, externalTrafficPolicy: Local, ports: [{name: a, port: 80}]")).converge()
		allocated := s.Get("{.spec.clusterIP} {..nodePort}", "service/web")
		s.write(service("type: NodePort, ports: [{name: renamed, port: 80}]")).converge()
		assert.Equal(t, allocated, s.Get("{.spec.clusterIP} {..nodePort}", "service/web"))
		for _, kind := range []string{"ClusterIP", "ExternalName, externalName: a.example.com", "ClusterIP"} {
			s.write(service("type: " + kind + ", ports: [{port: 80}]")).converge()
			assert.Equal(t, strings.Split(kind, ",")[0], s.Get("{.spec.type}{..nodePort}", "service/web"))
		}
		s.assertSettled()
	})
}

func TestAChangeThatCannotBeMadeFailsBeforeAnyWrite(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		twoLabels := strings.ReplaceAll(deployment("", "", ""), "{app: web}", "{app: web, tier: front}")
		headless, first := service("clusterIP: None, ports: [{port: 80}]"), configMap("first", "a: new")
		s.write(configMap("first", "a: old"), twoLabels, headless).converge()

		s.write(first, deployment("", "", ""), headless).assertRefused("spec.selector", "immutable")
		s.write(first, twoLabels, service("ports: [{port: 80}]")).assertRefused("a headless Service must be deleted")
		unknown := s.write(first, twoLabels,
			strings.Replace(headless, "ports:", "colour: red, ports:", 1)).assertRefused(`unknown field "spec.colour"`)
		assert.NotContains(t, unknown.Stderr, "resourceVersion", "the server quotes the whole object")
		s.write(first, twoLabels,
			service("clusterIP: None, sessionAffinityConfig: {clientIP: {timeoutSeconds: 5}}, ports: [{port: 80}]")).
			assertRefused("drops /spec/sessionAffinityConfig", "list the field in")
	})
}

func TestAValueOfTheWrongTypeIsRefused(t *testing.T) {
	forBothKinds(t, func(_ *testing.T, s step) {
		s.write(
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {verify: on, helm.sh/resource-policy: keep}}}",
		).
			assertRefused(objectsFile, "configmap/a: metadata.annotations.verify must be a string, and is read as a boolean")
		s.write(
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: 2024, annotations: {helm.sh/hook: post-install}}}",
		).
			assertRefused(objectsFile, "metadata.namespace")
	})
}

func TestOthersFieldsSurviveAChange(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		s.write(
			strings.Replace(deployment("env: [{name: OURS, value: a}]", "", ""), "labels: {app: web}}",
				"labels: {app: web}, annotations: {ours: a}}", 1),
			configMap("shared", "ours: a"),
		).converge()
		s.Kubectl("set", "env", "deployment/web", "THEIRS=b").OK()
		s.Kubectl("rollout", "restart", "deployment/web").OK()
		s.edit("injector", "deployment/web",
			`[{"op": "add", "path": "/spec/template/spec/containers/0", "value": {"name": "proxy", "image": "proxy:1"}}]`)
		s.edit("controller", "configmap/shared",
			`{"metadata": {"finalizers": ["example.com/hold"]}, "data": {"theirs": "b"}}`)
		s.assertSettled()

		s.write(deployment("args: [new]", "", ""), "{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}}").converge()
		assert.Equal(t, "proxy main|THEIRS", s.Get("{..containers[*].name}|{..env[*].name}", "deployment/web"))
		assert.Regexp(t, `^{"kubectl.kubernetes.io/restartedAt":"[^"]*"}$`,
			s.Get("{.spec.template.metadata.annotations}", "deployment/web"))
		assert.Equal(t, `{"theirs":"b"} ["example.com/hold"]`, s.Get("{.data} {.metadata.finalizers}", "configmap/shared"))
	})
}

func TestPodsAndJobsTakeANewLabel(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		// Admission fills in the pod's resources and tolerations, and the server a Job's selector. None of them can change.
		s.Apply(
			"{apiVersion: v1, kind: LimitRange, metadata: {name: all}, spec: {limits: [{type: Container, default: {cpu: 1}}]}}",
		)
		const pod = "spec: {restartPolicy: Never, tolerations: [], containers: [{name: main, image: 'app:1', resources: {}}]}"
		for _, version := range []string{"one", "two"} {
			metadata := "metadata: {name: once, labels: {version: " + version + "}}, "
			s.write("{apiVersion: v1, kind: Pod, "+metadata+pod+"}",
				"{apiVersion: batch/v1, kind: Job, "+metadata+"spec: {template: {"+pod+"}}}").converge()
			assert.Equal(t, version+" "+version, s.Get("{.items[*].metadata.labels.version}", "pod/once", "job/once"))
		}
		s.assertSettled()
	})
}

func TestManifestsTakeOverOnlyTheFieldsThatTheyHave(t *testing.T) {
	s := newManifests(t)
	s.write(deployment("env: [{name: KEEP, value: a}, {name: OLD, value: b}]", "", ""),
		configMap("one", "keep: a, old: b, theirs: c"))
	s.Kubectl("apply", "-f", objectsFile).OK()
	s.write(deployment("env: [{name: KEEP, value: a}, {name: OLD, value: b}]", "", ""),
		configMap("one", "keep: a, old: b"))
	assert.Equal(t, []string{"configmap/one keeps what kubectl or Helm set, and the input does not: data.theirs"},
		s.converge().Warnings)
	s.assertSettled()

	s.write(deployment("env: [{name: KEEP, value: a}]", "", ""), configMap("one", "keep: a")).converge()
	assert.Equal(t, "KEEP", s.Get("{..env[*].name}", "deployment/web"))
	assert.JSONEq(t, `{"keep": "a", "theirs": "c"}`, s.Get("{.data}", "configmap/one"))
}

func TestAPartOfAnObjectLeavesTheRestToItsOwner(t *testing.T) {
	s := newManifests(t)
	s.write(deployment("env: [{name: THEIRS, value: a}]", "", "replicas: 2"))
	s.Kubectl("apply", "-f", objectsFile).OK()
	before := s.Get("{.spec}", "deployment/web")
	const head = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {a: b}}"
	s.write(head + ", spec: {template: {spec: {containers: [{name: main, env: [{name: OURS, value: b}]}]}}}}").converge()
	assert.Equal(t, "THEIRS OURS", s.Get("{..env[*].name}", "deployment/web"))
	s.write(head + "}").converge()
	assert.JSONEq(t, before, s.Get("{.spec}", "deployment/web"))
}

func TestANamespaceKeepsTheLabelsOfTheReleaseThatMadeIt(t *testing.T) {
	s := newManifests(t)
	made := s.Namespace + "-made"
	s.write(configMap("one", ""))
	release := "{name: app, release: {chart: ./chart, namespace: " + made +
		", createNamespace: true, namespaceLabels: {first: a}}}"
	s.writeSteps(release)
	s.converge()
	for _, label := range []string{"second", "third"} {
		s.writeSteps(release,
			"{name: labels, dependsOn: [app], manifests: {objects: [{apiVersion: v1, kind: Namespace, metadata: {name: "+made+
				", labels: {"+label+": b}}}]}}")
		s.converge()
	}
	assert.Equal(t, "a  b",
		s.Get("{.metadata.labels.first} {.metadata.labels.second} {.metadata.labels.third}", "namespace/"+made))
}

func TestAnObjectMovesToAnotherNamespace(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		other := s.NewNamespace()
		s.write(configMap("one", ""), configMap("stays", "")).converge()
		s.write(configMap("one, namespace: "+other, ""), configMap("stays", "")).converge()
		assert.False(t, s.exists("configmap/one"))
		s.Kubectl("get", "configmap/one", "-n", other).OK()
	})
}

func TestAWriteStartsAgainWhenAnotherComesFirst(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		s.write(configMap("one", "ours: a")).converge()
		interfere := sync.OnceFunc(func() {
			_, err := s.Client.CoreV1().ConfigMaps(s.Namespace).
				Patch(t.Context(), "one", types.MergePatchType, []byte(`{"data": {"theirs": "b"}}`), metav1.PatchOptions{})
			assert.NoError(t, err)
		})
		proxy := s.Proxy(func(x *lab.Exchange) {
			if x.IsWrite() && strings.HasSuffix(x.Path, "/configmaps/one") {
				interfere()
			}
		})
		s.write(configMap("one", "ours: new")).apply().Kubeconfig(proxy.Kubeconfig).OK()
		assert.JSONEq(t, `{"ours": "new", "theirs": "b"}`, s.Get("{.data}", "configmap/one"))
	})
}

func TestAConflictOnAQuotaIsRetried(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		var attempts atomic.Int32
		proxy := s.Proxy(func(x *lab.Exchange) {
			if x.IsWrite() && x.Method == http.MethodPost && strings.HasSuffix(x.Path, "/services") && attempts.Add(1) < 3 {
				x.FailWith(
					apierrors.NewConflict(schema.GroupResource{Resource: "resourcequotas"}, "quota",
						errors.New("the object has been modified")),
				)
			}
		})
		s.write(service("ports: [{port: 80}]")).apply().Kubeconfig(proxy.Kubeconfig).OK()
		assert.EqualValues(t, 3, attempts.Load())
		assert.True(t, s.exists("service/web"))
	})
}

func TestAStatusSubresourceIsNotCompared(t *testing.T) {
	forBothKinds(t, func(_ *testing.T, s step) {
		group := s.installCRD(anySchema, "subresources: {status: {}}")
		s.write(
			"{apiVersion: " + group + "/v1, kind: Thing, metadata: {name: one}, spec: {a: b}, status: {phase: exported}}",
		).converge()
		s.edit("controller", "things."+group+"/one", `{"status": {"phase": "running"}}`, "--subresource=status")
		s.assertSettled()
	})
}

func TestDefaultsGoWithTheirFieldAfterAnEditElsewhere(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		s.write(
			strings.Replace(deployment("livenessProbe: {httpGet: {port: 80}}", "serviceAccountName: admin", ""), "app:1", "app",
				1),
		).converge()
		s.edit("kubectl-edit", "deployment/web",
			`[{"op": "replace", "path": "/spec/template/spec/containers/0/livenessProbe", "value": {"exec": `+
				`{"command": ["ok"]}}}]`)
		s.write(deployment("livenessProbe: {httpGet: {port: 80}}", "", "")).converge()
		assert.Equal(t, "IfNotPresent", s.Get("{..serviceAccountName}{..exec}{..imagePullPolicy}", "deployment/web"))
	})
}

func TestAnAdoptedItemGoesWithWhatOthersPutInIt(t *testing.T) {
	s := newManifests(t)
	s.write(service("ports: [{name: a, port: 80}, {name: b, port: 81, appProtocol: http}]"))
	s.Kubectl("apply", "-f", objectsFile).OK()
	s.write(service("ports: [{name: a, port: 80}, {name: b, port: 81}]")).converge()
	s.write(service("ports: [{name: a, port: 80}]")).converge()
	assert.Equal(t, "80", s.Get("{..port}", "service/web"))
}

func TestCRDsThatHelmLeftAloneAreBroughtUpToDate(t *testing.T) {
	s := newRelease(t).write(configMap("one", ""))
	group := s.Namespace + ".example.com"
	for _, limit := range []string{", maxLength: 3", ""} {
		s.WriteFile("chart/crds/things.yaml",
			"---\n"+thingCRD(group, "{type: object, properties: {size: {type: string"+limit+"}}}", ""))
		s.Helm3("upgrade", "--install", "app", "./chart").OK()
	}
	s.converge()
	assert.Empty(t, s.Get("{..maxLength}", "crd/things."+group))
	s.assertSettled()
}

func TestAnUpgradeNamesADeletedObjectThatAFinalizerHolds(t *testing.T) {
	f := newFile(t)
	f.applySteps(f.stepOf("release", "app", "", configMap("stays", ""), configMap("held", ""), configMap("goes", "")))
	f.Kubectl("patch", "configmap/held", `--patch={"metadata": {"finalizers": ["example.com/hold"]}}`).OK()
	f.writeSteps(f.stepOf("release", "app", "", configMap("stays", "")))

	printed := f.apply().OK().Stderr

	assert.Contains(
		t,
		printed,
		"configmap/held has been deleted, but stays until its finalizers are done: example.com/hold",
	)
	assert.NotContains(t, printed, "configmap/goes has been deleted")
}
