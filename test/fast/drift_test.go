package fast

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

func TestDriftIsRepairedAndItsManagerNamed(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		s.write(
			deployment("env: [{name: A, value: a}], livenessProbe: {httpGet: {port: 80}}", "serviceAccount: own",
				"strategy: {type: Recreate}"),
			service("selector: {app: web}, ports: [{name: http, port: 80}]"),
			configMap("one", "a: b"),
		).converge()
		specs := func() string { return s.Get("{.items[*].spec}", "deployment/web", "service/web") }
		before := specs()
		s.edit("a-controller", "configmap/one", `{"data": {"a": "edited"}}`)
		// None of these can stay beside the input's value.
		s.edit("someone", "service/web", `[{"op": "replace", "path": "/spec/ports/0/port", "value": 81},
			{"op": "replace", "path": "/spec/selector", "value": {"other": "pods"}}]`)
		s.edit("someone", "deployment/web", `[{"op": "replace", "path": "/spec/strategy", "value": {"type": "RollingUpdate"}},
			{"op": "replace", "path": "/spec/template/spec/serviceAccountName", "value": "other"},
			{"op": "replace", "path": "/spec/template/spec/containers/0/livenessProbe", "value": {"exec": {"command": ["ok"]}}},
			{"op": "replace", "path": "/spec/template/spec/containers/0/env/0", "value": {"name": "A",
			  "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}}]`)

		assert.Contains(t, s.plan("--detailed-exitcode").Exits(2).Stdout, "# changed by a-controller: data.a\n")
		status := s.status("-ojson", "--detailed-exitcode").Exits(2)
		assert.Contains(t, s.reportOf(status).Drift,
			report.Drift{Object: "configmap/one", Namespace: s.Namespace, Field: "data.a", Manager: "a-controller"})
		assert.Contains(t, status.Stderr, "# changed by someone: ")
		assert.Equal(t, report.Repaired, s.converge().Action)
		assert.Equal(t, before, specs())
		s.assertSettled()
	})
}

func TestAnEmptyValueThatWasRemovedIsRepaired(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		group := s.installCRD(anySchema, "")
		s.write(
			"{apiVersion: " + group + "/v1, kind: Thing, metadata: {name: one}, spec: {selfSigned: {}, profile: null}}",
		).converge()
		s.edit("someone", "things."+group+"/one", `[{"op": "replace", "path": "/spec", "value": {}}]`)
		assert.Equal(t, report.Repaired, s.converge().Action)
		assert.JSONEq(t, `{"selfSigned": {}, "profile": null}`, s.Get("{.spec}", "things."+group+"/one"))
	})
}

func TestAFilledPlaceholderStays(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		group := s.installCRD(anySchema, "")
		write := func(version, token string) {
			s.write(
				"{apiVersion: v1, kind: Secret, metadata: {name: tls}, data: {tls.crt: '', tls.key: null}, stringData: {version: "+
					version+", token: '"+token+"'}}",
				"{apiVersion: "+group+"/v1, kind: Thing, metadata: {name: one}, spec: {version: "+version+
					", ca: '', peers: [], extra: null}}",
			)
		}
		write("one", "ours")
		s.converge()
		s.edit("issuer", "secret/tls", `{"stringData": {"tls.crt": "crt", "tls.key": "key"}}`)
		s.edit("issuer", "things."+group+"/one", `{"spec": {"ca": "ca", "peers": ["a"], "extra": {"a": "b"}}}`)
		s.assertSettled()

		for _, version := range []string{"one", "two", "three"} {
			write(version, "")
			s.converge()
			assert.Equal(t, "Y3J0 a2V5 ", s.Get(`{.data.tls\.crt} {.data.tls\.key} {.data.token}`, "secret/tls"),
				"only what the input itself has emptied is emptied")
			assert.JSONEq(t, `{"version": "`+version+`", "ca": "ca", "peers": ["a"], "extra": {"a": "b"}}`,
				s.Get("{.spec}", "things."+group+"/one"))
		}
	})
}

