package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// requireServing checks, without waiting, that OLM works and that all its pods run an image.
func (o olmLab) requireServing(image string) {
	o.t.Helper()
	require.Equal(o.t, "True", o.Get(`{.status.conditions[?(@.type=="Available")].status}`, packagesAPI))
	rollouts := o.Get(
		`{range .items[*]}{.spec.template.spec.containers[0].image} {.status.updatedReplicas}/{.status.replicas} {end}`,
		"-n",
		"olm",
		"deployment/olm-operator",
		"deployment/catalog-operator",
		"deployment/packageserver",
	)
	require.Equal(o.t, strings.ReplaceAll("IMAGE 1/1 IMAGE 1/1 IMAGE 2/2 ", "IMAGE", image), rollouts)
}

// installLikeUpstream creates the release's objects, as install.sh and operator-sdk do.
func (o olmLab) installLikeUpstream(version string) {
	o.t.Helper()
	o.Kubectl("create", "-f", "-").Stdin(o.file(version, "crds.yaml")).OK()
	o.Kubectl("wait", "--for=condition=Established", "-f", "-").Stdin(o.file(version, "crds.yaml")).OK()
	o.Kubectl("create", "-f", "-").
		Stdin(strings.ReplaceAll(o.file(version, "olm.yaml"), "Policy: Always", "Policy: IfNotPresent")).OK()
	o.Eventually("packageserver has succeeded", func() bool {
		return o.Get("{.status.phase}", "-n", "olm", "csv/packageserver") == "Succeeded"
	})
}

func TestOLMLifeCycle(t *testing.T) {
	o := withOLMImages(t)
	before := o.Snapshot(lab.SharedObjects)
	o.Bootstrap("olm", "status", "--detailed-exitcode").Exits(2)

	t.Log("A preview of an empty cluster")
	proxy := o.Proxy(nil)
	step := soleStep(t, o.install("--dry-run", "--detailed-exitcode", "-ojson").Kubeconfig(proxy.Kubeconfig).Exits(2))
	assert.Equal(t, report.Absent, step.State)
	assert.Len(t, step.Changes, 22)
	assert.Empty(t, proxy.Writes())

	t.Log("An install from a mirror")
	mirror := httptest.NewServer(http.FileServer(http.Dir(o.releases)))
	defer mirror.Close()
	step = soleStep(t, o.install("--source", mirror.URL, "-ojson").OK())
	assert.Equal(t, report.Installed, step.Action)
	assert.Equal(t, report.Outputs{"subscription_resource": "subscriptions.operators.coreos.com", "version": "v0.26.0"},
		step.Outputs)
	o.requireServing(o.image("v0.26.0"))

	t.Log("A rerun needs no mirror and writes nothing, although OLM has rewritten its CSV")
	mirror.Close()
	step = soleStep(t, o.install("--source", mirror.URL, "--version=0.26.0", "-ojson").Kubeconfig(proxy.Kubeconfig).OK())
	assert.Equal(t, report.Unchanged, step.Action)
	assert.Empty(t, proxy.Writes())
	status := o.Bootstrap("olm", "status", "--detailed-exitcode").OK()
	assert.Regexp(t, `(?m)^deployment.apps/packageserver +2/2`, status.Stdout)
	assert.Regexp(t, `v0.26.0, ready`, status.Stderr)
	assert.Equal(t, "olm", soleStep(t, o.Bootstrap("status", "-n", "olm", "-ojson").OK()).Type)

	t.Log("Drift")
	o.Kubectl("delete", "clusterrole", "aggregate-olm-view").OK()
	assert.Equal(t, report.Drifted, soleStep(t, o.Bootstrap("olm", "status", "-ojson").OK()).State)
	step = soleStep(t, o.install("-ojson").OK())
	assert.Equal(t, report.Repaired, step.Action)
	assert.Equal(t, []string{"clusterrole.rbac.authorization.k8s.io/aggregate-olm-view created"}, changedObjects(step))

	t.Log("An upgrade")
	step = soleStep(t, o.install("--version=latest", "--default-catalog=false", "-ojson").OK())
	assert.Equal(t, report.Upgraded, step.Action)
	assert.Equal(t, "v0.28.0", step.Outputs["version"])
	assert.Contains(t, changedObjects(step), "catalogsource.operators.coreos.com/operatorhubio-catalog deleted")
	o.requireServing(o.image("v0.28.0"))

	t.Log("The newer version is kept, with its files or without")
	assert.Equal(t, report.Unchanged,
		soleStep(t, o.install("--default-catalog=false", "-ojson").Kubeconfig(proxy.Kubeconfig).OK()).Action)
	assert.Contains(t, o.Bootstrap("olm", "--source", o.Home).Kubeconfig(proxy.Kubeconfig).OK().Stderr,
		"leaving OLM v0.28.0 as it is")
	o.install("--version=v0.26.0").Kubeconfig(proxy.Kubeconfig).Fails("v0.28.0 is installed", "--force")
	assert.Empty(t, proxy.Writes())
	o.install("--version=v0.26.0", "--force").OK()
	o.requireServing(o.image("v0.26.0"))

	t.Log("An uninstall leaves nothing, not even a group's role that has lost its labels")
	o.Kubectl("create", "clusterrole", "olm.og.gone.admin-1", "--verb=get", "--resource=pods").OK()
	assert.Equal(t, report.Removed, soleStep(t, o.Bootstrap("olm", "uninstall", "-ojson").OK()).Action)
	assert.Empty(t, o.Get("{.items[*].metadata.name}", "namespace", "olm", "operators", "--ignore-not-found"))
	o.Matches(lab.SharedObjects, before)
	assert.Equal(t, report.Unchanged, soleStep(t, o.Bootstrap("olm", "uninstall", "-ojson").OK()).Action)
}

