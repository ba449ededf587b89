package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// subscribeByHand makes a Subscription as a refused run of an earlier version has left it.
func (o operatorLab) subscribeByHand(pkg string) {
	o.Apply(`{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: ` + pkg +
		`}, spec: {name: ` + pkg + `, source: demo, sourceNamespace: olm}}`)
}

func (o operatorLab) setStatus(subscription, status string) {
	o.t.Helper()
	o.Kubectl("patch", "subscription/"+subscription, "--subresource=status", "--type=merge",
		"--patch=status: "+status).OK()
}

// sharePlan makes widget and base wait for one plan, as OLM does when it plans for both at the same moment.
func (o operatorLab) sharePlan(widgetCSV string) {
	o.t.Helper()
	o.awaitOffer("widget", widgetCSV)
	o.subscribeByHand("base")
	o.awaitOffer("base", "base.v1.2.0")
	plan := o.Get("{.status.installPlanRef.name}", "subscription/base")
	o.Eventually("widget waits for base's plan", func() bool {
		o.setStatus("widget", "{installPlanRef: {name: "+plan+"}}")
		return o.Get("{.status.installPlanRef.name}", "subscription/widget") == plan
	})
}

func (o operatorLab) unapproved() string {
	return o.Get("{.items[?(@.spec.approved==false)].spec.clusterServiceVersionNames}", "installplans")
}

func operatorThatWasUninstalledStaysAway(t *testing.T, o operatorLab) {
	o.converge("widget", "--version=1.0.0")
	o.sharePlan("widget.v1.1.0")
	preview := strings.Join(changedObjects(o.converge("uninstall", "base", "--dry-run")), "\n")
	assert.Regexp(t, `installplan.*deleted`, preview)
	assert.Contains(t, preview, "subscription.operators.coreos.com/widget configured")
	o.converge("uninstall", "base")
	assert.NotContains(t, o.unapproved(), "base")
	o.converge("widget", "--version=1.1.0")

	t.Log("Nor does it come with a plan that its Subscription has left behind")
	o.sharePlan("widget.v1.2.0")
	o.Kubectl("delete", "subscription/base").OK()
	o.converge("widget", "--version=1.2.0")
	assert.NotContains(t, o.Get("{.items[*].metadata.name}", "csv"), "base")
}

func operatorsArePinnedSideBySide(t *testing.T, o operatorLab) {
	apply := func(widget string) {
		o.WriteFile("bootstrap.yaml", strings.ReplaceAll(`
{apiVersion: bootstrap/v1, kind: Bootstrap, name: both, recordNamespace: NS, steps: [
  {name: widget, operator: {package: widget, namespace: NS, version: `+widget+`}},
  {name: gadget, operator: {package: gadget, namespace: NS, version: 1.0.0}},
  {name: local, dependsOn: [widget, gadget], operator: {package: local, namespace: NS}}]}`, "NS", o.Namespace))
		o.Bootstrap("plan").OK()
		o.Bootstrap("apply").OK()
		o.Bootstrap("plan", "--detailed-exitcode").OK()
	}
	apply("1.0.0")
	assert.Equal(t, []string{"gadget.v1.0.0", "local.v1.2.0", "widget.v1.0.0"}, o.succeeded())
	apply("1.1.0")
	assert.Equal(t, []string{"gadget.v1.0.0", "local.v1.2.0", "widget.v1.1.0"}, o.succeeded())

	t.Log("A plan that has been deleted is asked for again")
	o.Kubectl("delete", "installplans", "--all").OK()
	o.converge("gadget", "--version=1.1.0")
	assert.Equal(t, []string{"gadget.v1.1.0", "local.v1.2.0", "widget.v1.1.0"}, o.succeeded())
}