func TestAClaimThatHasGrownStays(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		s.Apply("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: " + s.Namespace +
			"}, provisioner: example.com/none, allowVolumeExpansion: true}")
		claim := func(size, label string) string {
			return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, labels: {a: " + label +
				"}}, spec: {storageClassName: " + s.Namespace +
				", accessModes: [ReadWriteOnce], resources: {requests: {storage: " + size + "}}}}"
		}
		resize := func(size string) {
			s.edit("binder", "pvc/data", `{"status": {"phase": "Bound", "capacity": {"storage": "`+size+`"}}}`,
				"--subresource=status")
		}
		s.write(claim("1Gi", "one")).converge()
		s.edit("binder", "pvc/data", `{"spec": {"volumeName": "disk"}}`)
		resize("1Gi")
		s.edit("volume-autoscaler", "pvc/data", `{"spec": {"resources": {"requests": {"storage": "2Gi"}}}}`)
		resize("2Gi")
		s.assertSettled()
		s.write(claim("1Gi", "two")).converge()
		assert.Equal(t, "2Gi disk two",
			s.Get("{.spec.resources.requests.storage} {.spec.volumeName} {.metadata.labels.a}", "pvc/data"))

		s.write(claim("3Gi", "two")).converge()
		resize("3Gi")
		s.write(claim("1Gi", "two")).assertRefused("spec.resources.requests.storage")
	})
}

const autoscaler = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {minReplicas: 3, maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`

func TestReplicasAreHandedToAnAutoscalerAndBack(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		replicas := func() string { return s.Get("{.spec.replicas}", "deployment/web") }
		s.write(deployment("", "", "replicas: 3")).converge()
		s.write(deployment("", "", ""), autoscaler).converge()
		assert.Equal(t, "3", replicas())
		s.write(deployment("args: [new]", "", ""), autoscaler).converge()
		assert.Equal(t, "3", replicas())

		s.Kubectl("scale", "deployment/web", "--replicas=4").OK()
		s.write(deployment("", "", "replicas: 2"), autoscaler).converge()
		assert.Equal(t, "4", replicas())
		s.assertSettled()

		s.write(deployment("", "", "replicas: 2")).converge()
		assert.Equal(t, "2", replicas())
	})
}

func TestReplicasAreHandedToTheAutoscalerOfALaterStep(t *testing.T) {
	s := newManifests(t)
	const release = "{name: app, wait: false, release: {chart: ./chart}}"
	s.writeSteps(release)
	s.write(deployment("", "", "replicas: 3")).converge()
	s.writeSteps(release, "{name: scaling, wait: false, dependsOn: [app], manifests: {objects: ["+autoscaler+"]}}")
	s.write(deployment("", "", "")).converge()
	assert.Equal(t, "3", s.Get("{.spec.replicas}", "deployment/web"))
}

func TestAggregatedRulesStayUntilTheRuleGoes(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		role := func(label, rule string) string {
			return "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, rules: [], " + rule +
				"metadata: {name: " + s.Namespace + ", namespace: ignored, labels: {a: " + label + "}}}"
		}
		const rule = "aggregationRule: {clusterRoleSelectors: [{matchLabels: {into: it}}]}, "
		s.write(role("one", rule)).converge()
		s.edit("clusterrole-aggregation-controller", "clusterrole/"+s.Namespace,
			`{"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]}`)
		s.assertSettled()
		s.write(role("two", rule)).converge()
		assert.Equal(t, "get", s.Get("{..verbs[0]}", "clusterrole/"+s.Namespace))
		s.write(role("two", "")).converge()
		assert.Empty(t, s.Get("{..verbs[0]}", "clusterrole/"+s.Namespace))
	})
}

// webhook has no rules, so it is never called.
func (s step) webhook(failurePolicy string) string {
	return "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: " +
		s.Namespace + "}, webhooks: [{ " +
		failurePolicy + " name: a.example.com, timeoutSeconds: 5, sideEffects: None, admissionReviewVersions: [v1], " +
		"clientConfig: {service: {name: none, namespace: none}}}]}"
}

