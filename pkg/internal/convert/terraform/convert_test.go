package terraform

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/strvals"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "platform")
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func converted(t *testing.T, options Options, files map[string]string) *Conversion {
	t.Helper()
	conversion, err := Convert(folder(t, files), options)
	require.NoError(t, err)
	return conversion
}

func assertSteps(t *testing.T, want string, conversion *Conversion) {
	t.Helper()
	_, steps, _ := strings.Cut(string(conversion.File), "\nsteps:\n")
	assert.YAMLEq(t, want, steps)
}

func TestAWholeConfiguration(t *testing.T) {
	conversion, err := Convert("testdata/platform", Options{Inputs: []string{"aws_vpc.main.id=vpc-1"}})
	require.NoError(t, err)
	want, err := os.ReadFile("testdata/platform.yaml")
	require.NoError(t, err)
	assert.Equal(t, string(want), string(conversion.File))
	assert.Equal(t, []string{filepath.Join("testdata", "platform", "main.tf") + ":27: aws_vpc.main"},
		conversion.Unsupported)
	assert.Equal(t, 1, strings.Count(conversion.Removed, "from = module.apps.helm_release.this\n"))
	assert.Equal(t, Cluster{Kubeconfig: filepath.Join("testdata", "platform", "kubeconfig"), Context: "staging"},
		conversion.Cluster)
}

func TestFaultsHaveTheirPlace(t *testing.T) {
	release := func(body string) string {
		return "resource \"helm_release\" \"a\" {\nname = \"a\"\nchart = \"c\"\n" + body + "\n}\n"
	}
	const data = `data "aws_region" "here" {}` + "\n"
	for want, text := range map[string]string{
		"main.tf:4: only Terraform knows data.aws_region.here.name: pass --input": release(
			"version = data.aws_region.here.name") + data,
		"main.tf:7: only Terraform knows": release(`values = [yamlencode({ a = `+
			`try(local.a, "") })]`) + data + "locals { a = data.aws_region.here.name }",
		"only Terraform knows data.aws_region.here.n:": release("count = data.aws_region.here.n") + data,
		"only Terraform knows data.aws_region.here.s:": release("dynamic \"set\" {\nfor_each = "+
			"data.aws_region.here.s\ncontent {}\n}") + data,
		"only Terraform knows helm_release.a.manifest": release("") +
			strings.Replace(release("description = helm_release.a.manifest"), `"a" {`, `"b" {`, 1),
		`main.tf:6: the variable "v" needs a value`: release("version = var.v") +
			`variable "v" {}`,
		`"v" is not valid: too short`: release("version = var.v") +
			"variable \"v\" {\ndefault = \"\"\nvalidation {\ncondition = var.v != \"\"\nerror_message = \"too short\"\n}\n}",
		`atomc of helm_release.a cannot be converted; did you mean "atomic"?`: release("atomc = true"),
		"main.tf:4: timeout of helm_release.a is not valid":                   release(`timeout = "long"`),
		"a comma starts another assignment": release(
			`set = [{ name = "a", value = "b,c" }]`),
		`amends the list "a"`: release(`set = [{ name = "a", value = ` +
			`"{b,c}" }, { name = "a[0]", value = "d" }]`),
		"not a YAML map": release(`values = ["- a"]`),
		"local.a depends on itself": release("version = local.a") +
			"locals { a = local.a }",
		"helm_release.a depends on itself":                            release("depends_on = [helm_release.a]"),
		"differs on every run":                                        release("description = timestamp()"),
		"aws_vpc.main.id refers to nothing":                           release("description = aws_vpc.main.id"),
		"for_each must be a map":                                      release(`for_each = ["a"]`),
		"the module calls itself":                                     `module "a" { source = "./" }`,
		"declared twice":                                              release("") + release(""),
		"main.tf:1: helm_release.a is left out, since its count is 0": release("count = 0"),
		"its for_each is empty":                                       release("for_each = {}"),
		"there is no helm_release":                                    data,
		`the variable "s" needs a value`: release("values = var.s") +
			"variable \"s\" {\nsensitive = true\ntype = list(string)\n}",
		"several clusters": release("") +
			strings.Replace(release("provider = helm.b"), `"a" {`, `"b" {`,
				1) + "provider \"helm\" {\nalias = \"b\"\nkubernetes = { config_context = \"b\" }\n}",
	} {
		_, err := Convert(folder(t, map[string]string{"main.tf": text}), Options{})
		assert.ErrorContains(t, err, want)
	}
}

