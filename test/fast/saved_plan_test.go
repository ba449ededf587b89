package fast

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

func (f file) save(flags ...string) { f.plan(append(flags, "--out=saved.json")...).OK() }

func (f file) applySaved(flags ...string) *lab.Command {
	return f.Bootstrap(append([]string{"apply", "--plan=saved.json"}, flags...)...)
}

// assertSavedIsRefused checks that the saved plan fails with a text, and writes nothing.
func (f file) assertSavedIsRefused(text string, flags ...string) {
	f.t.Helper()
	proxy := f.Proxy(nil)
	f.applySaved(flags...).Kubeconfig(proxy.Kubeconfig).Fails(text)
	assert.Empty(f.t, proxy.Writes())
}

func TestASavedPlanKeepsItsVersion(t *testing.T) {
	f := newFile(t)
	publish := func(version string) {
		f.setChartVersion(version)
		f.Helm3("package", "chart", "--destination=served").OK()
		f.Helm3("repo", "index", "served").OK()
	}
	f.write(configMap("a", "version: '{{ .Chart.Version }}'"))
	f.writeSteps("{name: app, wait: false, release: {chart: chart, repository: ./served, version: ^1}}")
	publish("1.0.0")
	f.save()
	publish("1.1.0")
	f.applySaved().OK()
	assert.Equal(t, "1.0.0", f.Get("{.data.version}", "configmap/a"))

	assert.Equal(t, report.Unchanged, f.reportOn(f.applySaved()).Steps[0].Action)
	assert.Contains(t, f.plan().OK().Stdout, "1.0.0 -> 1.1.0")
}

func TestASavedPlanIsRefusedAfterAChange(t *testing.T) {
	const script = "#!/bin/sh\n"
	writeFile := func(f file, value, more string) {
		f.writeWithHead("vars: {password: {sensitive: true, default: first-password}}",
			"{name: first, manifests: {paths: [first.yaml]}}", "{name: script, run: {command: [sh, ./script.sh, --from=input]}}",
			"{name: app, wait: false, dependsOn: [first], release: {chart: ./chart, valuesFiles: [values.yaml], "+
				"values: {password: '${var.password}'}"+more+"}}")
		f.WriteFile("values.yaml", "v: "+value)
		f.WriteFile("first.yaml", configMap("first", "v: "+value))
		f.WriteFile("script.sh", script)
		f.WriteFile("input/a/b", "")
	}
	templates := []string{
		configMap("changes", `v: '{{ .Values.v }}',
  text: "db://{{ randAlpha 9 }}@{{ dig "data" "a" "none" (lookup "v1" "ConfigMap" .Release.Namespace "found") }}/db"`),
		configMap("hook, annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}", ""),
		configMap("stays", "a: b"),
		"{{ if eq .Values.v \"a\" }}" + configMap("goes", "") + "{{ else }}" +
			configMap("comes", "") + "{{ end }}",
		"{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {password: '{{ .Values.password }}'}}",
	}
	f := newFile(t)
	f.write(templates...)
	writeFile(f, "a", "")
	f.apply().OK()
	writeFile(f, "b", "")
	f.save()
	saved, err := os.ReadFile(filepath.Join(f.Home, "saved.json"))
	require.NoError(t, err)
	assert.NotContains(t, string(saved), "first-password")

	for want, change := range map[string]func(){
		"app: there is a change in its values":        func() { f.WriteFile("values.yaml", "v: c") },
		"app: there is a change in its chart":         func() { f.write(append(templates, configMap("more", ""))...) },
		"app: there is a change in its settings":      func() { writeFile(f, "b", ", forceUpdate: true") },
		"first: there is a change in its manifests":   func() { f.WriteFile("first.yaml", configMap("first", "v: c")) },
		"script: there is a change in its files":      func() { f.WriteFile("script.sh", script+"true") },
		"step script: there is a change in its files": func() { f.WriteFile("input/a/b", "more") },
		"script: there is a change in its dir": func() {
			f.writeSteps("{name: script, run: {dir: input, command: [sh, ./script.sh, --from=input]}}")
		},
		"other: it is not in the plan":          func() { f.writeSteps(inline("other", "", "a: b")) },
		"app: it is in the plan, and no longer": func() { f.writeSteps() },
	} {
		change()
		f.assertSavedIsRefused(want)
		f.write(templates...)
		writeFile(f, "b", "")
	}
	f.assertSavedIsRefused("app: there is a change in its values", "--var=password=second-password")
	f.assertSavedIsRefused("was not made with this --prune", "--prune")

	in := " in " + f.Namespace
	for want, args := range map[string]string{
		"configmap/changes" + in + " has changed":                      "annotate configmap/changes by=hand",
		"configmap/goes" + in + " has changed":                         "annotate configmap/goes by=hand",
		"configmap/hook" + in + " has changed":                         "annotate configmap/hook by=hand",
		"configmap/first" + in + " has been deleted":                   "delete configmap/first",
		"configmap/stays" + in + " would be created, and th":           "delete configmap/stays",
		"app: there is a change in its rendering of configmap/changes": "create configmap found --from-literal=a=host",
	} {
		f.save()
		f.Kubectl(strings.Fields(args)...).OK()
		f.assertSavedIsRefused(want)
	}
	f.save()
	f.applySaved().OK()
	assert.True(t, f.exists("configmap/comes"))
}

