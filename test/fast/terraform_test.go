package fast

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// storeLikeTerraformer makes the objects of the configuration net as Gardener's Terraformer has them.
func storeLikeTerraformer(e *lab.Env, mainTF, state string) {
	e.Kubectl("create", "configmap", "net.tf-config", "--from-literal=main.tf="+mainTF).OK()
	e.Kubectl("create", "secret", "generic", "net.tf-vars", "--from-literal=terraform.tfvars=").OK()
	e.Kubectl("create", "configmap", "net.tf-state", "--from-literal=terraform.tfstate="+state).OK()
}

func terraformPod(t *testing.T, e *lab.Env) corev1.PodTemplateSpec {
	t.Helper()
	job, err := e.Client.BatchV1().Jobs(e.Namespace).Get(t.Context(), "net-tf-job", metav1.GetOptions{})
	require.NoError(t, err)
	return job.Spec.Template
}

func TestTerraformsPodKeepsTheSettingsOfTheLastApply(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	storeLikeTerraformer(e, "", "")
	e.Kubectl("create", "secret", "generic", "cloud").OK()
	e.Kubectl("create", "priorityclass", e.Namespace, "--value=1").OK()
	e.Bootstrap("terraform", "apply", "net", "--wait=false", "--image=runner:1", "--env-from-secret=cloud",
		"--pod-labels=team=net", "--pod-annotations=example.com/role=a:b", "--requests=cpu=2", "--limits=memory=100Mi",
		"--toleration=infra=true:NoSchedule", "--toleration=spot", "--node-selector=pool=infra",
		"--priority-class-name="+e.Namespace).OK()

	applied := terraformPod(t, e)
	container := applied.Spec.Containers[0]
	assert.Equal(t, "net", applied.Labels["team"])
	assert.Equal(t, "a:b", applied.Annotations["example.com/role"])
	assert.Equal(t, "2", container.Resources.Requests.Cpu().String())
	assert.Equal(t, "100Mi", container.Resources.Limits.Memory().String())
	assert.NotContains(t, container.Resources.Requests, corev1.ResourceMemory, "the default would be above the limit")
	assert.Equal(t, []corev1.Toleration{
		{Key: "infra", Operator: "Equal", Value: "true", Effect: "NoSchedule"}, {Key: "spot", Operator: "Exists"},
	}, applied.Spec.Tolerations)
	assert.Equal(t, map[string]string{"pool": "infra"}, applied.Spec.NodeSelector)
	assert.Equal(t, e.Namespace, applied.Spec.PriorityClassName)

	e.Bootstrap("terraform", "destroy", "net", "--yes", "--wait=false", "--node-selector=pool=other").OK()
	destroying := terraformPod(t, e).Spec
	assert.Equal(t, "destroy", destroying.Containers[0].Args[0])
	assert.Equal(t, "other", destroying.NodeSelector["pool"])
	destroying.Containers[0].Args[0], destroying.NodeSelector = "apply", applied.Spec.NodeSelector
	assert.Equal(t, applied.Spec, destroying)

	e.Kubectl("delete", "job/net-tf-job").OK()
	plan := e.Bootstrap("terraform", "plan", "net").Start()
	plan.WaitFor("running terraform plan")
	assert.Equal(t, "runner:1 cloud net a:b", e.Get(`{..image} {..secretRef.name} {.metadata.labels.team} `+
		`{.metadata.annotations.example\.com/role}`, "pod/net-tf-pod"))
	plan.Signal(os.Interrupt)
	plan.Wait()
}

func TestTerraformsPodInAFile(t *testing.T) {
	f := newFile(t)
	f.WriteFile("net/main.tf", "")
	write := func(fields string) {
		f.writeSteps("{name: net, wait: false, terraform: {dir: net, image: 'runner:1', " + fields + "}}")
	}
	for fields, complaint := range map[string]string{
		"resources: {limits: {memory: lots}}":                   `"lots" is not a quantity`,
		"resources: {limits: {ram: 1Gi}}":                       `"ram" is not a resource`,
		"resources: {requests: {cpu: 2}, limits: {cpu: 0.5}}":   "2 of cpu is more than the limit, 0.5",
		"tolerations: [{key: a, effect: Never}]":                `"Never" is not one of`,
		"tolerations: [{effect: NoSchedule}]":                   "is needed unless the operator is Exists",
		"podLabels: {kubectl-bootstrap/terraform: other}":       "is the plugin's own",
		"nodeSelector: {pool: not a label}":                     "nodeSelector",
		"tolerations: [{key: a, operator: Exists, value: 'b'}]": "must be empty",
	} {
		write(fields)
		f.apply().Fails(complaint)
	}
	write("resources: {limits: {cpu: 1}}, tolerations: [{operator: Exists, effect: NoExecute, tolerationSeconds: 60}]")
	f.apply().OK()
	assert.Equal(t, "1 60", f.Get("{..limits.cpu} {..tolerationSeconds}", "job/net-tf-job"))
}

