package fast

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

const releaseStep = "{name: app, wait: false, release: {chart: ./chart}}"

func (s step) setChartVersion(version string) {
	s.WriteFile("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: "+version+"}")
}

func TestAPlanShowsTheHooksThatWillRun(t *testing.T) {
	f := newFile(t)
	hook := func(name, events, data string) string {
		return configMap(name+", annotations: {helm.sh/hook: '"+events+"'}", data)
	}
	write := func(sql string) {
		f.write(configMap("conf", ""), hook("migrate", "pre-install,pre-upgrade", "a: b, sql: "+sql),
			hook("same", "post-install,post-upgrade", "c: d"), hook("check", "test", ""), hook("backup", "pre-delete", "e: f"),
			"{apiVersion: v1, kind: Secret, metadata: {generateName: token-, annotations: {helm.sh/hook: post-upgrade, "+
				"helm.sh/hook-delete-policy: hook-succeeded}}, stringData: {token: never-shown-1}}")
	}
	write("select")
	f.applySteps(releaseStep)
	assert.NotContains(t, f.plan().OK().Stdout, " hook")

	write("drop")
	plan := f.plan().OK().Stdout
	assert.Contains(t, plan, `
# configmap/migrate will be created as a pre-upgrade hook, in place of the one that exists
@@ -1,7 +1,7 @@
 apiVersion: v1
 data:
   a: b
-  sql: select
+  sql: drop
`)
	assert.Contains(t, plan, "# secret/token-* will be created as a post-upgrade hook, and removed afterwards\n@@")
	assert.Contains(
		t,
		plan,
		"# configmap/same will be created as a post-upgrade hook, in place of the one that exists\n\n",
	)
	assert.NotRegexp(t, "check|backup|never-shown", plan)
	assert.True(t, strings.HasSuffix(plan, "app    upgrade   1.0.0     3 hooks\n"), plan)

	assert.Contains(t, f.destroy("--dry-run").OK().Stdout,
		"# configmap/backup will be created as a pre-delete hook\n@@ -0,0 ")
	f.writeSteps("{name: app, wait: false, release: {chart: ./chart, disableWebhooks: true}}")
	assert.NotContains(t, f.plan().OK().Stdout, " hook")
}

func TestAPlanOfAnotherChartVersion(t *testing.T) {
	f := newFile(t)
	const labels = "labels: {helm.sh/chart: 'chart-{{ .Chart.Version }}'}"
	objects := []string{
		configMap("one, "+labels, ""), configMap("two, "+labels, ""), configMap("both, "+labels, "v: '{{ .Chart.Version }}'"),
		strings.Replace(deployment("", "", ""), "metadata: {labels: {app: web}}",
			"metadata: {labels: {app: web, app.kubernetes.io/version: '{{ .Chart.Version }}'}}", 1),
	}
	f.setChartVersion("1.10.0")
	f.write(append(objects, configMap("old", ""))...)
	others := []string{inline("idle", "", "a: b"), inline("later", "enabled: false", "a: b")}
	f.applySteps(append(others, adopting(releaseStep))...)

	f.setChartVersion("1.9.0")
	f.Kubectl("create", "configmap", "theirs").OK()
	f.write(append(objects, configMap("theirs", ""), thingCRD(f.Namespace+".example.com", anySchema, ""))...)
	table := fmt.Sprintf(`Plan for %s on lab (%s)

STEP   ACTION      VERSION           CHANGES
app    downgrade   1.10.0 -> 1.9.0   +1 ~5 (3 only in version labels) -1, 1 adoption, 1 restart
1 step unchanged
1 step skipped (later): it is disabled
`, f.Namespace, f.Config.Host)
	assert.Equal(t, table, f.plan("--summary").OK().Stdout)

	plan := f.plan().OK().Stdout
	assert.Contains(t, plan, "release/app in "+f.Namespace+" will be downgraded (1.10.0 -> 1.9.0)\n")
	assert.Contains(t, plan, "# 3 objects will change only in version labels")
	assert.Contains(t, plan, ".example.com will be created\n! ")
	assert.NotRegexp(t, "configmap/one|openAPIV3Schema", plan)
	assert.True(t, strings.HasSuffix(plan, `
Will be deleted:
  app: configmap/old

Will be adopted:
  app: configmap/theirs

Pods will restart:
  app: deployment.apps/web

`+table), plan)
	assert.Regexp(t, "(?s)configmap/one will be changed\n@@.*openAPIV3Schema", f.plan("--full").OK().Stdout)
	assert.Contains(t, f.plan("-omarkdown").OK().Stdout, "| `app` | **downgrade** | `1.10.0 -> 1.9.0` |")

	// The report keeps every diff, and the action that scripts know.
	found := f.reportOn(f.plan()).Steps[2]
	assert.Equal(t, []any{report.Upgraded, true, "1.10.0", "1.9.0"},
		[]any{found.Action, found.Downgrade, found.PreviousVersion, found.Version})
	for _, change := range found.Changes {
		assert.True(t, !change.OnlyVersionLabels || change.Diff != "", change.Object)
	}
	assert.Regexp(t, "(?s)app: configmap/old deleted\n.*release/app downgraded\n", f.apply().OK().Stdout)
}

