package terraform

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

const foreignBlocks = `
module "eks" { source = "example/eks/aws" }
data "aws_zones" "all" {}
resource "aws_role" "r" { for_each = toset(["a", "b=c'"]) }
resource "aws_subnet" "s" { count = 2 }
resource "aws_disk" "d" { count = length(data.aws_zones.all.names) }
resource "aws_db" "db" {
  name     = "shop-${terraform.workspace}"
  engine   = "postgres"
  password = "canary"
  size     = 1
  label    = null
  lifecycle { ignore_changes = [size] }
}
resource "kubernetes_secret" "s" {
  metadata { name = "creds" }
  data = { name = "canary-data" }
}
`

func TestOneRunNamesAllThatIsMissingAndEachHintWorks(t *testing.T) {
	dir := folder(t, map[string]string{"main.tf": foreignBlocks + `
variable "n" {}
variable "tag" {}
variable "other" {}
locals { eks = module.eks }
resource "helm_release" "a" {
  for_each = aws_role.r
  name     = "a"
  chart    = "c"
  values = [yamlencode({
    role    = aws_role.r[each.key].arn
    name    = each.value.name
    subnets = join(",", aws_subnet.s[*].id)
    disks   = aws_disk.d[*].id
    rules   = data.aws_zones.all.rules.*.id
    zones   = [for zone in data.aws_zones.all.ids : "${zone}-${local.eks.cluster_name}"]
    db      = [aws_db.db.size, aws_db.db.label, var.other]
  })]
}
module "m" {
  source = "./m"
  count  = var.n
  tag    = var.tag
}`, "m/main.tf": `
variable "tag" {}
data "aws_region" "here" {}
resource "helm_release" "b" {
  name    = "b"
  chart   = "c"
  version = "${var.tag}-${data.aws_region.here.name}"
}`})
	_, err := Convert(dir, Options{})
	require.Error(t, err)
	var options Options
	var hints []string
	for _, hint := range regexp.MustCompile(`(?m)pass --(\w+) '(.*)'$`).FindAllStringSubmatch(err.Error(), -1) {
		given := strings.ReplaceAll(hint[2], `'\''`, "'")
		hints = append(hints, given)
		value := strings.NewReplacer("[VALUE, ...]", "[s-1, s-2]", "ids=VALUE", `ids=["1"]`, "VALUE", "1").Replace(given)
		if name, text, _ := strings.Cut(value, "="); hint[1] == "var" {
			options.Assignments = append(options.Assignments, module.Assignment{Name: name, Text: text})
		} else {
			options.Inputs = append(options.Inputs, value)
		}
	}
	assert.ElementsMatch(t, strings.Fields(`n=VALUE tag=VALUE other=VALUE aws_role.r["a"].arn=VALUE
		aws_role.r["b=c'"].arn=VALUE aws_role.r["a"].name=VALUE aws_role.r["b=c'"].name=VALUE aws_subnet.s[0].id=VALUE
		aws_subnet.s[1].id=VALUE aws_disk.d[*].id=LIST data.aws_zones.all.rules[*].id=LIST data.aws_zones.all.ids=VALUE
		module.eks.cluster_name=VALUE aws_db.db.size=VALUE aws_db.db.label=VALUE
		module.m[0].data.aws_region.here.name=VALUE`),
		strings.Fields(strings.ReplaceAll(strings.Join(hints, " "), "[VALUE, ...]", "LIST")))
	conversion, err := Convert(dir, options)
	require.NoError(t, err)
	assert.NotContains(t, strings.Join(conversion.Warnings, "\n"), "nothing that is converted")
}

func TestAnInputIsWrittenOnlyIfItIsKnownToBeNoSecret(t *testing.T) {
	for input, want := range map[string]string{
		"module.eks.vpc_id=vpc-1":                     "vpc-1",
		"module.eks.secret_name=creds":                "creds",
		`module.eks.private_subnets=["a"]`:            "[a]",
		"module.eks.ids=[s-1, 007, 10.0.0.0/8]":       `[s-1, "007", 10.0.0.0/8]`,
		"module.eks.ports=[80, 443]":                  "[80, 443]",
		"module.eks.spot:=false":                      "false",
		"module.eks.port:=443":                        "443",
		`module.eks.mode:=nonsensitive("fast")`:       "fast",
		`module.eks.vpc_id:=sensitive("canary")`:      "'${var.a_v}'",
		"module.eks.connection=canary":                "'${var.a_v}'",
		"module.eks.secret_id=canary":                 "'${var.a_v}'",
		"module.eks.endpoint=https://u:canary@host":   "'${var.a_v}'",
		"module.eks.secrets.name=canary":              "'${var.a_v}'",
		`module.eks.db:={name = "db", pw = "canary"}`: "{name: db, pw: '${var.a_v_pw}'}",
	} {
		address := strings.TrimSuffix(strings.Split(input, "=")[0], ":")
		got, _ := releaseWith(t, Options{Inputs: []string{input}}, "values = [yamlencode({ v = "+address+" })]",
			map[string]string{"main.tf": foreignBlocks})
		assert.YAMLEq(t, "values: {v: "+want+"}", got, input)
	}
}