func TestASavedPlanOutlastsWhatIsNoChange(t *testing.T) {
	f := newFile(t)
	f.write(
		deployment("env: [{name: V, value: '{{ .Values.v }}'}]", "", ""),
		configMap(
			"random",
			`text: '{{ randAlpha 9 }}', at: '{{ now }}', coin: '{{ randInt 0 3 }}',
  order: '{{ keys (dict "a" 1 "b" 2 "c" 3 "d" 4) | join "," }}'`,
		),
		configMap("'named-{{ randNumeric 9 }}'", ""),
		configMap("'hook-{{ randNumeric 9 }}', annotations: {helm.sh/hook: pre-upgrade}", ""),
	)
	write := func(value string, more ...string) {
		f.writeSteps(append(more, "{name: app, wait: false, release: {chart: ./chart, values: {v: "+value+"}}}")...)
	}
	write("a", inline("old", "", "a: b"))
	f.apply().OK()
	write("b")
	f.save("--prune")

	f.edit("autoscaler", "deployment/web", `{"spec": {"replicas": 5}}`, "--subresource=scale")
	f.edit("controller", "deployment/web", `{"status": {"replicas": 5}}`, "--subresource=status")
	require.NoError(t, os.CopyFS(filepath.Join(f.Home, "checkout/chart"), os.DirFS(filepath.Join(f.Home, "chart"))))
	require.NoError(
		t,
		os.Rename(filepath.Join(f.Home, "bootstrap.yaml"), filepath.Join(f.Home, "checkout/bootstrap.yaml")),
	)
	assert.Contains(t, f.applySaved("-f", filepath.Join(f.Home, "checkout")).OK().Stdout, "manifests/old removed")
	assert.Equal(t, "b 5", f.Get("{.spec.template.spec.containers[0].env[0].value} {.spec.replicas}", "deployment/web"))
}

