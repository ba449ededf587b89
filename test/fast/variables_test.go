package fast

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFileOfVariablesKeepsTextAsWritten(t *testing.T) {
	f := newFile(t)
	f.write(configMap("one", "all: {{ toJson .Values | quote }}"))
	f.writeWithHead(`$schema: schema.json, vars: {account: {default: none}, country: {default: SE}, count: {default: 1},
  tree: {default: {version: "1", zones: [a]}}, pin: {sensitive: true}, open: {}, plain: {}}`,
		`{name: app, wait: false, release: {chart: ./chart, values: {account: "${var.account}", host: "shop.${var.country}",
  count: "${var.count}", tree: "${var.tree}", pin: "${var.pin}", open: "${var.open}", plain: "${var.plain}"}}}`)
	const variables = "account: 012345678901\ncountry: no\ncount: 0x10\ntree: {version: 1.10, zones: [1, on], more: 2}\n" +
		"pin: 0012345670\nopen: yes\nplain: 3\n"
	warnings := f.apply("--var-file=-").Stdin(variables).OK().Stderr
	assert.JSONEq(t, `{"account": "012345678901", "host": "shop.no", "count": 16, "pin": "0012345670", "open": true,
		"plain": 3, "tree": {"version": "1.10", "zones": ["1", "on"], "more": 2}}`, f.Get("{.data.all}", "configmap/one"))
	assert.Contains(t, warnings, "stdin:6: YAML changes an unquoted value of open")
	assert.Equal(t, 1, strings.Count(warnings, "YAML changes"))
	f.Bootstrap("apply", "-f", "-", "--var-file=-").Fails("stdin can be read only once")
}

func TestAFolderMayHoldBootstrapYML(t *testing.T) {
	f := newFile(t)
	f.write(configMap("one", "a: b"))
	require.NoError(t, os.Rename(filepath.Join(f.Home, "bootstrap.yaml"), filepath.Join(f.Home, "bootstrap.yml")))
	assert.Contains(t, f.Bootstrap("apply", "-f", ".", "--dry-run=client").OK().Stdout, "name: one")
	f.Bootstrap("apply", "-f", "chart").Fails("chart holds no bootstrap.yaml, bootstrap.yml or Terraform files")
}

func TestWhatLooksLikeAReferenceAndIsNotReplacedGetsAWarning(t *testing.T) {
	f := newFile(t)
	f.write(configMap("one", "a: b"))
	f.WriteFile("v.yaml", "# ${var.env}\na: ${HOME} ${var.other} $${var.env}\nb: x.${var.env}\nc: ${step.plain.id}")
	f.WriteFile("m.yaml", "\n"+configMap("two", `a: "${var.env}"`))
	f.writeWithHead("vars: {env: {default: prod}}", "{name: plain, manifests: {paths: [m.yaml]}}",
		`{name: app, release: {chart: ./chart, valuesFiles: [v.yaml], values: {
  a: "${vars.env}",
  b: "${ var.env } ${var.env} $${vars.env} ${HOME} $(POD_NAME)",
  c: "$(var.env) ${var.env[0]}"}}}`)
	var places []string
	printed := f.apply("--dry-run=client").OK().Stderr
	for _, found := range regexp.MustCompile(`(\w+\.yaml:\d+: .*) (?:is not `+
		`replaced|stays as it is)`).FindAllStringSubmatch(printed, -1) {
		places = append(places, found[1])
	}
	assert.ElementsMatch(t, []string{
		"bootstrap.yaml:2: ${vars.env}", "bootstrap.yaml:3: ${ var.env }", "bootstrap.yaml:4: $(var.env)",
		"bootstrap.yaml:4: ${var.env[0]}", "v.yaml:3: ${var.env}", "v.yaml:4: ${step.plain.id}", "m.yaml:2: ${var.env}",
	}, places)
}

func TestTwoObjectsMayBeNamedByOutputsOfOneStep(t *testing.T) {
	f := newFile(t)
	f.writeSteps(f.stepOf("release", "first", "", configMap("own", "")), "{name: maps, manifests: {objects: ["+
		configMap(`"${step.first.id}"`, "from: id")+", "+configMap(`"${step.first.status}"`, "from: status")+"]}}")
	plan := f.plan().OK().Stdout
	assert.Contains(t, plan, "from: id")
	assert.Contains(t, plan, "from: status")
	f.apply().OK()
	assert.Equal(t, "id status", f.Get("{.items[*].data.from}", "configmap/first", "configmap/deployed"))
}