func operatorThatIsRefusedLeavesNothing(t *testing.T, o operatorLab) {
	o.converge("base", "--version=1.0.0")
	o.awaitOffer("base", "base.v1.1.0")
	o.operator("plugin", "--version=1.0.0").Fails("plugin.v1.0.0 depends on base.v1.1.0")
	typo := o.operator("plugn", "--version=1.0.0", "--catalog-image", catalogImage()).Fails(`has no package "plugn"`)
	assert.Equal(t, 1, strings.Count(typo.Stderr, "plugn: waiting for the catalogs to list"))
	assert.Equal(t, "base", o.Get("{.items[*].metadata.name}", "subscriptions,catalogsources"))
	assert.NotContains(t, o.unapproved(), "plugin")

	o.converge("base", "--version=1.1.0")
	o.converge("plugin", "--version=1.0.0")

	t.Log("A refused change is taken back")
	o.awaitOffer("plugin", "plugin.v1.1.0")
	o.awaitOffer("base", "base.v1.2.0")
	o.Kubectl("annotate", "subscription/base", "kubectl-bootstrap/version-").OK()
	const pin = "{.metadata.annotations} {.spec}"
	before := o.Get(pin, "subscription/plugin")
	o.operator("plugin", "--version=1.1.0").Fails("the pinned operator base")
	assert.Equal(t, before, o.Get(pin, "subscription/plugin"))
}

func operatorBringsItsDependencies(t *testing.T, o operatorLab) {
	o.converge("plugin", "--version=1.0.0")
	o.Kubectl("get", "csv/base.v1.2.0").OK()

	t.Log("OLM can lose a Subscription's status, and then resolves nothing")
	o.awaitOffer("plugin", "plugin.v1.1.0")
	o.Eventually("the status is lost", func() bool {
		o.setStatus("plugin", "{state: null, currentCSV: null, installedCSV: null, installPlanRef: null}")
		return strings.Contains(o.operator("status", "plugin").OK().Stderr, "does not name its CSV")
	})
	assert.Equal(t, report.Repaired, o.converge("plugin", "--version=1.0.0").Action)
	o.awaitOffer("plugin", "plugin.v1.1.0")

	t.Log("A neighbour's lost status holds up an install too")
	o.Eventually("base's status is lost", func() bool {
		o.Kubectl("patch", "subscription/base-stable-demo-olm", "--type=merge",
			"--patch=metadata: {annotations: {olm.generated-by: null}}").OK()
		o.setStatus("base-stable-demo-olm", "{state: null, currentCSV: null, installedCSV: null, installPlanRef: null}")
		return strings.Contains(o.operator("status", "base").OK().Stderr, "does not name its CSV")
	})
	assert.Contains(t, o.operator("local", "--version=1.2.0").OK().Stderr, "putting base.v1.2.0 back")

	o.refuses("uninstall base", "base is a dependency of plugin", "--force")
	kept := o.converge("uninstall", "plugin").Kept
	require.Len(t, kept, 2)
	assert.Equal(t, "clusterserviceversion.operators.coreos.com/base.v1.2.0", kept[1].Object)
	assert.Contains(t, kept[1].Reason, "operator uninstall base")
	assert.Empty(t, o.unapproved())
}

func operatorKeepsToThePinOfItsDependency(t *testing.T, o operatorLab) {
	apply := func(steps string) *lab.Command {
		o.WriteFile("bootstrap.yaml", strings.ReplaceAll(`
{apiVersion: bootstrap/v1, kind: Bootstrap, name: both, recordNamespace: NS, steps: [`+steps+`,
  {name: base, operator: {package: base, namespace: NS, version: 1.1.0}}]}`, "NS", o.Namespace))
		return o.Bootstrap("apply", "--only=first")
	}
	apply("{name: first, operator: {package: plugin, namespace: NS}}").Fails("base.v1.2.0", "pins base at 1.1.0")
	assert.Empty(t, o.Get("{.items[*].metadata.name}", "subscriptions,csv", "--selector=!olm.copiedFrom"))

	t.Log("An operator that needs no pinned one gets its automatic approval")
	apply("{name: first, operator: {package: local, namespace: NS}}").OK()
	assert.Equal(t, "Automatic", o.Get("{.spec.installPlanApproval}", "subscription/local"))
}

func operatorFailsWithItsDependency(t *testing.T, o operatorLab) {
	o.operator("extension").Fails("a dependency of extension", "UnsupportedOperatorGroup")
	assert.False(t, o.converge("status", "extension").Ready)
}

func operatorShowsACatalogThatCannotBeReached(t *testing.T, o operatorLab) {
	o.Apply(catalogSource(o.Namespace, "unreachable", catalogImage()))
	run := o.operator("widget").Start()
	run.WaitFor("cannot connect to unreachable." + o.Namespace + ".svc:50051 (connection state ")
	run.Signal(os.Interrupt)
	const line = "widget: waiting for catalogsource.operators.coreos.com/unreachable"
	assert.LessOrEqual(t, strings.Count(run.Wait().Stderr, line), 2, "without an address, and with one")
}