func TestWhatIsKnownLaterIsBoundByItsInputs(t *testing.T) {
	f := newFile(t)
	f.write(configMap("a", "v: '{{ .Values.v }}', w: '{{ .Values.w }}'"))
	f.writeSteps(`{name: id, run: {outputs: true, command: [echo, '{"v": "late", "ns": "`+f.Namespace+`"}']}}`,
		"{name: app, wait: false, release: {chart: ./chart, valuesFiles: [values.yaml], values: {v: '${step.id.v}'}}}",
		"{name: placed, manifests: {namespace: '${step.id.ns}', paths: [placed.yaml]}}")
	write := func(name, value string) {
		f.WriteFile("values.yaml", "w: a")
		f.WriteFile("placed.yaml", configMap("placed", "w: a"))
		f.WriteFile(name, value)
	}
	write("unused", "")
	f.save()
	write("values.yaml", "w: b")
	f.assertSavedIsRefused("app: there is a change in its values")
	write("placed.yaml", configMap("placed", "w: b"))
	f.assertSavedIsRefused("placed: there is a change in its manifests")
	write("unused", "")
	f.applySaved().OK()
	assert.Equal(t, "late", f.Get("{.data.v}", "configmap/a"))
}

func TestWhatALaterValueIsMadeOfIsAnInput(t *testing.T) {
	f := newFile(t)
	write := func(from, to string) {
		edit := strings.NewReplacer(from, to).Replace
		f.WriteFile("suffix.txt", edit("from-file"))
		f.WriteFile("app.yaml", edit(configMap("app", "a: '${step.id.a}', b: '${step.id.b}', x: '${var.x}'")))
		f.writeWithHead(edit(`vars: {known: {default: plain},
  x: {expr: 'step.id.a == "1" ? "then-${var.known}" : file("suffix.txt")'}}`),
			`{name: id, run: {outputs: true, command: [echo, '{"a": "1", "b": "2"}']}}`,
			"{name: app, manifests: {substitute: true, paths: [app.yaml]}}",
			edit("{name: use, run: {command: [echo, 'is-${step.id.a}']}}"))
	}
	write("nothing", "")
	f.save()
	for from, to := range map[string]string{
		"plain": "other", "then-": "else-", "from-file": "other", "is-${step.id.a}": "is-${step.id.b}",
		"a: '${step.id.a}', b: '${step.id.b}'": "a: '${step.id.b}', b: '${step.id.a}'",
	} {
		write(from, to)
		f.assertSavedIsRefused("there is a change in its values that are known later")
	}
	write("nothing", "")
	f.applySaved().OK()
	assert.Equal(t, "then-plain", f.Get("{.data.x}", "configmap/app"))
}

func TestAnEditDuringTheRunOfASavedPlan(t *testing.T) {
	f := newFile(t)
	run := func(value, patch string) *lab.Command {
		f.writeSteps(
			fmt.Sprintf("{name: edit, run: {command: [%s, patch, configmap, app, '--patch=%s']}}", f.Tool("kubectl"), patch),
			inline("app", "dependsOn: [edit]", "other: same, v: "+value),
		)
		f.save()
		return f.applySaved()
	}
	f.applySteps(inline("app", "", "other: same, v: a"))
	run("b", `{"metadata": {"labels": {"stays": "so"}}}`).OK()
	run("c", `{"data": {"other": "hotfix"}}`).Fails("configmap/app in " + f.Namespace + " has changed")
	assert.Equal(t, "b hotfix", f.Get("{.data.v} {.data.other}", "configmap/app"))

	f.writeSteps(fmt.Sprintf("{name: edit, run: {command: [%s, label, configmap, app, new=label]}}", f.Tool("kubectl")))
	f.save("--prune")
	f.applySaved().Fails("configmap/app in " + f.Namespace + " has changed")
	assert.True(t, f.exists("configmap/app"))
}

func TestTwoStepsWithOneObjectDoNotPassASavedPlan(t *testing.T) {
	f := newFile(t)
	f.write(configMap("both", "from: chart"))
	f.writeSteps(releaseStep, inline("both", "dependsOn: [app]", "from: file"))
	assert.Contains(t, f.plan("--out=saved.json").OK().Stderr, "both: configmap/both is also in the step app")
	f.applySaved().Fails("configmap/both in " + f.Namespace + " has been created")
}

