package e2e

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	helm "helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage"
	"helm.sh/helm/v3/pkg/storage/driver"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// editRecord changes a stored revision with Helm's own storage.
func (r releaseLab) editRecord(number int, edit func(*helm.Release)) {
	r.t.Helper()
	records := storage.Init(driver.NewSecrets(r.Client.CoreV1().Secrets(r.Namespace)))
	record, err := records.Get("app", number)
	require.NoError(r.t, err)
	edit(record)
	require.NoError(r.t, records.Update(record))
}

func TestReleaseConvergesFromEveryStatus(t *testing.T) {
	r := newReleaseLab(t, settingsMap(greetingLine))
	for status, action := range map[helm.Status]report.Action{
		helm.StatusFailed: report.Installed, helm.StatusUnknown: report.Installed, helm.StatusSuperseded: report.Upgraded,
		helm.StatusUninstalling: report.Installed, helm.StatusUninstalled: report.Installed,
		helm.StatusPendingInstall: report.Installed, helm.StatusPendingUpgrade: report.Installed,
		helm.StatusPendingRollback: report.Installed,
	} {
		r.converge()
		r.editRecord(1, func(record *helm.Release) { record.Info.Status = status })
		assert.Equal(t, action, r.converge().Action, status)
		assert.Contains(t, r.revisions(), "2=deployed", status)
		assert.NotContains(t, r.revisions(), "pending", status)

		r.editRecord(2, func(record *helm.Release) { record.Info.Status = status })
		r.uninstall().OK()
		assert.Empty(t, r.revisions(), status)
	}
}

func TestReleaseRepairsDrift(t *testing.T) {
	r := newReleaseLab(t)
	crd, group := newWidgetCRD(t, r.Env, "size")
	r.WriteFile("chart/crds/widget.yaml", crd)
	r.templates(settingsMap(greetingLine), widgetObject(group, "one", "size: big"), markerHook("post-upgrade"),
		scriptJob("once", "", "true"),
		"{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: http, port: 80}]}}",
		"{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}, automountServiceAccountToken: false}",
		strings.Replace(workload("web", "", "hostNetwork: false"), "replicas: 1", "replicas: 0", 1))
	r.converge()
	r.Kubectl("delete", "job/once", "configmap/settings").OK()
	r.Kubectl("patch", "widgets."+group, "one", "--type=merge", "-p", `{"spec": {"size": "small"}}`).OK()
	r.Kubectl("patch", "service/web", "--type=json", "-p",
		`[{"op": "replace", "path": "/spec/ports/0/port", "value": 81}]`).OK()
	r.Kubectl("patch", "serviceaccount/web", "-p", `{"automountServiceAccountToken": null}`).OK()
	r.Kubectl("scale", "deployment/web", "--replicas=1").OK()
	drift := []string{
		"configmap/settings created",
		"widget." + group + "/one configured",
		"service/web configured",
		"serviceaccount/web configured",
		"deployment.apps/web configured",
	}

	status := r.status("--detailed-exitcode", "-ojson").Exits(2)
	assert.ElementsMatch(t, drift, changedObjects(soleStep(t, status)))
	assert.Contains(t, status.Stderr, "drifted")
	assert.Contains(t, r.install("--dry-run", "--detailed-exitcode").Exits(2).Stdout, "-  size: small\n+  size: big\n")
	step := r.converge()
	assert.Equal(t, report.Repaired, step.Action)
	assert.ElementsMatch(t, drift, changedObjects(step))
	assert.Equal(t, "80", r.Get("{.spec.ports[*].port}", "service/web"))
	assert.Equal(t, "1=deployed", r.revisions())
	r.assertNothingToDo()

	r.Kubectl("delete", "crd/widgets."+group).OK()
	assert.Equal(t, report.Repaired, r.converge().Action)
	assert.Equal(t, "big", r.Get("{.spec.size}", "widgets."+group, "one"))
}