func (s step) editWebhook(manager, field, value string) {
	s.edit(manager, "validatingwebhookconfiguration/"+s.Namespace,
		`[{"op": "replace", "path": "/webhooks/0/`+field+`", "value": `+value+`}]`)
}

func (s step) webhookSettings() string {
	return s.Get("{..failurePolicy} {..timeoutSeconds}", "validatingwebhookconfiguration/"+s.Namespace)
}

func TestAFieldThatAnUpgradeWouldLeaveIsNotDrift(t *testing.T) {
	t.Parallel()
	for name, install := range map[string]func(step){
		"the plugin": func(s step) { s.converge() },
		"Helm 4":     func(s step) { s.Helm4("install", "app", "./chart").OK() },
	} {
		t.Run(name, func(t *testing.T) {
			s := newRelease(t)
			install(s.write(s.webhook("{{ if not .Release.IsUpgrade }}failurePolicy: Ignore,{{ end }}")))
			s.editWebhook("its-controller", "failurePolicy", `"Fail"`)
			s.assertSettled()
			s.status("--detailed-exitcode").OK()

			s.editWebhook("someone", "timeoutSeconds", "9")
			assert.Equal(t, report.Repaired, s.converge().Action)
			assert.Equal(t, "Fail 5", s.webhookSettings())
		})
	}
}

func TestAValueThatTheChartLooksUpIsNotDrift(t *testing.T) {
	s := newRelease(t)
	s.write(
		configMap("one",
			`fixed: a, token: "{{ dig "data" "token" (randAlpha 8) (lookup "v1" "ConfigMap" .Release.Namespace "one") }}"`),
	).converge()
	s.edit("someone", "configmap/one", `{"data": {"token": "rotated", "fixed": "edited"}}`)
	s.converge()
	assert.Equal(t, "rotated a", s.Get("{.data.token} {.data.fixed}", "configmap/one"))
}

func TestWhatAHookChangedIsNotDrift(t *testing.T) {
	s := newRelease(t)
	run := s.write(s.webhook("failurePolicy: Ignore,"), job("patch", "helm.sh/hook: post-install")).apply().Start()
	s.awaitObject("job/patch")
	s.editWebhook("certgen", "failurePolicy", `"Fail"`)
	s.finishJob("patch")
	assert.Zero(t, run.Wait().ExitCode)
	s.editWebhook("someone", "timeoutSeconds", "9")

	assert.Equal(t, report.Repaired, s.converge().Action)
	assert.Equal(t, "Fail 5", s.webhookSettings())
	s.assertSettled()
	s.status("--detailed-exitcode").OK()
}

func TestIgnoreDrift(t *testing.T) {
	s := newRelease(t)
	s.write(configMap("one", "a: b, c: d")).converge()
	s.edit("someone", "configmap/one", `{"data": {"a": "edited", "c": null}}`)
	flags := []string{"--ignore-drift=cm/one=/data/a", "--ignore-drift=configmap/one=/data/c"}
	s.assertSettled(flags...)
	s.status(append(flags, "--detailed-exitcode")...).OK()
	s.status("--detailed-exitcode").Exits(2)
	assert.Contains(t, s.plan("--ignore-drift=cm/typo=/data/a").OK().Stderr, "there is no cm/typo here")
	s.apply("--ignore-drift=configmap/one").Fails("TYPE/NAME=POINTER")
}

func TestAReaderSeesDriftAndNothingElse(t *testing.T) {
	s := newRelease(t)
	s.write(
		deployment("resources: {limits: {cpu: 1000m}}, env: [{name: A, value: ''}]", "hostPID: false, nodeSelector: {}", ""),
		service("type: ClusterIP, ports: [{port: 80}]"),
	).converge()
	reader := s.RestrictedKubeconfig(
		rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list"}},
	)
	s.plan("--detailed-exitcode").Kubeconfig(reader).OK()
	s.edit("someone", "deployment/web", `{"spec": {"template": {"spec": {"hostPID": true}}}}`)
	assert.Equal(t, 1, strings.Count(s.plan("--detailed-exitcode").Kubeconfig(reader).Exits(2).Stdout, " configured"))
}