func TestADeletionThatWaitsForAnOutputIsInThePlan(t *testing.T) {
	f := newFile(t)
	write := func(inFirst ...string) {
		f.writeSteps(
			f.stepOf("manifests", "first", "", inFirst...),
			`{name: id, run: {outputs: true, command: [echo, '{"v": 1}']}}`,
			"{name: app, wait: false, release: {chart: ./chart, values: {v: '${step.id.v}'}}}",
		)
	}
	f.write(configMap("app", "v: '{{ .Values.v }}'"))
	write(configMap("stays", ""), configMap("goes", ""), configMap("moves", ""))
	f.apply().OK()

	f.write(configMap("app", "v: '{{ .Values.v }}'"), configMap("moves", ""))
	write(configMap("stays", ""))
	assert.Contains(t, f.plan("--out=saved.json").OK().Stdout, "Will be deleted:\n  first: configmap/goes\n")
	f.assertSurvives(func() { f.applySaved().OK() }, "configmap/moves")
	assert.False(t, f.exists("configmap/goes"))
}

func TestAStepThatEarlierOnesTakeBeyondTheSavedPlanIsLeftAlone(t *testing.T) {
	f := newFile(t)
	f.write(
		configMap("a", ""),
		`{{ if lookup "v1" "ConfigMap" .Release.Namespace "first" }}`+configMap("b", "")+"{{ end }}",
	)
	f.writeSteps("{name: first, manifests: {objects: ["+configMap("first", "")+"]}}",
		"{name: app, wait: false, dependsOn: [first], release: {chart: ./chart}}")
	f.save()
	f.applySaved().Fails("configmap/b in " + f.Namespace + " would be created, and the plan does not say so")
	assert.False(t, f.exists("configmap/a"))
	f.save()
	f.applySaved().OK()
	assert.True(t, f.exists("configmap/b"))
}

func TestAPlanWithAPlaceholderInAName(t *testing.T) {
	f := newFile(t)
	f.writeSteps(`{name: id, run: {outputs: true, command: [echo, '{"v": "a"}']}}`,
		"{name: app, manifests: {objects: ["+configMap("'of-${step.id.v}'", "")+", "+configMap("other", "")+"]}}")
	f.apply().OK()
	assert.Contains(t, f.plan("--out=saved.json").OK().Stdout, "# configmap/of-(known after id) will be created")
	f.assertSurvives(func() { f.applySaved().OK() }, "configmap/of-a")
}

func TestASavedPlanListsWhatGoesWithADeletion(t *testing.T) {
	f := newFile(t)
	group := f.Namespace + ".example.com"
	create := func(name string) {
		f.Apply("{apiVersion: " + group + "/v1, kind: Thing, metadata: {name: " + name + "}}")
	}
	f.applySteps("{name: crd, manifests: {objects: ["+thingCRD(group, anySchema, "")+"]}}", inline("other", "", "a: b"))
	create("first")
	f.writeSteps()
	plan := f.plan("--prune", "--allow-data-loss", "--forget=other", "--out=saved.json").OK().Stdout
	assert.Contains(t, plan, "! thing."+group+"/first will be deleted")
	assert.Contains(t, plan, "The step other will be forgotten")
	create("second")
	f.assertSavedIsRefused(
		"thing." + group + "/second in " + f.Namespace + " would be deleted, and the plan does not say so",
	)
}