func TestReleaseLeavesOthersFieldsAlone(t *testing.T) {
	r := newReleaseLab(t)
	webhooks := "validatingwebhookconfiguration/" + r.Namespace
	t.Cleanup(func() { r.Kubectl("delete", webhooks).Run() })
	r.templates(
		settingsMap(greetingLine),
		workload(
			"web",
			`resources: {limits: {cpu: 1000m, memory: 1024Mi}, requests: {cpu: 0.01}}, env: [{name: EMPTY, value: ""}], `+
				`ports: null`,
			"hostNetwork: false, nodeSelector: {no-such: node}",
		),
		"{apiVersion: v1, kind: Secret, metadata: {name: plain, annotations: null}, stringData: {key: value}}",
		"{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {minReplicas: 2, "+
			"maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}",
		`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration,
		  metadata: {name: "{{ .Release.Namespace }}"}, webhooks: [
		  {name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {caBundle: Cg==,
		    service: {name: none, namespace: default}}}]}`,
	)
	r.converge("--wait=false")
	r.Kubectl("scale", "deployment/web", "--replicas=2").OK()
	r.Kubectl("label", "deployment/web", "added=by-hand").OK()
	r.Kubectl("patch", webhooks, "--field-manager=injector", "-p",
		`{"webhooks": [{"name": "a.example.com", "clientConfig": {"caBundle": "aW5qZWN0ZWQ="}}]}`).OK()

	r.assertNothingToDo("--wait=false")
	assert.Equal(t, []string{"configmap/settings configured"},
		changedObjects(r.converge("--wait=false", "--set=greeting=2")))
	assert.Equal(t, "2", r.Get("{.spec.replicas}", "deployment/web"))
	assert.Equal(t, "aW5qZWN0ZWQ=", r.Get("{.webhooks[0].clientConfig.caBundle}", webhooks))
}

func TestReleaseUpgradesCRDs(t *testing.T) {
	r := newReleaseLab(t, settingsMap(greetingLine))
	crd, group := newWidgetCRD(t, r.Env, "size")
	r.WriteFile("chart/Chart.yaml",
		"{apiVersion: v2, name: chart, version: 1.0.0, dependencies: [{name: sub, version: 1.0.0, condition: enable}]}")
	r.WriteFile("chart/charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}")
	r.WriteFile("chart/charts/sub/crds/widget.yaml", crd)
	r.converge("--set=enable=false")
	r.converge("--set=enable=true", "--skip-crds")
	assert.False(t, isPresent(r.Env, "crd/widgets."+group))
	assert.Equal(t, report.Repaired, r.converge().Action)

	crd, _ = newWidgetCRD(t, r.Env, "size", "colour")
	r.WriteFile("chart/charts/sub/crds/widget.yaml", crd)
	r.templates(widgetObject(group, "one", "colour: red"))
	r.converge()
	assert.Equal(t, "red", r.Get("{.spec.colour}", "widgets."+group, "one"))

	r.WriteFile("chart/charts/sub/crds/widget.yaml", strings.Replace(crd, "- name: v1", "- name: v2", 1))
	r.assertRefused(nil, "storedVersions")
	assert.Contains(t, r.uninstall().OK().Stdout, "widgets."+group+" kept")
}

