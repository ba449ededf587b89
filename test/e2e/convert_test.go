package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

func TestConvertEvaluatesAsOpenTofuDoes(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	text, err := os.ReadFile(e.Path("test/e2e/testdata/expressions.hcl"))
	require.NoError(t, err)
	expressions := strings.Split(strings.TrimSpace(string(text)), "\n")
	locals := "variable a {}\nvariable b {}\nvariable c { type = list(number) }\nlocals {\nall = {\n"
	for i, expression := range expressions {
		locals += fmt.Sprintf("e%d = jsonencode(%s)\n", i, expression)
	}
	for _, dir := range []string{"ours", "theirs"} {
		e.WriteFile(dir+"/locals.tf", locals+"}\n}")
		e.WriteFile(dir+"/files/a.txt", "one\n")
		e.WriteFile(dir+"/files/deep/b.tpl", "%{ for n in names ~}\n${upper(n)},\n%{ endfor ~}")
		e.WriteFile(dir+"/terraform.tfvars", `a = "tfvars"`)
		e.WriteFile(dir+"/given.tfvars", "a = \"file\"\nb = \"file\"")
	}
	e.WriteFile("theirs/main.tf", `output "all" { value = local.all }`)
	e.WriteFile("ours/main.tf",
		"resource \"helm_release\" \"a\" {\nname = \"a\"\nchart = \"c\"\nvalues = [jsonencode(local.all)]\n}")

	var want map[string]string
	e.Tofu("-chdir=theirs", "apply", "-auto-approve", "-var=a=flag", "-var-file=given.tfvars",
		"-var=b=flag").Env("TF_VAR_a=env", "TF_VAR_c=[1,2]").
		OK()
	require.NoError(t, json.Unmarshal([]byte(e.Tofu("-chdir=theirs", "output", "-json", "all").OK().Stdout), &want))
	var got struct {
		Steps []struct {
			Release struct{ Values map[string]string }
		}
	}
	converted := e.Bootstrap("convert", "ours", "--var=a=flag", "--var-file=ours/given.tfvars",
		"--var=b=flag").Env("TF_VAR_a=env", "TF_VAR_c=[1,2]").
		OK()
	require.NoError(t, yaml.Unmarshal([]byte(converted.Stdout), &got))
	require.Len(t, want, len(expressions))
	for i, expression := range expressions {
		key := fmt.Sprintf("e%d", i)
		assert.Equal(t, want[key], got.Steps[0].Release.Values[key], expression)
	}
}

func TestPlanFindsNothingAfterTheHelmProvider(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	require.NoError(t, os.CopyFS(e.Home+"/platform", os.DirFS(e.Path("test/e2e/testdata/provider"))))
	const password = "hunter2: hunter2"
	variables := []string{
		"TF_VAR_namespace=" + e.Namespace,
		"TF_VAR_kubeconfig=" + e.Kubeconfig,
		"TF_VAR_password=" + password,
	}
	tofu := func(args ...string) *lab.Command {
		return e.Tofu(append([]string{"-chdir=platform"}, args...)...).Env(variables...)
	}
	// The provider block alone says where the cluster is.
	bootstrap := func(args ...string) *lab.Command { return e.Bootstrap(args...).Env(variables...).Kubeconfig("nowhere") }
	revisions := func() string { return e.Get("{.items[*].metadata.name}", "secrets", "-l", "owner=helm") }
	tofu("init", "-plugin-dir", e.Tool("provider-helm")).OK()
	tofu("apply", "-auto-approve").OK()
	applied := revisions()
	require.Len(t, strings.Fields(applied), 3)

	planned := bootstrap("plan", "-f", "platform", "--detailed-exitcode").OK()
	assert.Contains(t, planned.Stdout, "\n3 steps unchanged\n")
	bootstrap("status", "-f", "platform", "--detailed-exitcode").OK()
	changed := bootstrap("plan", "-f", "platform", "--detailed-exitcode", "--var=password=other-password").Exits(2)
	assert.NotContains(t, changed.Stdout+changed.Stderr, "other-password")
	bootstrap("destroy", "-f", "platform").Fails("convert")

	converted := bootstrap("convert", "platform").OK()
	assert.NotContains(t, converted.Stdout+converted.Stderr, "hunter2")
	for _, name := range []string{"releases.tf", "modules"} {
		require.NoError(t, os.RemoveAll(e.Home+"/platform/"+name))
	}
	e.WriteFile("platform/removed.tf", converted.Stderr)
	tofu("apply", "-auto-approve").OK()
	assert.Empty(t, tofu("state", "list").OK().Stdout)

	e.WriteFile("platform/bootstrap.yaml", converted.Stdout+"recordNamespace: "+e.Namespace)
	e.Bootstrap("apply", "-f", "platform").Fails("TF_VAR_password")
	e.Bootstrap("apply", "-f", "platform").Env(variables...).OK()
	assert.Equal(t, applied, revisions())
	e.Bootstrap("destroy", "-f", "platform", "--yes").OK()
	assert.Empty(t, revisions())
}

func TestApplyTerraformFiles(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	namespace := e.Namespace + "-made"
	defer e.Kubectl("delete", "namespace", namespace, "--wait=false", "--ignore-not-found").OK()
	e.WriteFile("main.tf", `
provider "helm" {
  kubernetes { host = aws_eks_cluster.main.endpoint }
}
resource "aws_eks_cluster" "main" {}
resource "helm_release" "web" {
  name      = "web"
  namespace = kubernetes_namespace.shop.id
  chart     = "`+e.Path("test/e2e/testdata/provider/chart")+`"
  set {
    name  = "cluster"
    value = aws_eks_cluster.main.name
  }
}
resource "kubernetes_namespace" "shop" {
  metadata { name = "`+namespace+`" }
}`)
	args := []string{"-f", "main.tf"}
	with := func(verb string, flags ...string) *lab.Command {
		args = append(args, flags...)
		return e.Bootstrap(append([]string{verb}, args...)...)
	}
	with("plan").Fails("main.tf:12", "--input 'aws_eks_cluster.main.name=VALUE'")
	with("plan", "--input=aws_eks_cluster.main.name=blue").Fails("main.tf:2", "--context")
	assert.Contains(t, with("plan", "--context", lab.Context).OK().Stderr, "main.tf:5: aws_eks_cluster.main")
	with("apply").Fails("--skip-unsupported", "aws_eks_cluster.main")
	with("apply", "--skip-unsupported").OK()
	assert.Contains(t, e.Get("{.data.values}", "-n", namespace, "configmap/web"), "blue")
	with("plan", "--detailed-exitcode").OK()
	with("apply", "--prune").Fails("no record")
}