func TestASavedPlanRemovesAReleaseAndItsNamespace(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--allow-data-loss", "--allow-data-loss=false"} {
		for _, event := range []string{"test", "pre-delete"} {
			t.Run(flag+" "+event, func(t *testing.T) {
				f := newFile(t)
				inner := f.Namespace + "-inner"
				f.write(configMap("a", ""), configMap("last, annotations: {helm.sh/hook: "+event+"}", ""))
				f.applySteps("{name: base, wait: false, manifests: {objects: ["+namespace(inner)+"]}}",
					"{name: app, wait: false, dependsOn: [base], release: {chart: ./chart, namespace: "+inner+"}}")
				f.writeSteps()
				assert.Contains(t, f.plan("--prune", "--out=saved.json", flag).OK().Stdout,
					"Will be deleted:\n  app: configmap/a\n  base: namespace/"+inner+"\n")
				run := f.applySaved("--wait=false").Start()
				run.WaitFor("namespaces: waiting for namespace/" + inner)
				// This stands in for the namespace controller.
				f.Kubectl("replace", "--raw=/api/v1/namespaces/"+inner+"/finalize", "--filename=-").
					Stdin(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "` + inner + `"}}`).OK()
				result := run.Wait()
				assert.Zero(t, result.ExitCode)
				assert.NotContains(t, result.Stderr, "Kept on purpose")
			})
		}
	}
}

func TestASavedPlanOfTerraform(t *testing.T) {
	f := newFile(t)
	withTofu := func(command *lab.Command) *lab.Command { return command.Env("PATH=" + filepath.Dir(f.Tool("tofu"))) }
	write := func(trigger string) {
		f.WriteFile("infra/main.tf", `resource "terraform_data" "db" { triggers_replace = "`+trigger+`" }`)
	}
	f.writeSteps("{name: infra, terraform: {dir: infra, local: true}}")
	write("a")
	assert.Contains(t, withTofu(f.plan("--out=saved.json")).OK().Stdout, "# secret/infra.tf-state will be created")
	withTofu(f.applySaved()).OK()

	write("b")
	assert.Regexp(t, `(?s)! terraform_data.db will be deleted and created anew\n.*triggers_replace = "a" -> "b"`,
		withTofu(f.plan("--out=saved.json")).OK().Stdout)
	withTofu(f.applySaved()).OK()

	f.WriteFile("infra/main.tf", `resource "terraform_data" "new" {
  triggers_replace = "b"
}
moved {
  from = terraform_data.db
  to   = terraform_data.new
}
output "folder" { value = abspath(path.module) }`)
	assert.Regexp(t, `(?s)terraform_data.db has moved to terraform_data.new\n.*# outputs will be changed\n\+ +folder = `,
		withTofu(f.plan("--out=saved.json")).OK().Stdout)
	withTofu(f.applySaved()).OK()

	withTofu(f.plan("--out=saved.json")).OK()
	write("c")
	withTofu(f.applySaved()).Fails("there is a change in its Terraform files and variables")
}

func TestASavedPlanIsForOneCluster(t *testing.T) {
	f := newFile(t)
	f.write(configMap("a", ""))
	f.save()
	other := f.Proxy(func(x *lab.Exchange) {
		if strings.HasSuffix(x.Path, "/namespaces/kube-system") {
			x.AnswerFrom("/api/v1/namespaces/default")
		}
	})
	f.applySaved().Kubeconfig(other.Kubeconfig).Fails("the saved plan is for the cluster", f.Config.Host)
	assert.Empty(t, other.Writes())

	// Whoever may not read kube-system knows a cluster by its address.
	restricted := f.RestrictedKubeconfig(
		rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"*"}})
	f.applySaved().Kubeconfig(restricted).Fails("kube-system")
	f.plan("--out=saved.json").Kubeconfig(restricted).OK()
	f.assertSavedIsRefused("the saved plan is for the cluster")
	f.applySaved().Kubeconfig(restricted).OK()
}

func TestOnlyAWholePlanIsSaved(t *testing.T) {
	f := newFile(t)
	f.write(configMap("a", ""))
	f.plan("--out=bootstrap.yaml").Fails("bootstrap.yaml exists, and is not a saved plan")
	f.Bootstrap("apply", "--plan=bootstrap.yaml").Fails("bootstrap.yaml is not a whole plan")
	f.write(configMap("Not_A_Name", ""))
	f.plan("--out=saved.json").Fails("the plan is not saved")
	assert.NoFileExists(t, filepath.Join(f.Home, "saved.json"))
}