func TestAClusterThatCannotBeFollowedIsSaidSo(t *testing.T) {
	for _, settings := range []string{
		`host = "https://cluster.invalid"`, "host = data.eks.c.endpoint",
		"config_context = data.eks.c.name", `config_paths = ["a", "b"]`,
	} {
		conversion := converted(t, Options{},
			map[string]string{"main.tf": "provider \"helm\" {\nkubernetes {\n" + settings + `
}
}
data "eks" "c" {}
resource "helm_release" "a" {
  name  = "a"
  chart = "c"
}`})
		assert.Contains(t, conversion.Cluster.Unresolved, "main.tf:1: the provider", settings)
		assert.Contains(t, conversion.Warnings[0], "add requireCluster")
	}
}

func TestTheClusterIsThatOfTheProviderInUse(t *testing.T) {
	const providers = `
provider "helm" { kubernetes = { config_context = "usual" } }
provider "helm" {
  alias      = "other"
  kubernetes = { config_context = "other" }
}
`
	release := func(body string) string {
		return "resource \"helm_release\" \"a\" {\nname = \"a\"\nchart = \"c\"\n" + body + "\n}\n"
	}
	call := func(passed string) string { return "module \"m\" {\nsource = \"./m\"\n" + passed + "\n}" }
	for _, c := range []struct{ root, module, want string }{
		{root: release(""), want: "usual"},
		{root: release("provider = helm.other"), want: "other"},
		{root: release(`provider = "helm.other"`), want: "other"},
		{root: call(""), module: release(""), want: "usual"},
		{root: call("providers = { helm = helm.other }"), module: release("") + `provider "helm" {}`, want: "other"},
		{root: call("providers = { helm.x = helm.other }"), module: release("provider = helm.x"), want: "other"},
		{root: call(""), module: release("") + `provider "helm" { kubernetes = { config_context = "own" } }`, want: "own"},
	} {
		conversion := converted(t, Options{}, map[string]string{"main.tf": providers + c.root, "m/main.tf": c.module})
		assert.Equal(t, Cluster{Context: c.want}, conversion.Cluster, c.root)
	}
}

func TestWhatNeedsNoInput(t *testing.T) {
	assertSteps(
		t,
		"[{name: a, release: {chart: c, namespace: shop-prod, description: none}}]",
		converted(t, Options{}, map[string]string{
			".terraform/environment": "prod",
			"main.tf": `
resource "aws_iam_role" "off" { count = 0 }
data "aws_vpc" "off" { for_each = {} }
resource "helm_release" "a" {
  name        = "a"
  chart       = "c"
  namespace   = "shop-${terraform.workspace}"
  description = try(aws_iam_role.off[0].arn, "none")
  set         = [for name, vpc in data.aws_vpc.off : { name = name, value = vpc.id }]
}`,
		}),
	)
}

