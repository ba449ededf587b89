package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// operatorLab runs the operator command in a test's own namespace.
type operatorLab struct {
	*lab.Env

	t *testing.T
}

func (o operatorLab) operator(args ...string) *lab.Command {
	return o.Bootstrap(append([]string{"operator", "--namespace=" + o.Namespace}, args...)...)
}

func (o operatorLab) converge(args ...string) report.Step {
	o.t.Helper()
	return soleStep(o.t, o.operator(append(args, "-ojson")...).OK())
}

// refuses requires that a command fails with the texts, and writes nothing.
func (o operatorLab) refuses(args string, texts ...string) {
	o.t.Helper()
	proxy := o.Proxy(nil)
	o.operator(strings.Fields(args)...).Kubeconfig(proxy.Kubeconfig).Fails(texts...)
	assert.Empty(o.t, proxy.Writes())
}

func (o operatorLab) succeeded() []string {
	return strings.Fields(
		o.Get(`{.items[?(@.status.phase=="Succeeded")].metadata.name}`, "csv", "--selector=!olm.copiedFrom"),
	)
}

func (o operatorLab) awaitOffer(subscription, csv string) {
	o.t.Helper()
	o.Eventually(csv+" is on offer", func() bool {
		return o.Get("{.status.currentCSV}", "subscription/"+subscription) == csv
	})
}

func TestOperator(t *testing.T) {
	o := withOLMImages(t)
	o.installWithCatalog()

	t.Log("The catalog is still starting, and the namespace is operators whatever the context's")
	step := soleStep(t, o.Bootstrap("operator", "global", "-ojson").OK())
	assert.Equal(t, report.Outputs{"csv": "global.v1.2.0", "version": "1.2.0", "channel": "stable"}, step.Outputs)
	assert.Equal(t, []string{"subscription.operators.coreos.com/global created"}, changedObjects(step))
	o.Apply(`{apiVersion: example.com/v1, kind: Global, metadata: {name: mine}}`)
	assert.Equal(t, "global", soleStep(t, o.Bootstrap("status", "-n", "operators", "-ojson").OK()).Name)

	t.Run("in", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T, operatorLab){
			"pin":           operatorHoldsAPin,
			"neighbours":    operatorSparesPinnedNeighbours,
			"uninstall":     operatorUninstallKeepsResources,
			"repair":        operatorRepairsWhatOLMDoesNot,
			"groups":        operatorFitsItsGroup,
			"unknown":       operatorListsWhatExists,
			"failures":      operatorSaysWhyItFails,
			"own catalog":   operatorBringsItsCatalog,
			"one namespace": operatorNeedsRightsInOneNamespace,
			"old plan":      operatorThatWasUninstalledStaysAway,
			"two pins":      operatorsArePinnedSideBySide,
			"refused":       operatorThatIsRefusedLeavesNothing,
			"dependencies":  operatorBringsItsDependencies,
			"pinned need":   operatorKeepsToThePinOfItsDependency,
			"failed need":   operatorFailsWithItsDependency,
			"unreachable":   operatorShowsACatalogThatCannotBeReached,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, operatorLab{Env: cluster.Env(t), t: t})
			})
		}
	})

	t.Log("OLM stays while operators are installed, and their resources stay when it goes")
	refusal := o.Bootstrap("olm", "uninstall").Fails("operators/global.v1.2.0", "--force").Stderr
	assert.Equal(t, 1, strings.Count(refusal, "global.v1.2.0"), "a CSV's copies are no operators")
	o.Bootstrap("olm", "uninstall", "--force").OK()
	o.Kubectl("get", "global/mine").OK()
}

