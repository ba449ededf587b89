package e2e

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

func TestReleaseLifeCycle(t *testing.T) {
	r := newReleaseLab(t, settingsMap(greetingLine), workload("web", "", ""))
	r.WriteFile("chart/templates/NOTES.txt", "Says {{ .Values.greeting }}")
	namespace := r.Namespace + "-new"
	t.Cleanup(func() { r.Kubectl("delete", "namespace", namespace, "--wait=false").Run() })
	flags := []string{"-n", namespace, "--set", "greeting=hi", "--create-namespace", "--namespace-labels=tier=web"}

	r.assertRefused(flags[:4], "does not exist", "--create-namespace")
	assert.Contains(t, r.install("--dry-run=client").Kubeconfig("/nonexistent").OK().Stdout, "greeting: hello")
	step := r.converge(append(flags, "--description=first try")...)
	assert.Equal(t, report.Absent, step.State)
	assert.Equal(t, report.Installed, step.Action)
	assert.True(t, step.Ready)
	assert.Equal(t, "1", r.Get("{.status.readyReplicas}", "-n", namespace, "deployment/web"))
	assert.Equal(t, "web", r.Get("{.metadata.labels.tier}", "namespace", namespace))
	assert.Contains(t, r.Helm3("history", "app", "-n", namespace).OK().Stdout, "first try")

	assert.Equal(t, []any{"app", "deployed", "1.0.0"},
		[]any{step.Outputs["id"], step.Outputs["status"], step.Outputs["version"]})
	assert.Contains(t, step.Outputs["manifest"], "greeting: hi\n")
	assert.Subset(t, step.Outputs["metadata"], map[string]any{
		"name": "app", "namespace": namespace, "revision": 1.0, "chart": "chart", "version": "1.0.0", "app_version": "7",
		"values": `{"greeting":"hi"}`, "notes": "Says hi",
	})
	r.assertNothingToDo(flags...)

	status := r.status("-n", namespace, "--detailed-exitcode").OK()
	assert.Regexp(t, `(?s)pod/web-.*deployment.apps/web .*replicaset.apps/web-.*configmap/settings`, status.Stdout)
	assert.Contains(t, status.Stderr, "1.0.0, ready")
	assert.Contains(t, r.status("-n", namespace, "-oname").OK().Stdout, "deployment.apps/web\n")
	assert.Contains(t, r.status("-n", namespace, "-owide").OK().Stdout, "CONTAINERS")

	preview := r.install("-n", namespace, "--set=greeting=bye", "--dry-run", "--detailed-exitcode").Exits(2)
	assert.Contains(t, preview.Stdout, "-  greeting: hi\n+  greeting: bye\n")
	assert.NotContains(t, preview.Stdout, "deployment.apps/web")
	upgrade := r.install("-n", namespace, "--set=greeting=bye").OK()
	assert.Equal(t, "configmap/settings configured\nrelease/app upgraded\n", upgrade.Stdout)

	r.remove("chart")
	assert.Contains(t, r.uninstall("-n", namespace).OK().Stdout, "deployment.apps/web deleted")
	assert.False(t, isPresent(r.Env, "-n", namespace, "deployments,secrets,leases"))
	assert.Contains(t, r.uninstall("-n", namespace).OK().Stdout, "not installed")
	r.status("-n", namespace, "--detailed-exitcode").Exits(2)
}

