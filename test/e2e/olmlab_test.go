package e2e

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

const (
	// mirroredOLM and standInCatalog are further names of the stand-in image.
	mirroredOLM    = "cluster.invalid/olm:mirrored"
	standInCatalog = "cluster.invalid/catalog:1"
	packagesAPI    = "apiservice/v1.packages.operators.coreos.com"
)

// olmLab is an Env with OLM's real release files. A test that installs OLM must not be parallel.
type olmLab struct {
	*lab.Env

	t        *testing.T
	releases string
}

func newOLMLab(t *testing.T) olmLab {
	t.Helper()
	o := olmLab{Env: cluster.Env(t), t: t, releases: os.Getenv("OLM_RELEASES")}
	if o.releases == "" {
		t.Skip("OLM_RELEASES names no folder of OLM's release files; see docs/development.md")
	}
	return o
}

// withOLMImages is newOLMLab for a test that runs OLM, and removes it at the end.
func withOLMImages(t *testing.T) olmLab {
	t.Helper()
	o := newOLMLab(t)
	o.LoadOLM(o.image("v0.26.0"), o.image("v0.28.0"), mirroredOLM, standInCatalog)
	t.Cleanup(func() {
		o.Bootstrap("olm", "uninstall", "--force", "--allow-data-loss").OK()
		o.Kubectl("delete", "namespace", "olm", "operators", "--ignore-not-found").OK()
	})
	return o
}

func (o olmLab) file(version, name string) string {
	o.t.Helper()
	text, err := os.ReadFile(filepath.Join(o.releases, version, name))
	require.NoError(o.t, err)
	return string(text)
}

func (o olmLab) image(version string) string {
	return regexp.MustCompile(`quay.io/operator-framework/olm@\S+`).FindString(o.file(version, "olm.yaml"))
}

// installArgs keep the node from pulling packageserver's image, which it has been given.
func (o olmLab) installArgs(args ...string) []string {
	return append([]string{"olm", "--source", o.releases, "--image-pull-policy", "IfNotPresent"}, args...)
}

func (o olmLab) install(args ...string) *lab.Command { return o.Bootstrap(o.installArgs(args...)...) }

// catalogImage is the image that serves the packages of test/standin/olm/catalog.go.
func catalogImage() string { return cmp.Or(os.Getenv("E2E_CATALOG_IMAGE"), standInCatalog) }

// installWithCatalog installs OLM with the test catalog as olm/demo, and does not wait for that.
func (o olmLab) installWithCatalog() {
	o.t.Helper()
	if lab.RealImages() && catalogImage() == standInCatalog {
		o.t.Skip("real OLM cannot read the stand-in catalog; set E2E_CATALOG_IMAGE")
	}
	o.install("--version=v0.28.0", "--default-catalog=false").OK()
	o.Apply(catalogSource("olm", "demo", catalogImage()))
	o.t.Cleanup(func() {
		o.Kubectl("delete", "crd", "--ignore-not-found", "--wait=false", "widgets.example.com", "gadgets.example.com",
			"locals.example.com", "globals.example.com", "brokens.example.com", "bases.example.com", "plugins.example.com",
			"wides.example.com", "extensions.example.com").OK()
	})
}

func catalogSource(namespace, name, image string) string {
	return `{apiVersion: operators.coreos.com/v1alpha1, kind: CatalogSource, metadata: {namespace: ` + namespace +
		`, name: ` + name + `},
  spec: {sourceType: grpc, image: "` + image + `", grpcPodConfig: {securityContextConfig: restricted}}}`
}

// soleStep returns the one step of the report that a command with -o json has printed.
func soleStep(t *testing.T, result lab.Result) report.Step {
	t.Helper()
	var printed report.Report
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &printed))
	require.Len(t, printed.Steps, 1)
	return printed.Steps[0]
}

// changedObjects lists a step's changes as kubectl prints them.
func changedObjects(step report.Step) []string {
	var lines []string
	for _, change := range step.Changes {
		lines = append(lines, change.Object+" "+string(change.Change))
	}
	return lines
}