func TestConstantAttributesNeedNoInput(t *testing.T) {
	got, _ := releaseWith(t, Options{}, `values = [yamlencode({ db = aws_db.db.name, engine = aws_db.db.engine,
secret = kubernetes_secret.s.metadata[0].name, all = kubernetes_secret.s.metadata[*].name,
pw = aws_db.db.password, data = kubernetes_secret.s.data["name"] })]`, map[string]string{"main.tf": foreignBlocks})
	assert.YAMLEq(t, `values: {db: shop-default, engine: postgres, secret: creds, all: [creds], pw: "${var.a_pw}",
data: "${var.a_data}"}`, got)
}

func TestTheStateFillsInValuesWithTheirSensitivity(t *testing.T) {
	state := filepath.Join(folder(t, map[string]string{"state.json": `{"format_version": "1.0", "values": {"root_module": {
"resources": [
  {"address": "data.aws_zones.all", "values": {"names": ["x"], "count": 3, "blob": "canary-1",
    "rules": [{"v": "canary-2"}]},
    "sensitive_values": {"blob": true, "rules": [{"v": true}]}},
  {"address": "aws_disk.d[0]", "values": {"id": "disk-0", "on": false}},
  {"address": "aws_db.db", "values": {"name": "old", "size": 5}}],
"child_modules": [{"resources": [
  {"address": "module.eks.aws_eks.this", "values": {"status": "up"}}]}]}}}`}), "state.json")
	got, _ := releaseWith(t, Options{State: state}, `values = [yamlencode({ a = aws_disk.d[*].id, b = aws_disk.d[0].on,
c = data.aws_zones.all.count, d = data.aws_zones.all.blob, e = data.aws_zones.all.rules, f = module.eks.status,
g = [aws_db.db.name, aws_db.db.size], h = try(aws_db.db.none, "absent") })]`, map[string]string{
		"main.tf":                         foreignBlocks,
		".terraform/modules/modules.json": `{"Modules": [{"Key": "eks", "Dir": ".terraform/modules/eks"}]}`,
		".terraform/modules/eks/main.tf": `resource "aws_eks" "this" {}
output "status" { value = aws_eks.this.status }`,
	})
	assert.YAMLEq(t, `values: {a: [disk-0], b: false, c: 3, d: "${var.a_d}", e: [{v: "${var.a_e_v}"}], f: up,
g: [shop-default, 5], h: absent}`, got)
}

func TestWhatIsNoStateIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"version": 4, "resources": []}`: "a .tfstate file has another format", "canary": "it is not what",
		`{"format_version": "1.0"}`: "holds no resources", `{"format_version": "1.2", "planned_values": {}}`: "it is a plan",
	} {
		dir := folder(t, map[string]string{"main.tf": foreignBlocks, "state.json": text})
		_, err := Convert(dir, Options{State: filepath.Join(dir, "state.json")})
		assert.ErrorContains(t, err, want)
	}
}

func TestWarnings(t *testing.T) {
	_, conversion := releaseWith(t, Options{Inputs: []string{"module.eks.spot=false", "module.eks.none=a"}},
		"description = module.eks.spot", map[string]string{
			"terraform.tfvars": "replica = 5",
			"main.tf": `module "eks" { source = "example/eks/aws" }
variable "replicas" { default = 1 }
output "name" { value = helm_release.a.name }
resource "aws_record" "r" { depends_on = [helm_release.a] }
resource "helm_release" "off" { count = 0 }`,
		})
	for _, want := range []string{
		`terraform.tfvars:1: no variable "replica" is declared, so its value is not used; did you mean "replicas"?`,
		"--input module.eks.spot is taken as text", "--input module.eks.none: nothing that is converted refers to this",
		"main.tf:3: output.name still refers to helm_release.a", "main.tf:4: aws_record.r still refers to helm_release.a",
		"main.tf:5: helm_release.off is left out, since its count is 0",
	} {
		assert.Contains(t, strings.Join(conversion.Warnings, "\n"), want)
	}
}

func TestTheRevisionOfAReleaseIsNoSecret(t *testing.T) {
	dir := folder(t, map[string]string{
		"state.json": `{"format_version": "1.0", "values": {"root_module": {"resources": [
  {"address": "helm_release.a", "values": {"metadata": {"revision": 3, "chart": "c"}}}]}}}`,
		"main.tf": `resource "helm_release" "a" {
  name  = "a"
  chart = "c"
}
resource "helm_release" "b" {
  name        = "b"
  chart       = "c"
  description = "${helm_release.a.metadata.chart} at ${helm_release.a.metadata.revision}"
}`,
	})
	conversion, err := Convert(dir, Options{State: filepath.Join(dir, "state.json")})
	require.NoError(t, err)
	assert.Contains(t, string(conversion.File), "description: c at 3\n")
}