func TestReleaseValuesAreHelms(t *testing.T) {
	r := newReleaseLab(
		t,
		settingsMap(`all: {{ toJson .Values | quote }}`, `printed: "{{ .Values.id }} {{ .Values.exact }} {{ .Values.tag }}"`),
	)
	r.WriteFile("one.yaml", "id: 123456789012\ntag: 1.10\nnested: {a: 1, b: 1}\nlist: [x, y]\nflag: yes")
	r.WriteFile("text.txt", "line\n")
	flags := []string{
		"-f", "one.yaml", "-f", "-", "--set", `exact=123456789012,list[1]=z,dotted\.key={a,b}`, "--set-string=number=5",
		`--set-json=json={"k":[1,null]}`, "--set-file=file=text.txt", "--set-literal=literal=a,b={c}",
	}
	const stdin = "nested: {b: 2}"
	result := r.install(flags...).Stdin(stdin).OK()
	assert.Contains(t, result.Stderr, "one.yaml:1: Helm reads a number here that templates print in another way")
	assert.Contains(t, result.Stderr, "one.yaml:2: Helm reads a number")
	assert.Equal(t, "1.23456789012e+11 123456789012 1.1", r.setting("printed"))
	assert.Equal(t, r.Helm3(append([]string{"template", "app", "./chart"}, flags...)...).Stdin(stdin).OK().Stdout+"\n",
		r.Helm3("get", "manifest", "app").OK().Stdout)

	r.WriteFile("secret.txt", "from a file\n")
	r.install("--set-list=ports=80,http", "--set-sensitive=a=1,2", "--set-sensitive-env=b=SECRET",
		"--set-sensitive-file=c=secret.txt", "--set-sensitive-file=d=-").
		Env("SECRET=007").
		Stdin("from stdin\n").
		OK()
	assert.JSONEq(t, `{"ports": [80, "http"], "a": "1,2", "b": "007", "c": "from a file", "d": "from stdin"}`,
		r.setting("all"))
}

func TestReleaseKeepsReusesAndResetsValues(t *testing.T) {
	r := newReleaseLab(t, settingsMap(`all: {{ toJson .Values | quote }}`))
	r.converge("--set=a=1")
	r.assertNothingToDo()
	r.WriteFile("chart/README.md", "edited")
	assert.Equal(t, report.Upgraded, r.converge().Action)
	assert.JSONEq(t, `{"a": 1}`, r.setting("all"))

	r.converge("--reuse-values", "--set=b=2,gone=null")
	assert.Subset(t, decodeJSON(t, r.setting("all")), map[string]any{"a": 1.0, "b": 2.0})
	r.assertNothingToDo("--reuse-values", "--set=b=2,gone=null")
	r.converge("--set=c=3")
	assert.JSONEq(t, `{"c": 3}`, r.setting("all"))
	r.converge("--reset-values", "--reuse-values", "--max-history=2")
	assert.JSONEq(t, `{}`, r.setting("all"))
	assert.Equal(t, "4=superseded 5=deployed", r.revisions())
}

func decodeJSON(t *testing.T, text string) (decoded map[string]any) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &decoded))
	return decoded
}

func TestReleaseAtomic(t *testing.T) {
	r := newReleaseLab(t, workload("web", imageByValue, ""), "{{ if .Values.image }}\n"+emptyMap("extra")+"\n{{ end }}",
		markerHook("post-rollback"))
	r.install("--atomic", "--wait=false", "--set=image=UPPER").Fails("InvalidImageName", "Removed what this run made")
	assert.False(t, isPresent(r.Env, "deployment/web", "configmap/extra"))
	assert.Empty(t, r.revisions())

	r.converge()
	pod := r.Get("{.items[*].metadata.name}", "pods", "--field-selector=status.phase=Running")
	step := soleStep(t, r.install("--atomic", "--set=image=UPPER", "-ojson").Fails("Rolled back to revision 1"))
	assert.Equal(t, "InvalidImageName", step.Problems[0].Reason, "the evidence is gathered before the rollback")
	assert.Equal(t, "1=superseded 2=failed 3=deployed", r.revisions())
	assert.Equal(t, pod, r.Get("{.items[*].metadata.name}", "pods", "--field-selector=status.phase=Running"))
	assert.False(t, isPresent(r.Env, "configmap/extra"))
	assert.True(t, isPresent(r.Env, "configmap/post-rollback"))
	r.assertNothingToDo()
}

func TestReleaseCleanupOnFailAndTimeout(t *testing.T) {
	r := newReleaseLab(t, settingsMap(greetingLine), unreadyIfAsked)
	r.converge()
	r.install("--set=stuck=true", "--timeout=5", "--cleanup-on-fail").Fails("timed out after 5s", "pod/unready")
	assert.False(t, isPresent(r.Env, "pod/unready"))
	r.install("--set=stuck=true", "--timeout=5s").Fails("timed out")
	assert.True(t, isPresent(r.Env, "pod/unready"))

	step := r.converge("--set=stuck=true", "--wait=false")
	assert.Equal(t, report.Broken, step.State, "a failed revision is never unchanged")
	assert.False(t, step.Ready)
	r.assertRefused([]string{"--timeout=5s"}, "waiting for pod/unready")
}