func TestReleaseAppliesHelm2CRDHooks(t *testing.T) {
	r := newReleaseLab(t)
	_, group := newWidgetCRD(t, r.Env)
	r.templates(widgetObject(group, "one", "any: field"), fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: widgets.%s, annotations: {helm.sh/hook: crd-install}}
spec: {group: %[1]s, version: v1, scope: Namespaced, names: {kind: Widget, plural: widgets}}`, group))
	r.assertRefused([]string{"--disable-crd-hooks"}, "no kind Widget")
	r.converge()
	assert.Equal(t, "field", r.Get("{.spec.any}", "widgets."+group, "one"))
	r.assertNothingToDo()
	r.Helm4("uninstall", "app").OK()
}

func TestReleaseGuardsData(t *testing.T) {
	r := newReleaseLab(t)
	crd, group := newWidgetCRD(t, r.Env)
	other := r.Namespace + "-other"
	t.Cleanup(func() { r.Kubectl("delete", "namespace", other, "--wait=false").Run() })
	holders := []string{
		crd,
		"{apiVersion: v1, kind: Namespace, metadata: {name: " + other + "}}",
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], " +
			"resources: {requests: {storage: 1Gi}}}}",
	}
	all := []string{"crd/widgets." + group, "namespace/" + other, "pvc/data"}
	r.templates(holders...)
	r.converge("--wait=false")
	r.Apply(widgetObject(group, "users", ""))
	r.Kubectl("apply", "-n", other, "-f", "-").Stdin("---\n" + widgetObject(group, "users", "")).OK()

	r.templates(emptyMap("only"))
	result := r.install().OK()
	assert.Contains(t, result.Stdout, "namespace/"+other+" kept: it holds widget."+group+"/users; --allow-data-loss")
	r.Kubectl(append([]string{"get"}, all...)...).OK()

	r.templates(holders...)
	r.converge("--wait=false")
	assert.Len(t, soleStep(t, r.uninstall("-ojson").OK()).Kept, 2)
	assert.False(t, isPresent(r.Env, "pvc/data"), "an uninstall does delete the release's own claim")

	r.converge("--wait=false")
	r.WriteFile("chart/crds/widget.yaml", crd)
	r.templates(emptyMap("only"))
	r.converge("--allow-data-loss")
	assert.True(t, isPresent(r.Env, "widgets."+group, "users"), "a CRD that moves to crds/ has not left")
	r.Eventually("the rest is gone", func() bool { return !isPresent(r.Env, all[1:]...) })
}

func TestReleaseWithRemovedAPIs(t *testing.T) {
	r := newReleaseLab(t, workload("web", "", ""), workload("old", "", ""))
	age := func(record *helm.Release) {
		record.Manifest = strings.ReplaceAll(record.Manifest, "apps/v1",
			"extensions/v1beta1") + "\n---\n{apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: gone}}"
	}
	r.converge("--wait=false")
	r.editRecord(1, age)
	assert.Contains(t, r.status().OK().Stderr, "which the cluster does not serve")
	r.templates(workload("web", "", ""))
	assert.Equal(t, []string{"deployment.apps/old deleted"}, changedObjects(r.converge("--wait=false")))
	r.editRecord(2, age)
	r.uninstall().OK()
	assert.False(t, isPresent(r.Env, "deployments"))
}

func TestReleaseAdoptsOnlyWhenAsked(t *testing.T) {
	r := newReleaseLab(t, emptyMap("theirs"))
	r.Helm3("install", "other", "./chart").OK()
	r.Kubectl("create", "configmap", "settings", "--from-literal=greeting=mine").OK()
	r.templates(settingsMap(greetingLine), emptyMap("theirs"), emptyMap("new"), unreadyIfAsked)
	r.assertRefused(nil, "configmap/settings, in no release, written by kubectl-create",
		"configmap/theirs, owned by the release other", "--take-ownership")

	r.install("--take-ownership", "--atomic", "--set=stuck=true", "--fail-fast=1ms").Fails("Unschedulable")
	assert.Equal(t, "mine", r.setting("greeting"))
	assert.Equal(t, "other", r.Get(`{.metadata.annotations.meta\.helm\.sh/release-name}`, "configmap/theirs"))
	assert.False(t, isPresent(r.Env, "configmap/new"))

	r.converge("--take-ownership")
	assert.Equal(t, "hello", r.setting("greeting"))
	r.Bootstrap("release", "uninstall", "other").OK()
	assert.True(t, isPresent(r.Env, "configmap/theirs"), "it is no longer that release's")
}

func TestReleaseTooLargeForItsSecret(t *testing.T) {
	r := newReleaseLab(t, emptyMap("small"))
	noise := make([]byte, 900<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	r.WriteFile("chart/files/video.bin", string(noise))
	r.assertRefused(nil, "its Secret holds 1024", "- files/video.bin, 900 KiB", ".helmignore")
}

func TestReleaseShowsNoSensitiveValue(t *testing.T) {
	const first, second, generated = `canary"one`, "canary-two", "canary-in-a-secret"
	r := newReleaseLab(
		t,
		settingsMap(`plain: {{ index .Values "a.b" | quote }}`,
			`encoded: {{ printf "user:%s" (first .Values.list) | b64enc }}`, `json: {{ toJson .Values | quote }}`),
		"{apiVersion: v1, kind: Secret, metadata: {name: own}, stringData: {key: "+generated+"}}",
		`{{ if .Values.fail }}{{ fail (index .Values "a.b") }}{{ end }}`,
		`{{ if .Values.invalid }}{apiVersion: v1, kind: ConfigMap, metadata: {name: x, labels: {l: "not valid {{ first `+
			`.Values.list }}"}}}{{ end }}`,
	)
	r.WriteFile("chart/templates/NOTES.txt", `The password is {{ index .Values "a.b" }}`)
	with := func(secret string, flags ...string) []string {
		return append(flags, `--set-sensitive=a\.b=`+secret, "--set-sensitive=list[0]="+secret, "--set-sensitive=pin=x12",
			"--set=open=visible", "-oyaml")
	}
	var shown strings.Builder
	for _, args := range [][]string{with(first, "--dry-run"), with(first), with(second, "--dry-run"), with(second,
		"--set=fail=true"), with(second, "--set=invalid=true"), {"-oyaml"}} {
		result := r.install(args...).Run()
		shown.WriteString(result.Stdout + result.Stderr)
	}
	assert.Equal(t, first, r.setting("plain"), "the cluster gets the real value")
	assert.Contains(t, r.status("-ojsonpath={.steps[0].outputs.metadata.values}").OK().Stdout,
		`"open":"visible","pin":"(sensitive value)"`)
	assert.Contains(t, shown.String(), "plain: (sensitive value) (changed)")

	r.Kubectl("patch", "configmap/settings", "-p", `{"data": {"plain": "edited"}}`).OK()
	status := r.status("-oyaml").OK()
	r.Helm3("upgrade", "app", "./chart", "--reuse-values").OK()
	foreign := r.status("-oyaml").OK()
	assert.Contains(t, foreign.Stdout, "values: '{}'")
	removal := r.uninstall("--dry-run", "-oyaml").OK()
	everything := strings.Join(
		[]string{shown.String(), status.Stdout, status.Stderr, foreign.Stdout, foreign.Stderr, removal.Stdout},
		"",
	)
	assert.NotContains(t, everything, "canary")
	for _, secret := range []string{"user:" + first, "user:" + second, generated} {
		assert.NotContains(t, everything, base64.StdEncoding.EncodeToString([]byte(secret)))
	}
}