func TestAFieldThatTheInputEmptiesIsNoPlaceholder(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		binding := func(subjects string) string {
			return "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: admins}, " +
				"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}, subjects: [" + subjects + "]}"
		}
		s.write(binding("{kind: User, name: one}"), configMap("one", "proxy: a"), deployment("", "", ""),
			"{apiVersion: v1, kind: Secret, metadata: {name: filled}, stringData: {password: ''}}").converge()
		s.Kubectl("set", "subject", "rolebinding/admins", "--user=two").OK()
		s.edit("kubectl-edit", "configmap/one", `{"data": {"proxy": "b"}}`)
		s.edit("kubectl-edit", "secret/filled", `{"stringData": {"password": "typed"}}`)
		s.edit("kubectl-edit", "deployment/web",
			`[{"op": "add", "path": "/spec/template/spec/nodeSelector", "value": {"a": "b"}},
			{"op": "add", "path": "/spec/template/spec/containers/0/env", "value": [{"name": "A"}]},
			{"op": "add", "path": "/spec/template/spec/containers/0/livenessProbe", "value": {"exec": {"command": ["ok"]}}}]`)

		s.write(binding(""), configMap("one", "proxy: ''"),
			deployment("env: [], livenessProbe: null", "nodeSelector: {}", ""),
			"{apiVersion: v1, kind: Secret, metadata: {name: filled, labels: {a: b}}, stringData: {password: ''}}").converge()
		assert.Empty(
			t,
			s.Get("{..subjects}{..proxy}{..nodeSelector}{..env}{..livenessProbe}", "rolebinding/admins", "configmap/one",
				"deployment/web"),
		)
		assert.Equal(t, "dHlwZWQ=", s.Get("{.data.password}", "secret/filled"))
	})
}

func TestWhatAPersonAddsToAPolicyOrASelectorIsDrift(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		s.write(
			"{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}, "+
				"ingress: []}}",
			service("selector: {app: web}, ports: [{port: 80}]"),
		).converge()
		s.edit("kubectl-patch", "networkpolicy/deny",
			`{"spec": {"ingress": [{}], "podSelector": {"matchLabels": {"a": "b"}}}}`)
		s.edit("kubectl-patch", "service/web", `{"spec": {"selector": {"extra": "key"}}}`)
		s.converge()
		assert.Equal(t, `{}{"app":"web"}`,
			s.Get("{..podSelector}{..ingress}{..selector}", "networkpolicy/deny", "service/web"))

		s.edit("rollouts-controller", "service/web", `{"spec": {"selector": {"hash": "abc"}}}`)
		s.assertSettled()
	})
}

func TestAFieldThatWasEditedAndPutBackCanStillBeDropped(t *testing.T) {
	s := newManifests(t)
	s.write(configMap("one", "a: b, c: d")).converge()
	s.edit("kubectl-edit", "configmap/one", `{"data": {"c": "other"}}`)
	s.edit("kubectl-edit", "configmap/one", `{"data": {"c": "d"}}`)
	assert.Equal(t, report.Unchanged, s.converge().Action)
	s.assertSettled()
	s.write(configMap("one", "a: b")).converge()
	assert.JSONEq(t, `{"a": "b"}`, s.Get("{.data}", "configmap/one"))
}

func TestTheInputCanStopAnAutoscaledWorkload(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		s.write(deployment("", "", "replicas: 3"), autoscaler).converge()
		s.write(deployment("", "", "replicas: 0"), autoscaler).converge()
		assert.Equal(t, "0", s.Get("{.spec.replicas}", "deployment/web"))
	})
}