func TestReleaseHooks(t *testing.T) {
	r := newReleaseLab(
		t,
		settingsMap(greetingLine),
		markerHook("pre-install"),
		markerHook("post-upgrade"),
		markerHook("pre-delete"),
		markerHook("post-delete"),
		scriptJob("second",
			`helm.sh/hook: post-install, helm.sh/hook-weight: "2", helm.sh/hook-delete-policy: hook-succeeded`, "true"),
		`{apiVersion: v1, kind: ConfigMap, metadata: {generateName: z-first-, annotations: {helm.sh/hook: post-install, `+
			`helm.sh/hook-weight: "1"}}}`,
	)
	r.converge("--disable-webhooks")
	r.uninstall("--no-hooks").OK()
	assert.Equal(t, "kube-root-ca.crt", r.Get("{.items[*].metadata.name}", "configmaps"))

	assert.Regexp(t, `^configmap/pre-install created
configmap/settings created
configmap/z-first-\w+ created
job.batch/second created
job.batch/second deleted
release/app installed
$`, r.install().OK().Stdout)
	assert.Contains(t, r.install("--set=greeting=2").OK().Stdout, "configmap/post-upgrade created")
	assert.Contains(t, r.install("--set=greeting=3").OK().Stdout,
		"configmap/post-upgrade deleted\nconfigmap/post-upgrade created")
	assert.Equal(t,
		"configmap/pre-delete created\nconfigmap/settings deleted\nconfigmap/post-delete created\nrelease/app removed\n",
		r.uninstall().OK().Stdout)
}

func TestReleaseReplaceInstallsAfresh(t *testing.T) {
	r := newReleaseLab(t, settingsMap(`install: "{{ .Release.IsInstall }}"`), workload("web", imageByValue, ""))
	r.converge("--wait=false")
	for flag, isInstall := range map[string]string{"--replace": "true", "--replace=false": "false"} {
		r.install("--set=image=UPPER").Fails("InvalidImageName")
		r.converge("--reset-values", "--wait=false", flag)
		assert.Equal(t, isInstall, r.setting("install"), flag)
	}
}

func TestReleaseForceUpdateAndRecreatePods(t *testing.T) {
	r := newReleaseLab(t, settingsMap(greetingLine), workload("web", "", ""))
	pods := func() string { return r.Get("{.items[*].metadata.name}", "pods") }
	r.converge()
	first := pods()
	r.Kubectl("patch", "configmap/settings", "-p", `{"data": {"added": "by hand"}}`).OK()

	r.converge("--set=greeting=2")
	assert.Equal(t, "by hand", r.setting("added"))
	assert.Equal(t, first, pods())
	r.converge("--set=greeting=3", "--force-update", "--recreate-pods")
	assert.Empty(t, r.setting("added"))
	assert.NotContains(t, pods(), first)
	assert.Equal(t, "Running", r.Get("{.items[*].status.phase}", "pods"))
	r.install("--force").Fails("--force-update")
}

func TestReleaseWaitForJobs(t *testing.T) {
	r := newReleaseLab(t, scriptJob("work", "", "echo no database; exit 3"))
	r.converge()
	r.install("--wait-for-jobs").Fails("job.batch/work failed", "exited with code 3", "| no database")
}

func TestReleaseValidationAndLint(t *testing.T) {
	r := newReleaseLab(t, settingsMap("a: b")+"\nnoSuchField: 1")
	r.assertRefused(nil, `unknown field "noSuchField"`, "--disable-openapi-validation")
	r.converge("--disable-openapi-validation")
	r.assertNothingToDo()

	r.templates(settingsMap("a: b"))
	r.WriteFile("chart/templates/notes.md", "# Helm renders this, and lint rejects its extension")
	r.assertRefused([]string{"--lint"}, "notes.md")
	r.converge()
}