func TestTerraformMakesNoPodThatCannotStart(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	e.WriteFile("net/main.tf", "")
	proxy := e.Proxy(nil)
	for _, verb := range []string{"apply", "plan"} {
		for flag, missing := range map[string]string{
			"--env-from-secret": "secret/typo", "--service-account": "serviceaccount/typo",
			"--priority-class-name": "priorityclass.scheduling.k8s.io/typo",
		} {
			e.Bootstrap("terraform", verb, "net", "net", "--image=runner:1", flag+"=typo").Kubeconfig(proxy.Kubeconfig).
				Fails("the pod needs " + missing)
		}
	}
	e.Bootstrap("terraform", "apply", "net", "net", "--local", "--toleration=a").Fails("--local", "runs no pod")
	assert.Empty(t, proxy.Writes())
}

func TestTerraformSaysHowToUpgradeAnOldState(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	const old = `{"version":3,"terraform_version":"0.11.14","serial":4,"lineage":"l","modules":[{"path":["root"],` +
		`"resources":{"null_resource.a":{"type":"null_resource","primary":{"id":"1"},"provider":"provider.null"}}}]}`
	storeLikeTerraformer(e, `resource "null_resource" "a" {}`, old)
	proxy := e.Proxy(nil)
	refusal := e.Bootstrap("terraform", "apply", "net", "--image=runner:1").Kubeconfig(proxy.Kubeconfig).Fails("-/null")
	e.Bootstrap("terraform", "destroy", "net", "--yes", "--image=runner:1").Kubeconfig(proxy.Kubeconfig).Fails("-/null")
	assert.Empty(t, proxy.Writes())
	path := "PATH=" + filepath.Dir(e.Tool("tofu"))
	e.Bootstrap("terraform", "plan", "net", "--local").Env(path).Fails("-/null")

	steps := regexp.MustCompile(`(?m)^ +((?:kubectl bootstrap|tofu) .*)$`).FindAllString(refusal.Stderr, -1)
	require.Len(t, steps, 3)
	e.Command("/bin/sh", "-ec", strings.ReplaceAll(strings.Join(steps, "\n"), "kubectl bootstrap", e.Plugin())).
		Env(path).OK()
	assert.Contains(t, e.Bootstrap("terraform", "state", "pull", "net").OK().Stdout, "/hashicorp/null")
	assert.Equal(t, old, strings.TrimSpace(e.Bootstrap("terraform", "state", "pull", "net", "--backup").OK().Stdout))
	e.Bootstrap("terraform", "apply", "net", "--image=runner:1", "--wait=false").OK()
}

func TestTerraformsPlanIsNotReadFromItsText(t *testing.T) {
	f := newFile(t)
	f.WriteFile("net/main.tf", `variable "password" { sensitive = true }
variable "token" {}
resource "terraform_data" "a" {
  for_each = toset(["x will be destroyed"])
  input    = { password = var.password, config = jsonencode({ token = var.token }), big = 12345678901234567890 }
}`)
	f.writeWithPassword(`hunter2"<hunter2>`,
		`{name: net, terraform: {dir: net, local: true, vars: {password: hunter2-plain, token: "${var.password}"}}}`)
	planned := f.plan().Env("PATH=" + filepath.Dir(f.Tool("tofu"))).OK()
	assertMasked(t, planned)
	assert.Contains(t, planned.Stdout, `terraform_data.a["x will be destroyed"] will be created`)
	assert.Contains(t, planned.Stdout, "+ input.big = 12345678901234567890\n")
	assert.Contains(t, planned.Stdout, "+ input.password = (sensitive value)\n")
}