// Whatever Helm makes of a provider's set, it makes of the assignments that the set is split into.
func TestSplittingAgreesWithHelm(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 2)), []string{"a", "b", "1", ",", ",k=", "=", `\`, `\,`, "{", "}", " ", "é"}
	special := regexp.MustCompile(`[\\,{}]`)
	for range 3000 {
		text := "key="
		for range random.IntN(7) {
			text += pieces[random.IntN(len(pieces))]
		}
		want, wantErr := strvals.Parse(text)
		assignments, err := splitAssignments(text)
		if err != nil || wantErr != nil {
			assert.False(t, wantErr != nil && err == nil && !strings.Contains(text, ",="), "Helm refuses %q", text)
			continue
		}
		got := map[string]any{}
		for _, a := range assignments {
			for i := range a.values {
				a.values[i] = special.ReplaceAllString(a.values[i], `\$0`)
			}
			value := strings.Join(a.values, ",")
			if a.isList {
				value = "{" + value + "}"
			}
			require.NoError(t, strvals.ParseInto(a.key+"="+value, got))
		}
		assert.Equal(t, want, got, text)
	}
}

// The documents of the replaced modules are not part of this repository.
func TestTheReplacedModulesExamples(t *testing.T) {
	dir := os.Getenv("MODULE_DOCS")
	if dir == "" {
		t.Skip("MODULE_DOCS names no folder")
	}
	document := func(number string) string {
		paths, err := filepath.Glob(filepath.Join(dir, number+"_*"))
		require.NoError(t, err)
		require.Len(t, paths, 1)
		text, err := os.ReadFile(paths[0])
		require.NoError(t, err)
		return string(text)
	}
	tiller := strings.Replace(document("000"), `config")}`+"\n", `config")}"`+"\n", 1) // its example lacks a quote
	wrapper := strings.Split(document("002"), "}top")
	call := strings.NewReplacer("\nchart = null", "\nchart = var.chart", "string\nname = null",
		"string\nname = \"web\"").Replace(wrapper[1])
	conversion := converted(
		t,
		Options{Assignments: []module.Assignment{{Name: "chart", Text: "./web"}}},
		map[string]string{
			"tiller.tf": regexp.MustCompile(`(?s)provider "kubernetes".*?master"\s+}`).FindString(tiller),
			"olm.tf": regexp.MustCompile("(?s)```terraform(.*?)```").
				FindStringSubmatch(document("003"))[1],
			"web.tf":                              call + "}\nvariable \"chart\" {}",
			"modules/helm/r/helm_release/main.tf": strings.Join(wrapper[2:], "}"),
		},
	)
	assertSteps(t, `
- {name: olm, olm: {version: v0.26.0}}
- {name: tiller, tiller: {}}
- {name: web, release: {chart: ./web, namespace: default}}`, conversion)
	assert.Len(t, conversion.Unsupported, 1)
}

func TestAReleaseGetsHelm4IfThatIsSureToRenderTheSame(t *testing.T) {
	const object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: '{{ .Values.a }}'}}"
	for name, test := range map[string]struct {
		arguments, values, template string
		same                        bool
	}{
		"a plain chart":     {values: "a: 1", template: object, same: true},
		"a null default":    {values: "{a: 1, b: null}", template: object},
		"several documents": {values: "a: 1\n---\nb: 2", template: object},
		"Helm's version":    {template: "{{ if false }}{{ .Capabilities.HelmVersion }}{{ end }}"},
		"a post-renderer":   {arguments: `postrender = { binary_path = "cat" }`, template: object},
		"a repository":      {arguments: `repository = "stable"`, template: object},
	} {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, fstest.MapFS{
			"main.tf": {
				Data: []byte("resource \"helm_release\" \"a\" {\nname = \"a\"\nchart = \"./c\"\n" + test.arguments + "\n}"),
			},
			"c/Chart.yaml":       {Data: []byte("{apiVersion: v2, name: c, version: 1.0.0}")},
			"c/values.yaml":      {Data: []byte(test.values)},
			"c/templates/a.yaml": {Data: []byte(test.template)},
		}))
		conversion, err := Convert(dir, Options{})
		require.NoError(t, err, name)
		assert.Equal(t, test.same, strings.Contains(string(conversion.File), "helmVersion: 4"), name)
		assert.Equal(t, test.same, len(conversion.OnHelm3) == 0, name)
	}
}