func TestReleaseSubchartNotes(t *testing.T) {
	r := newReleaseLab(t, settingsMap(greetingLine))
	r.WriteFile("chart/charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}")
	r.WriteFile("chart/charts/sub/templates/NOTES.txt", "from the subchart")
	assert.Contains(t, r.install().OK().Stderr, "from the subchart")
	r.converge("--set=greeting=2", "--render-subchart-notes=false")
	assert.NotContains(t, r.Helm3("get", "notes", "app").OK().Stdout, "from the subchart")
}

func TestReleasePostrender(t *testing.T) {
	r := newReleaseLab(t, settingsMap(greetingLine))
	require.NoError(t, os.Chmod(r.WriteFile("rewrite", "#!/bin/sh\nsed \"s/hello/$1$(cat suffix)/\""), 0o755))
	r.WriteFile("suffix", "!")
	flags := []string{"--postrender=./rewrite", "--postrender-args=good day"}
	r.converge(flags...)
	assert.Equal(t, "good day!", r.setting("greeting"))
	r.assertNothingToDo("--post-renderer=./rewrite", "--post-renderer-args=good day")

	r.WriteFile("suffix", "?")
	r.converge(flags...)
	assert.Equal(t, "good day?", r.setting("greeting"), "what the post-renderer itself reads counts too")
	r.converge()
	assert.Equal(t, "hello", r.setting("greeting"))
	r.assertRefused([]string{"--postrender=true"}, "printed nothing")
	r.assertRefused([]string{"--postrender=false"}, "post-renderer", "exit status 1")
}

func TestReleaseRefusesBadInput(t *testing.T) {
	r := newReleaseLab(t, settingsMap(`a: {{ required "a is needed" .Values.a }}`))
	r.WriteFile("bad.yaml", "a: 1\nb: 2\nc: 2: 3\n")
	r.WriteFile("list.yaml", "- a")
	for text, flags := range map[string][]string{
		"bad.yaml:3":                {"-f", "bad.yaml"},
		"list.yaml:1: values must":  {"-f", "list.yaml"},
		"missing.yaml":              {"-f", "missing.yaml"},
		"a is needed":               nil,
		"--set-literal":             {"--set", "a=x,y"},
		"NO_SUCH_VARIABLE":          {"--set-sensitive-env", "a=NO_SUCH_VARIABLE"},
		"only once":                 {"-f", "-", "--password-stdin"},
		"--max-history: must not":   {"--max-history=-1"},
		`did you mean "--atomic"`:   {"--atomik"},
		`"soon" is not a length of`: {"--timeout=soon"},
		`"xml" is not one of`:       {"-oxml"},
	} {
		r.assertRefused(flags, text)
	}
	assertRefused(t, r.Env, r.Bootstrap("release", "app", "./no-such-chart"), "no-such-chart")
	assertRefused(t, r.Env, r.Bootstrap("release", "App_1", "./chart"), `"App_1" is not valid`)
	assertRefused(t, r.Env, r.Bootstrap("release", "upgrade", "./chart"),
		"did you mean `kubectl bootstrap release install`")
	assertRefused(t, r.Env, r.Bootstrap("release", "unistall", "app"),
		"did you mean `kubectl bootstrap release uninstall`")
	r.Bootstrap("release", "install", "upgrade", "./chart", "--set=a=x").OK()
}

func TestReleaseShowsTheLogsThatAHookAsksFor(t *testing.T) {
	hook := func(name, weight, policy, end string) string {
		annotations := `helm.sh/hook: post-install, helm.sh/hook-weight: "` + weight +
			`", helm.sh/hook-delete-policy: "hook-succeeded,hook-failed", helm.sh/hook-output-log-policy: ` + policy
		// The log is longer than the part that a diagnosis shows.
		return scriptJob(name, annotations, "echo said by "+name+" | tr a-z A-Z; seq 100; "+end)
	}
	r := newReleaseLab(t, settingsMap(greetingLine), hook("first", "1", "hook-succeeded", "true"),
		hook("second", "2", "hook-failed", "true"), hook("third", "3", "hook-failed", "false"))
	printed := r.install().Fails("SAID BY FIRST", "SAID BY THIRD").Stderr
	assert.NotContains(t, printed, "SAID BY SECOND")
}