// runPod does what the pod of the configuration net does, with an environment.
func runPod(e *lab.Env, command string, environment ...string) *lab.Command {
	return e.Bootstrap("terraformer", command, "--configuration-configmap-name=net.tf-config",
		"--variables-secret-name=net.tf-vars", "--state-configmap-name=net.tf-state").
		Env(append(environment, "POD_NAME=net", "PATH="+filepath.Dir(e.Tool("tofu")))...)
}

func TestTerraformMasksWhatItsPodGetsFromSecrets(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	storeLikeTerraformer(e, `variable "a" { sensitive = true }
variable "b" {
  type      = list(string)
  sensitive = true
}
variable "api_token" {}
variable "region" {}
resource "terraform_data" "copies" { input = [var.a, var.region] }
output "all" { value = [terraform_data.copies.output, nonsensitive(var.b), var.api_token] }`, "")
	environment := []string{
		"TF_VAR_a=hunter2-a", `TF_VAR_b=["hunter2-b"]`, "TF_VAR_api_token=hunter2-token", "TF_VAR_region=eu-west-1",
	}
	check := func(result lab.Result) {
		t.Helper()
		assert.NotContains(t, result.Stdout+result.Stderr, "hunter2")
		assert.Contains(t, result.Stdout, "eu-west-1")
	}
	check(runPod(e, "apply", environment...).OK())

	t.Log("Only the state has the value that a new one replaces")
	environment[0] = "TF_VAR_a=hunter2-new"
	check(runPod(e, "plan", environment...).Exits(2))

	t.Log("The outputs do not pass through the pod")
	e.WriteFile("cloud.env", strings.Join(environment, "\n"))
	e.Kubectl("create", "secret", "generic", "cloud", "--from-env-file=cloud.env").OK()
	e.Bootstrap("terraform", "apply", "net", "--wait=false", "--image=runner:1", "--env-from-secret=cloud").OK()
	check(e.Bootstrap("terraform", "output", "net").OK())
	check(e.Bootstrap("terraform", "status", "net", "-ojson").OK())
}

func TestALocalRunDoesNotDropThePodsSettings(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	storeLikeTerraformer(e, `resource "terraform_data" "a" {}`, "")
	terraform := func(args ...string) *lab.Command {
		return e.Bootstrap(append([]string{"terraform"}, args...)...).Env("PATH=" + filepath.Dir(e.Tool("tofu")))
	}
	e.Kubectl("create", "secret", "generic", "cloud").OK()
	terraform("apply", "net", "--wait=false", "--image=runner:1", "--env-from-secret=cloud").OK()
	const launch = "{.metadata.annotations.kubectl-bootstrap/launch}"
	remembered := e.Get(launch, "configmap/net.tf-config")
	require.Contains(t, remembered, "cloud")

	terraform("apply", "net", "--local").Fails("secret/cloud", "--force")
	terraform("plan", "net", "--local").Fails("secret/cloud", "--force")
	terraform("destroy", "net", "--local", "--yes").Fails("secret/cloud", "--force")
	terraform("apply", "net", "--local", "--force").OK()
	assert.Equal(t, remembered, e.Get(launch, "configmap/net.tf-config"))
	terraform("status", "net", "--detailed-exitcode").OK()

	t.Log("A pod that never starts is a failed apply, and its settings are not kept")
	proxy := e.Proxy(func(x *lab.Exchange) {
		if x.Method == http.MethodPost && strings.HasSuffix(x.Path, "/jobs") {
			x.Fail(http.StatusForbidden, "no such image")
		}
	})
	terraform("apply", "net", "--image=typo:1").Kubeconfig(proxy.Kubeconfig).Fails("no such image")
	assert.Equal(t, remembered, e.Get(launch, "configmap/net.tf-config"))
	assert.Contains(t, terraform("status", "net", "--detailed-exitcode").Exits(2).Stderr, "last apply did not succeed")

	terraform("destroy", "net", "--local", "--force", "--yes").Env("TF_CLI_ARGS_plan=-nonsense").Fails("plan failed")
	assert.Contains(t, terraform("status", "net", "--detailed-exitcode").Exits(2).Stderr, "last destroy did not succeed")
}