func TestOLMAdoptsAnUpstreamInstall(t *testing.T) {
	o := withOLMImages(t)
	o.installLikeUpstream("v0.26.0")
	identities := func() string {
		return o.Get("{.items[*].metadata.uid}", "-n", "olm", "deployments,clusterserviceversions,operatorgroups")
	}
	before := identities()
	assert.Equal(t, "v0.26.0", soleStep(t, o.Bootstrap("olm", "status", "-ojson").OK()).Version)
	o.install("--dry-run", "--detailed-exitcode").OK()

	// The next version drops a ClusterRole, and changes the Deployments' strategy.
	documents := strings.Split(o.file("v0.28.0", "olm.yaml"), "---\n")
	documents = slices.DeleteFunc(documents, func(text string) bool {
		return strings.Contains(text, "name: aggregate-olm-edit")
	})
	o.WriteFile("mirror/v0.28.0/olm.yaml", strings.Join(documents, "---\n"))
	o.WriteFile("mirror/v0.28.0/crds.yaml", o.file("v0.28.0", "crds.yaml"))
	require.NoError(t, os.Symlink(filepath.Join(o.releases, "v0.26.0"), filepath.Join(o.Home, "mirror", "v0.26.0")))
	step := soleStep(t, o.install("--source=mirror", "--version=0.28.0", "-ojson").OK())
	assert.Contains(t, changedObjects(step), "clusterrole.rbac.authorization.k8s.io/aggregate-olm-edit deleted")
	assert.Equal(t, before, identities())
	o.requireServing(o.image("v0.28.0"))

	t.Log("NetworkPolicies are OLM's from v0.32 on")
	o.Apply(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy,
  metadata: {name: default-allow-all, namespace: operators}, spec: {podSelector: {}, ingress: [{}]}}`)
	assert.NotContains(t, o.Bootstrap("olm", "uninstall", "--dry-run").OK().Stdout, "default-allow-all deleted")
	o.Kubectl("label", "-n", "olm", "csv/packageserver", "olm.version=v0.32.0", "--overwrite").OK()

	t.Log("An uninstall keeps what is the user's")
	o.Kubectl("create", "deployment", "mine", "-n", "operators", "--replicas=0", "--image", lab.Busybox).OK()
	o.Apply(`{apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: mine}}`)
	step = soleStep(t, o.Bootstrap("olm", "uninstall", "-ojson").OK())
	assert.Contains(t, changedObjects(step), "networkpolicy.networking.k8s.io/default-allow-all deleted")
	require.Len(t, step.Kept, 2)
	assert.Equal(t, "customresourcedefinition.apiextensions.k8s.io/operatorgroups.operators.coreos.com",
		step.Kept[0].Object)
	assert.Contains(t, step.Kept[1].Reason, "deployment.apps/mine")
	assert.Equal(t, "operators Active",
		o.Get("{.items[*].metadata.name} {.items[*].status.phase}", "namespace", "olm", "operators", "--ignore-not-found"))
	assert.Equal(t, report.Absent, soleStep(t, o.Bootstrap("olm", "status", "-ojson").OK()).State)
}

func TestOLMFinishesAHalfInstallAndFreesAWedgedCluster(t *testing.T) {
	o := withOLMImages(t)
	before := o.Snapshot(lab.SharedObjects)
	o.Kubectl("create", "-f", "-").Stdin(o.file("v0.28.0", "crds.yaml")).OK()

	t.Log("Without waiting, the output's CRD can be used at once")
	args := []string{"--version=v0.28.0", "--image=cluster.invalid/absent:1", "--image-pull-policy=Never"}
	output := o.install(
		append(args, "--wait=false", "-ojsonpath={.steps[0].outputs.subscription_resource}")...).OK().Stdout
	o.Kubectl("get", output).OK()
	o.install(append(args, "--fail-fast=1s")...).Fails("olm-operator", "ErrImageNeverPull", "cluster.invalid/absent:1")

	image := mirroredOLM
	if lab.RealImages() {
		image = o.image("v0.28.0")
	}
	o.install("--version=v0.28.0", "--image", image).OK()
	o.requireServing(image)
	assert.Contains(t, o.Get("{.spec.template.spec.containers[0].args}", "-n", "olm", "deployment/catalog-operator"),
		image)

	t.Log("With olm-operator gone first, nothing removes the CSV's finalizer or the APIService")
	o.Kubectl("delete", "-n", "olm", "deployment/olm-operator", "--cascade=foreground").OK()
	o.Kubectl("delete", "--ignore-not-found", "--wait=false", "-f", "-").Stdin(o.file("v0.28.0", "olm.yaml")).OK()
	o.Kubectl("wait", "--for=condition=Available=false", packagesAPI, "--timeout=2m").OK()
	bystander := o.NewNamespace()
	o.Kubectl("delete", "namespace", bystander, "--wait=false").OK()

	o.install("--version=v0.28.0").Fails("namespace olm is being deleted", "olm uninstall")
	o.Bootstrap("olm", "uninstall").OK()
	o.Matches(lab.SharedObjects, before)
	o.Kubectl("wait", "--for=delete", "namespace/"+bystander, "--timeout=2m").OK()
}

func TestOLMLeavesADistributionsOwnAlone(t *testing.T) {
	e := cluster.Env(t)
	e.Kubectl("create", "deployment", "olm-operator", "--replicas=0", "--image", lab.Busybox).OK()
	t.Cleanup(func() { e.Kubectl("delete", "deployment", "olm-operator").OK() })
	proxy := e.Proxy(nil)

	for _, args := range [][]string{{"olm", "--source", e.Home}, {"olm", "status"}, {"olm", "uninstall", "--force"}} {
		result := e.Bootstrap(append(args, "-ojson")...).Kubeconfig(proxy.Kubeconfig).OK()
		assert.Contains(t, result.Stderr, "leaving alone the cluster's own OLM, which runs in namespace "+e.Namespace)
		assert.Equal(t, report.Unchanged, soleStep(t, result).Action)
	}
	assert.Empty(t, proxy.Writes())
}

func TestOLMBadInputWritesNothing(t *testing.T) {
	t.Parallel()
	o := newOLMLab(t)
	proxy := o.Proxy(nil)
	cut, _, _ := strings.Cut(o.file("v0.26.0", "olm.yaml"), "  apiservicedefinitions:")
	o.WriteFile("cut/v0.26.0/olm.yaml", cut)

	for message, args := range map[string][]string{
		"the folder has v0.26.0, ":                    o.installArgs("--version=0.1.2"),
		"v0.45.0 was published with no release files": o.installArgs("--version=0.45.0"),
		`--version: "newest" is neither`:              o.installArgs("--version=newest"),
		`--image-pull-policy: "often" is not one of`:  o.installArgs("--image-pull-policy=often"),
		"is not OLM's complete olm.yaml":              o.installArgs("--source=cut"),
		"leave out -n":                                o.installArgs("-n", "elsewhere"),
		"kubectl bootstrap olm`":                      {"operator", "widget"},
		`--catalog: "demo" is not NAMESPACE/NAME`:     {"operator", "widget", "--catalog=demo"},
		`--version: "1.0" is not a version`:           {"operator", "widget", "--version=1.0"},
	} {
		o.Bootstrap(args...).Kubeconfig(proxy.Kubeconfig).Fails(message)
	}
	assert.Empty(t, proxy.Writes())
	o.install().Kubeconfig(o.RestrictedKubeconfig()).Fails("forbidden")
}

func TestOLMRendersWithoutACluster(t *testing.T) {
	t.Parallel()
	o := newOLMLab(t)

	rendered := o.install("--dry-run=client", "--image", mirroredOLM,
		"--default-catalog=false").Kubeconfig(filepath.Join(o.Home, "none")).
		OK().Stdout

	assert.Equal(t, 4, strings.Count(rendered, mirroredOLM))
	for _, gone := range []string{"operator-framework/olm@", "imagePullPolicy: Always", "name: operatorhubio-catalog"} {
		assert.False(t, strings.Contains(rendered, gone), "%s is still there", gone)
	}
}