func operatorHoldsAPin(t *testing.T, o operatorLab) {
	proxy := o.Proxy(nil)
	preview := soleStep(t,
		o.operator("widget", "--version=1.0.0", "--dry-run", "-ojson").Kubeconfig(proxy.Kubeconfig).OK())
	assert.Equal(
		t,
		[]string{
			"operatorgroup.operators.coreos.com/kubectl-bootstrap created",
			"subscription.operators.coreos.com/widget created",
			"installplan.operators.coreos.com/* configured",
		},
		changedObjects(preview),
	)
	assert.Equal(t, report.Installed, o.converge("widget", "--version=1.0.0").Action)
	assert.Equal(t, []string{"widget.v1.0.0"}, o.succeeded())

	t.Log("A newer version on offer is healthy")
	o.awaitOffer("widget", "widget.v1.1.0")
	rerun := soleStep(t, o.operator("widget", "--version=v1.0.0", "-ojson").Kubeconfig(proxy.Kubeconfig).OK())
	assert.Equal(t, report.Unchanged, rerun.Action)
	assert.Empty(t, proxy.Writes())
	status := o.operator("status", "widget", "--detailed-exitcode").OK()
	assert.Contains(t, status.Stderr, "a newer version is on offer: widget.v1.1.0")
	assert.Regexp(t, `(?m)^pod/widget-operator-`, status.Stdout)
	o.refuses("widget", "pinned at 1.0.0", "--force")

	t.Log("Raising it approves one plan for each step, and no more")
	raised := o.converge("widget", "--version=1.2.0", "--channel=fast")
	assert.Equal(t, report.Upgraded, raised.Action)
	assert.Equal(t, 2, strings.Count(strings.Join(changedObjects(raised), " "), "installplan"))
	o.awaitOffer("widget", "widget.v2.0.0")
	assert.Equal(t, []string{"widget.v1.2.0"}, o.succeeded())
	o.refuses("widget --version=1.1.0", "cannot go back to 1.1.0")

	t.Log("Without the pin it follows the channel that it is on")
	assert.Equal(t, "2.0.0", o.converge("widget", "--force").Outputs["version"])
	assert.Equal(t, report.Unchanged, o.converge("widget").Action)
	assert.Equal(t, "2.0.0", o.converge("widget", "--channel=stable").Version, "OLM cannot go back")
}

func operatorSparesPinnedNeighbours(t *testing.T, o operatorLab) {
	o.converge("gadget", "--version=1.0.0")
	o.awaitOffer("gadget", "gadget.v1.1.0")
	o.refuses("local", "the pinned operator gadget to gadget.v1.1.0", "--force")

	t.Log("A plan that exists already is not approved either")
	o.Apply(
		`{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: by-hand}, spec: {name: local, ` +
			`source: demo, sourceNamespace: olm}}`,
	)
	o.awaitOffer("by-hand", "local.v1.2.0")
	o.refuses("local", "the pinned operator gadget")
	assert.Contains(t, o.operator("status", "local").OK().Stderr, "has not been approved")
	assert.Equal(t, []string{"gadget.v1.0.0"}, o.succeeded())

	assert.Contains(t, o.converge("local", "--force").Warnings,
		"--force lets OLM move the pinned operator gadget to gadget.v1.1.0")
	o.Kubectl("get", "csv/gadget.v1.1.0", "csv/local.v1.2.0").OK()
	assert.Equal(t, report.Drifted, o.converge("status", "gadget").State)
}

func operatorUninstallKeepsResources(t *testing.T, o operatorLab) {
	assert.False(t, o.converge("gadget", "--wait=false").Ready)
	assert.True(t, o.converge("gadget").Ready)
	o.Apply(`{apiVersion: example.com/v1, kind: Gadget, metadata: {name: mine}}`)

	step := o.converge("uninstall", "gadget")

	require.Len(t, step.Kept, 1)
	assert.Equal(t, "customresourcedefinition.apiextensions.k8s.io/gadgets.example.com", step.Kept[0].Object)
	assert.Equal(t, "mine",
		o.Get("{.items[*].metadata.name}", "gadgets,subscriptions,csv,operatorgroups", "--selector=!olm.copiedFrom"))
	assert.Equal(t, report.Unchanged, o.converge("uninstall", "gadget").Action)
	o.operator("status", "gadget", "--detailed-exitcode").Exits(2)
}

func operatorRepairsWhatOLMDoesNot(t *testing.T, o operatorLab) {
	t.Log("OLM never goes back on the first version that it has planned")
	o.Apply(
		`{apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: mine}, spec: {targetNamespaces: [` +
			o.Namespace + `]}}`,
	)
	o.Apply(`{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: by-hand},
  spec: {name: local, source: demo, sourceNamespace: olm, installPlanApproval: Manual,
    config: {nodeSelector: {kubernetes.io/os: linux}}}}`)
	o.awaitOffer("by-hand", "local.v1.2.0")
	assert.Equal(t, report.Repaired, o.converge("local", "--version=1.1.0").Action)
	assert.Equal(t, []string{"local.v1.1.0"}, o.succeeded())
	assert.Contains(t, o.Get("{.spec.config}", "subscription/by-hand"), "linux")

	t.Log("A CSV that is deleted while its upgrade is pending")
	o.awaitOffer("by-hand", "local.v1.2.0")
	o.Kubectl("delete", "csv/local.v1.1.0").OK()
	assert.Equal(t, report.Repaired, o.converge("local", "--version=1.1.0").Action)

	t.Log("A CSV without its Subscription")
	o.Kubectl("delete", "subscription/by-hand").OK()
	assert.Contains(t, o.operator("status", "local").OK().Stderr, "has no Subscription")
	o.refuses("local", "has no Subscription", "--force")
	assert.Equal(t, "1.2.0", o.converge("local", "--force").Outputs["version"])

	o.converge("uninstall", "local")
	o.Kubectl("get", "operatorgroup/mine").OK()
}