func TestAPlanListsWhatBelongsToNoChart(t *testing.T) {
	f := newFile(t)
	f.WriteFile(
		"bootstrap.yaml",
		fmt.Sprintf(`{apiVersion: bootstrap/v1, kind: Bootstrap, name: f, recordNamespace: %s-new,
  steps: [%s, {name: widget, dependsOn: [first], operator: {package: widget, version: 1.2.0, namespace: ops,
    createNamespace: true, catalogImage: "catalog:1"}}]}`, f.Namespace,
			"{name: first, manifests: {namespace: "+f.Namespace+", objects: ["+configMap("a", "")+"]}}"),
	)
	plan := f.plan().OK().Stdout
	for _, line := range []string{
		"namespace/" + f.Namespace + "-new will be created, for the file's record",
		"# namespace/ops will be created",
		"# catalogsource.operators.coreos.com/catalog-widget will be created",
		"# operatorgroup.operators.coreos.com/kubectl-bootstrap will be created",
		"# subscription.operators.coreos.com/widget will be created",
		"# installplan.operators.coreos.com/* will be changed",
	} {
		assert.Contains(t, plan, line)
	}
}

func TestAPlanCreatesANamespaceOnce(t *testing.T) {
	f := newFile(t)
	f.write(configMap("'{{ .Release.Name }}'", ""))
	release := func(name, more string) string {
		return fmt.Sprintf(
			"{name: %s, dependsOn: [first], release: {chart: ./chart, namespace: %s-new, createNamespace: true%s}}",
			name,
			f.Namespace,
			more,
		)
	}
	f.writeSteps(release("bare", ""), release("labels", ", namespaceLabels: {a: b}"),
		"{name: first, manifests: {objects: ["+namespace(f.Namespace+"-new")+"]}}")
	assertWritesArePlanned(t, f.reportOn(f.plan("--out=saved.json")), f.AuditedWrites(f.applySaved()))
}

func TestAnOutputThatCannotComeIsRefusedBeforeAnyWrite(t *testing.T) {
	f := newFile(t)
	f.write(configMap("a", ""))
	f.writeSteps(releaseStep, `{name: quiet, run: {command: ["true"]}}`,
		inline("use", "", "a: '${step.app.verison}', b: '${step.quiet.v}'"))
	f.assertRefused(`the step app has only the outputs id, manifest, metadata, status, version; did you mean "version"?`,
		"the step quiet has no outputs")

	// The names that count before the run are those that it gives.
	f.writeSteps(releaseStep)
	assert.Equal(
		t,
		[]string{"id", "manifest", "metadata", "status", "version"},
		slices.Sorted(maps.Keys(f.converge().Outputs)),
	)
}

func TestAPlanNamesThePodsThatAreRecreated(t *testing.T) {
	f := newFile(t)
	f.write(deployment("", "", ""))
	f.applySteps(releaseStep)
	f.writeSteps("{name: app, wait: false, release: {chart: ./chart, recreatePods: true}}")
	f.setChartVersion("1.0.1")
	assert.Contains(t, f.plan().OK().Stdout, "Pods will restart:\n  app: deployment.apps/web\n")
}

func TestStatusTellsAnInstallFromABrokenOne(t *testing.T) {
	f := newFile(t)
	f.write(job("first", "helm.sh/hook: pre-install"))
	f.writeSteps(releaseStep, inline("later", "dependsOn: [app]", "a: b"))
	run := f.apply().Start()
	f.awaitObject("job/first")
	assert.Regexp(t, `STEP +TYPE +NAMESPACE +VERSION +READY +STATE
app +release +\S+ +1.0.0 +no +installing
later +manifests +\S+ +- +- +not installed
$`, f.status("--detailed-exitcode").Exits(2).Stdout)

	kill(run)
	f.expireLeases()
	assert.Equal(t, report.Broken, f.reportOn(f.status()).Steps[0].State)
}

func TestTheLinesOfARun(t *testing.T) {
	f := newFile(t)
	f.write(configMap("a", ""), configMap("b", ""))
	f.WriteFile("chart/templates/NOTES.txt", "Read me")
	assert.Contains(t, f.applySteps(releaseStep).Stderr, "Read me")
	f.setChartVersion("1.0.1")
	assert.NotContains(t, f.apply("--hide-notes").OK().Stderr, "Read me")

	f.Bootstrap("destroy").Fails(fmt.Sprintf(`Remove 1 step with 2 objects from context "lab" (%s)?`, f.Config.Host))

	// All steps succeed, and the prune fails.
	f.writeWithHead("vars: {v: {}}", inline("other", "", "a: b"),
		"{name: maybe, enabled: false, release: {namespace: '${var.v}', chart: ./chart}}")
	failed := f.prune().Fails("not pruning app", "Failed:")
	assert.NotContains(t, failed.Stderr, "Done")
}