func TestReleaseLearnsThatAValueIsSensitive(t *testing.T) {
	r := newReleaseLab(t, settingsMap(greetingLine))
	for _, install := range []*lab.Command{r.install("--set=greeting=canary"), r.Helm3("install", "app", "./chart",
		"--set=greeting=canary")} {
		install.OK()
		assert.Equal(t, report.Unchanged, r.converge("--set-sensitive=greeting=canary").Action)
		assert.NotContains(t, r.status("-oyaml").OK().Stdout, "canary")
		r.assertNothingToDo("--set-sensitive=greeting=canary")
		r.uninstall().OK()
	}
}

// A failed rollback whose own record is then deleted leaves this behind.
func TestReleaseWhoseNewestRevisionIsSuperseded(t *testing.T) {
	r := newReleaseLab(t, settingsMap(greetingLine))
	r.converge("--set=greeting=one")
	r.converge("--set=greeting=two")
	r.converge("--set=greeting=three")
	r.Kubectl("delete", "secret/sh.helm.release.v1.app.v3").OK()
	r.Kubectl("label", "secret/sh.helm.release.v1.app.v1", "status=deployed", "--overwrite").OK()

	r.converge("--set=greeting=four")
	assert.Equal(t, "1=superseded 2=superseded 3=deployed", r.revisions())
	r.assertNothingToDo("--set=greeting=four")
}

func TestReleaseNamesADamagedRecord(t *testing.T) {
	r := newReleaseLab(t, settingsMap(greetingLine))
	r.converge()
	r.Kubectl("patch", "secret/sh.helm.release.v1.app.v1", "-p", `{"stringData": {"release": "H4sIAAAA"}}`).OK()
	r.assertRefused(nil, "revision 1 is damaged", "delete secrets/sh.helm.release.v1.app.v1")
}

func TestReleasesWithDifferentCopiesOfACRD(t *testing.T) {
	r := newReleaseLab(t, emptyMap("'{{ .Release.Name }}'"))
	older, _ := newWidgetCRD(t, r.Env, "size", "shape")
	newer, group := newWidgetCRD(t, r.Env, "size", "colour")
	r.WriteFile("chart/crds/widget.yaml", older)
	r.converge()
	r.WriteFile("other/Chart.yaml", "{apiVersion: v2, name: other, version: 1.0.0}")
	r.WriteFile("other/crds/widget.yaml", newer)
	r.Bootstrap("release", "other", "./other").OK()
	r.assertNothingToDo()
	assert.Contains(t, r.Get("{.spec}", "crd/widgets."+group), "colour")
}

func TestReleaseLeavesAnotherReleasesCRD(t *testing.T) {
	r := newReleaseLab(t)
	crd, group := newWidgetCRD(t, r.Env, "size", "colour")
	r.templates(crd, widgetObject(group, "one", "colour: red"))
	r.Bootstrap("release", "owner", "./chart").OK()
	older, _ := newWidgetCRD(t, r.Env, "size")
	r.WriteFile("chart/crds/widget.yaml", older)
	r.templates(emptyMap("only"))
	assert.Contains(t, r.install().OK().Stderr, "owned by the release owner")
	assert.Contains(t, r.Get("{.spec}", "crd/widgets."+group), "colour")
	r.assertNothingToDo()
}