func operatorFitsItsGroup(t *testing.T, o operatorLab) {
	other := o.NewNamespace()
	o.refuses("local --target-namespaces="+other, "needs the install mode SingleNamespace", "local supports OwnNamespace")
	o.refuses("local -n operators", "global-operators", "targets all namespaces", "--create-namespace")
	o.refuses("local -n "+other+"-new", "does not exist", "--create-namespace")

	created := other + "-new"
	t.Cleanup(func() { o.Kubectl("delete", "namespace", created, "--wait=false").OK() })
	o.converge("widget", "-n", created, "--create-namespace", "--target-namespaces", other)
	assert.Equal(t, other, o.Get("{.items[*].spec.targetNamespaces[*]}", "operatorgroups", "-n", created))
	kept := o.converge("uninstall", "widget", "-n", created).Kept
	require.Len(t, kept, 2)
	assert.Equal(t, "namespace/"+created, kept[1].Object)

	for _, name := range []string{"one", "two"} {
		o.Apply(`{apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: ` + name + `}}`)
	}
	o.refuses("widget", "has 2 OperatorGroups (one, two)")
}

func operatorListsWhatExists(_ *testing.T, o operatorLab) {
	o.refuses(
		"widgit",
		"base, broken, extension, gadget, global, local, needy, plugin, wide, widget",
		`did you mean "widget"`,
	)
	o.refuses("widget --channel=beta", "it has fast, stable")
	o.refuses("widget --version=2.0.0", "it has 1.2.0, 1.1.0, 1.0.0", "--channel=fast, which has it")
	o.refuses("widget --catalog=olm/demi", "there is no catalog olm/demi", "olm/demo")
}

func operatorSaysWhyItFails(t *testing.T, o operatorLab) {
	o.operator("needy").Fails("ResolutionFailed", "constraints not satisfiable")
	assert.Contains(t, o.operator("status", "needy").OK().Stderr, "ResolutionFailed")

	t.Log("A CSV that OLM creates while the Subscription is being deleted goes too")
	proxy := o.Proxy(func(x *lab.Exchange) {
		if x.Method == http.MethodDelete && strings.HasSuffix(x.Path, "/subscriptions/needy") {
			o.Apply(`{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion,
  metadata: {name: needy.v1.2.0, annotations: {operatorframework.io/properties:
    '{"properties":[{"type":"olm.package","value":{"packageName":"needy"}}]}'}},
  spec: {displayName: needy, version: 1.2.0, install: {strategy: deployment, spec: {deployments: [
    {name: needy, spec: {selector: {}, template: {}}}]}}}}`)
		}
	})
	assert.Contains(t, o.operator("uninstall", "needy").Kubeconfig(proxy.Kubeconfig).OK().Stdout, "needy.v1.2.0 deleted")

	o.operator("broken", "--fail-fast=1s").Fails("broken.v1.2.0", "registry.invalid/operator:1")
	o.converge("uninstall", "broken")

	o.Apply(catalogSource(o.Namespace, "dead", "cluster.invalid/absent:1"))
	o.refuses("widget", "catalogsource.operators.coreos.com/dead", "cluster.invalid/absent:1",
		"until every catalog answers")
}

func operatorBringsItsCatalog(t *testing.T, o operatorLab) {
	args := []string{"gadget", "--catalog-image", catalogImage()}
	assert.Len(t, o.converge(append(args, "--dry-run")...).Changes, 3)
	assert.Equal(t, report.Installed, o.converge(args...).Action)
	assert.Equal(t, o.Namespace, o.Get("{.spec.sourceNamespace}", "subscription/gadget"))
	assert.Equal(t, report.Unchanged, o.converge(args...).Action)

	own := o.Namespace + "/catalog-gadget"
	o.refuses("local", "several catalogs have local: olm/demo, "+own, "--catalog")
	o.refuses("local --catalog="+own+" -n "+o.NewNamespace(), "cannot use the catalog "+own)

	o.converge("uninstall", "gadget")
	assert.Empty(t, o.Get("{.items[*].metadata.name}", "catalogsources"))
}

func operatorNeedsRightsInOneNamespace(t *testing.T, o operatorLab) {
	kubeconfig := o.RestrictedKubeconfig(
		rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"*"}},
	)

	o.operator("local", "--version=1.1.0", "--wait=false").Kubeconfig(kubeconfig).OK()
	o.operator("local", "--version=1.1.0").Kubeconfig(kubeconfig).OK()
	assert.Equal(t, []string{"local.v1.1.0"}, o.succeeded())
	o.operator("uninstall", "local").Kubeconfig(kubeconfig).OK()
}
