package e2e

import (
	"encoding/base64"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// terraformLab runs the terraform command on the configuration "net", whose folder is ./net.
type terraformLab struct {
	*lab.Env
	t *testing.T
}

func newTerraformLab(t *testing.T, mainTF string) terraformLab {
	t.Helper()
	e := terraformLab{Env: cluster.Env(t), t: t}
	e.WriteFile("net/main.tf", mainTF)
	e.Kubectl("label", "namespace", e.Namespace, "pod-security.kubernetes.io/enforce=restricted").OK()
	return e
}

func (e terraformLab) terraform(args ...string) *lab.Command {
	return e.Bootstrap(
		append([]string{"terraform"}, args...)...).Env("PATH=" + filepath.Dir(e.Tool("tofu")) + ":/usr/bin:/bin")
}

func (e terraformLab) inPod(verb string, flags ...string) *lab.Command {
	return e.terraform(append([]string{verb, "net", "net", "--image", e.RunnerImage()}, flags...)...)
}

func (e terraformLab) local(verb string, flags ...string) *lab.Command {
	return e.terraform(append([]string{verb, "net", "net", "--local"}, flags...)...)
}

func (e terraformLab) state() string { return e.terraform("state", "pull", "net").OK().Stdout }

func (e terraformLab) output(key string) string {
	return strings.TrimSuffix(e.terraform("output", "net", key).OK().Stdout, "\n")
}

// left lists the configuration's objects of some kinds.
func (e terraformLab) left(kinds string) []string {
	var names []string
	for _, name := range strings.Fields(e.Kubectl("get", kinds, "--output=name").OK().Stdout) {
		if strings.Contains(name, "/net") {
			names = append(names, name)
		}
	}
	return names
}

const everyTerraformKind = "configmaps,secrets,serviceaccounts,roles,rolebindings,leases,jobs,pods"

func TestTerraformLifeInAPod(t *testing.T) {
	t.Parallel()
	e := newTerraformLab(t, `
variable "size" { type = number }
variable "password" { sensitive = true }
variable "token" {}
module "label" { source = "../modules/label" }
resource "null_resource" "server" { triggers = { size = var.size } }
output "motd" { value = templatefile("templates/motd.tpl", { label = module.label.text, token = var.token }) }
output "password" {
  value     = var.password
  sensitive = true
}`)
	e.WriteFile("net/templates/motd.tpl", "${label} ${token}")
	e.WriteFile("net/terraform.tfvars", `password = "hunter2-hunter2"`)
	e.WriteFile("modules/label/main.tf", `output "text" { value = "blue" }`)
	e.Kubectl("create", "secret", "generic", "cloud", "--from-literal=TF_VAR_token=from-secret").OK()
	run := func(verb string, flags ...string) *lab.Command {
		return e.inPod(verb, append(flags, "--env-from-secret=cloud")...).Env("TF_VAR_size=1")
	}

	planned := run("plan", "--detailed-exitcode").Exits(2)
	assert.Contains(t, planned.Stdout, "null_resource.server created (server dry run)")
	e.Eventually("the plan leaves nothing", func() bool { return len(e.left(everyTerraformKind)) == 0 })

	applied := run("apply", "--output=json").OK()
	assert.Contains(t, applied.Stderr, "Apply complete! Resources: 1 added")
	assert.Contains(t, applied.Stdout, `"action": "installed"`)
	assert.NotContains(t, applied.Stdout+applied.Stderr+e.terraform("output", "net").OK().Stdout, "hunter2")
	assert.NotContains(t, e.Kubectl("get", "configmaps", "--output=yaml").OK().Stdout, "hunter2")
	assert.Equal(t, "hunter2-hunter2", e.output("password"))
	assert.Equal(t, "blue from-secret", e.output("motd"))
	assert.Contains(t, e.terraform("status", "net", "--detailed-exitcode").OK().Stdout, "secret/net.tf-state")
	first := e.state()

	for object, allowed := range map[string]string{
		"get secret/net.tf-vars": "yes", "get secret/other.tf-state": "no",
		"get configmap/other.tf-config": "no", "list secrets": "no", "create secret/net.tf-state": "no",
	} {
		args := append(
			[]string{"auth", "can-i", "--as=system:serviceaccount:" + e.Namespace + ":net.tf-runner"},
			strings.Fields(object)...)
		assert.Equal(t, allowed+"\n", e.Kubectl(args...).Run().Stdout, object)
	}

	// A previewed change is not what is stored.
	run("plan", "--var=size=2", "--detailed-exitcode").Exits(2)
	assert.Contains(t, e.terraform("apply", "net").OK().Stdout, "terraform/net unchanged")
	assert.Equal(t, first, e.state())

	assert.Contains(t, run("apply", "--var=size=2").OK().Stdout, "null_resource.server configured\nterraform/net upgraded")
	assert.Equal(t, first, e.terraform("state", "pull", "net", "--backup").OK().Stdout)
	e.Eventually("finished pods are gone", func() bool { return len(e.left("jobs,pods")) == 0 })

	require.NoError(t, os.RemoveAll(filepath.Join(e.Home, "net")))
	e.terraform("destroy", "net").Fails("null_resource.server", "--yes")
	assert.Contains(t, e.terraform("destroy", "net", "--yes").OK().Stdout, "null_resource.server deleted")
	e.Eventually("destroy leaves nothing", func() bool { return len(e.left(everyTerraformKind)) == 0 })
	e.terraform("destroy", "net").OK()
}

func TestTerraformErrorsNameTheirCause(t *testing.T) {
	t.Parallel()
	e := newTerraformLab(t, `resource "terraform_data" "a" {}`)
	e.terraform("apply", "net", "net").Fails("make image", "--local")
	e.terraform("apply", "net", "--local").Fails("no configuration is stored")
	e.local("apply", "--var=colour=red").Fails(`declares no variable "colour"`)
	e.local("apply", "--namespace=nowhere").Fails("--create-namespace")
	e.local("apply", "--retries=-1").Fails("--retries")
	assert.Empty(t, e.left(everyTerraformKind))

	e.local("apply").OK()
	e.terraform("apply", "net", "--image=cluster.invalid/missing:1", "--fail-fast=1s").
		Fails("cluster.invalid/missing:1", "ImagePull")
	assert.NotContains(t, e.Get("{.metadata.annotations}", "configmap/net.tf-config"), "missing")
	assert.Contains(t, e.terraform("apply", "net").OK().Stdout, "terraform/net unchanged")
	before := e.state()

	e.WriteFile("net/bad.tf", "\nresource \"terraform_data\" \"b\" {\n  colour = 1\n}")
	e.inPod("validate").Fails("bad.tf line 3", "Unsupported argument")
	failed := e.inPod("apply").Fails("bad.tf line 3")
	assert.NotContains(t, failed.Stderr, "trying again")
	assert.Equal(t, before, e.state())
	assert.Contains(t, e.terraform("status", "net", "--detailed-exitcode").Exits(2).Stderr,
		"the last apply did not succeed")

	e.WriteFile("net/bad.tf", "terraform {\n  backend \"s3\" {}\n}")
	e.local("apply").Fails("bad.tf:2", "backend")
}

func TestTerraformTakesOverALocalState(t *testing.T) {
	t.Parallel()
	e := newTerraformLab(t, `resource "terraform_data" "a" {}`)
	e.Tofu("-chdir=net", "apply", "-auto-approve").OK()
	e.local("apply").Fails("state push")
	e.terraform("state", "push", "net", "net/terraform.tfstate", "--state-storage=configmap").OK()
	assert.Contains(t, e.local("apply").OK().Stdout, "terraform/net unchanged")
	e.local("validate").OK()

	e.WriteFile("net/more.tf", `resource "terraform_data" "b" {}`)
	e.WriteFile("net/outputs.tf", `output "list" { value = ["<é>", 12345678901234567890] }`)
	e.local("apply").OK()
	assert.Equal(t, `["<é>",12345678901234567890]`, e.output("list"))
	assert.Equal(t, e.state(), e.Get(`{.data.terraform\.tfstate}`, "configmap/net.tf-state"))
	e.terraform("state", "push", "net", "net/terraform.tfstate").Fails("is older", "--force")
	e.terraform("state", "push", "net", "-").Stdin(`{"version":4,"serial":9,"lineage":"other"}`).Fails("lineage")
	e.terraform("state", "push", "net", "-", "--force").Stdin(`{"version":4,`).Fails("not a whole Terraform state")
	e.terraform("state", "push", "net", "net/terraform.tfstate", "--force").OK()
	assert.Contains(t, e.terraform("destroy", "net", "--yes").OK().Stderr, "1 destroyed")
}

func TestTerraformRefusesToWorkBesideTheStoredState(t *testing.T) {
	t.Parallel()
	e := newTerraformLab(t, `resource "terraform_data" "a" {}`)
	e.WriteFile("data/environment", "staging")
	e.local("apply").Env("TF_DATA_DIR="+filepath.Join(e.Home, "data")).Fails(`the workspace "staging"`, "TF_DATA_DIR")
	e.local("apply").
		Env("TF_CLI_ARGS_apply=-parallelism=2 -state-out=other.tfstate").
		Fails("TF_CLI_ARGS_apply", "-state-out")

	e.Tofu("-chdir=net", "workspace", "new", "staging").OK()
	e.Tofu("-chdir=net", "apply", "-auto-approve").OK()
	e.local("apply").Fails("state push", "terraform.tfstate.d/staging/terraform.tfstate")
}

func TestTerraformRunsGardenersObjects(t *testing.T) {
	t.Parallel()
	e := newTerraformLab(t, "")
	e.Apply(`
apiVersion: v1
kind: ConfigMap
metadata: {name: net.infra.tf-config, finalizers: [gardener.cloud/terraformer]}
data: {main.tf: 'resource "terraform_data" "a" { input = var.zone }', variables.tf: 'variable "zone" {}'}
---
apiVersion: v1
kind: Secret
metadata: {name: net.infra.tf-vars, finalizers: [gardener.cloud/terraformer]}
stringData: {terraform.tfvars: zone = "north"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: net.infra.tf-state, labels: {owner: gardener}, finalizers: [gardener.cloud/terraformer]}
data: {terraform.tfstate: ""}`)
	stored := func() string {
		return e.Get(`{.metadata.labels.owner} {.data.terraform\.tfstate}`, "configmap/net.infra.tf-state")
	}
	runner := func(args ...string) *lab.Command {
		return e.Bootstrap(append([]string{"terraformer"}, args...)...).Env("PATH=" + filepath.Dir(e.Tool("tofu")))
	}

	e.terraform("apply", "net.infra", "--image", e.RunnerImage()).OK()
	assert.Regexp(t, `(?s)^gardener .*"north"`, stored())
	assert.Contains(t, e.Bootstrap("status", "-n", e.Namespace).OK().Stderr, "terraform/net.infra")
	runner("plan", "--zap-log-level=info", "--configuration-configmap-name=net.infra.tf-config",
		"--variables-secret-name=net.infra.tf-vars", "--state-configmap-name=net.infra.tf-state").OK()

	e.WriteFile("mounts/tf/main.tf", "variable \"zone\" {}\n"+`resource "terraform_data" "a" { input = var.zone }`)
	e.WriteFile("mounts/tfvars/terraform.tfvars", `zone = "south"`)
	runner("plan", "--base-dir=mounts").Env("TF_STATE_CONFIG_MAP_NAME=net.infra.tf-state").Exits(2)
	runner("apply", "--base-dir=mounts").Env("TF_STATE_CONFIG_MAP_NAME=net.infra.tf-state").OK()
	assert.Contains(t, stored(), `"south"`)

	e.terraform("destroy", "net.infra", "--local", "--yes").OK()
	e.Eventually("destroy leaves nothing", func() bool { return len(e.left(everyTerraformKind)) == 0 })
}

func TestTerraformKeepsAStateOf20MiB(t *testing.T) {
	t.Parallel()
	e := newTerraformLab(t, `
resource "terraform_data" "large" {
  triggers_replace = "NOISE"
  lifecycle { ignore_changes = all }
}`)
	e.local("apply").OK()
	random := make([]byte, 15<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	noise := base64.StdEncoding.EncodeToString(random)
	e.terraform("state", "push", "net", "-", "--force").Stdin(strings.Replace(e.state(), "NOISE", noise, 1)).OK()

	e.WriteFile("net/more.tf", `resource "terraform_data" "more" {}`)
	assert.Contains(t, e.inPod("apply").OK().Stdout, "terraform_data.more created\nterraform/net upgraded")
	current, backup := e.state(), e.terraform("state", "pull", "net", "--backup").OK().Stdout
	assert.True(t, strings.Contains(current, noise) && strings.Contains(current, `"more"`))
	assert.True(t, strings.Contains(backup, noise) && !strings.Contains(backup, `"more"`))

	// A tool that knows only the one key fails on it.
	head := e.Kubectl("get", "secret/net.tf-state",
		`--template={{index .data "terraform.tfstate" | base64decode}}`).OK().Stdout
	e.WriteFile("old/terraform.tfstate", head)
	e.Tofu("-chdir=old", "state", "list").Fails("state file")
}

func TestTerraformRetriesUnderAnotherAccount(t *testing.T) {
	t.Parallel()
	e := newTerraformLab(t, twoResources("exit 7"))
	e.Kubectl("create", "serviceaccount", "cloud").OK()
	failed := e.inPod("apply", "--service-account=cloud", "--retries=1").
		Fails("main.tf line 5", "local-exec provisioner error")
	assert.Equal(t, 2, strings.Count(failed.Stderr, atTheGate))
	assert.Contains(t, failed.Stdout, "terraform_data.first created")

	e.WriteFile("net/main.tf", twoResources("true"))
	e.inPod("apply", "--service-account=cloud", "--wait=false").OK()
	assert.Equal(t, "cloud", e.Get("{.spec.template.spec.serviceAccountName}", "job/net-tf-job"))
	e.Kubectl("wait", "job/net-tf-job", "--for=condition=Complete", "--timeout=3m").OK()
	e.terraform("status", "net", "--detailed-exitcode").OK()

	t.Log("The apply still counts as done once a plan has cleared its Job away")
	e.local("plan", "--detailed-exitcode").OK()
	e.terraform("status", "net", "--detailed-exitcode").OK()
	assert.Contains(t, e.local("apply").OK().Stdout, "terraform/net unchanged")
}

func TestTerraformAsAStepOfAFile(t *testing.T) {
	t.Parallel()
	e := newTerraformLab(t, `
variable "zones" { type = list(string) }
resource "terraform_data" "vpc" { input = join("+", var.zones) }
output "vpc" { value = terraform_data.vpc.output }
output "password" {
  value     = "hunter2-${terraform_data.vpc.output}"
  sensitive = true
}`)
	e.WriteFile("bootstrap.yaml", `
apiVersion: bootstrap/v1
kind: Bootstrap
name: infra
namespace: `+e.Namespace+`
recordNamespace: `+e.Namespace+`
vars: {zone: {}}
steps:
  - name: net
    terraform: {dir: net, image: "`+e.RunnerImage()+`", vars: {zones: [a, "${var.zone}"]}}
  - name: settings
    manifests:
      objects:
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {vpc: "${step.net.vpc}",
          password: "${step.net.password}"}}`)
	run := func(args ...string) *lab.Command { return e.Bootstrap(append(args, "-f", e.Home)...).Dir(t.TempDir()) }

	assert.Contains(t, run("plan", "--var=zone=b", "--detailed-exitcode").Exits(2).Stdout, "known after net")
	applied := run("apply", "--var=zone=b", "-o", "yaml").OK()
	assert.NotContains(t, applied.Stdout+applied.Stderr, "hunter2")
	assert.Equal(t, "a+b hunter2-a+b", e.Get("{.data.vpc} {.data.password}", "configmap/settings"))
	run("plan", "--var=zone=b", "--detailed-exitcode").OK()
	run("status", "--var=zone=b", "--detailed-exitcode").OK()

	require.NoError(t, os.RemoveAll(filepath.Join(e.Home, "net")))
	assert.Regexp(t, `(?s)configmap/settings deleted.*terraform_data.vpc deleted`, run("destroy", "--yes").OK().Stdout)
	e.Eventually("destroy leaves nothing", func() bool { return len(e.left(everyTerraformKind)) == 0 })
}
