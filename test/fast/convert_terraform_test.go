package fast

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// terraformGrammar gives the forms of each kind of expression, in which <KIND> stands for another. Those before the
// empty one have none.
func terraformGrammar() map[string][]string {
	return map[string][]string{
		"text": {
			`"word"`, `"false"`, `"007"`, `"$${var.password}"`, `"a, b: c"`, "var.plain", "var.password", "var.account.user",
			"jsondecode(var.document).token", "local.settings.password", `lookup(local.settings, "name")`,
			"local.settings.made.id", "terraform_data.made[local.key].output.name", "module.remote.id",
			`coalesce(var.optional, "unset")`, `try(jsondecode(var.document).none, "none")`, "",
			"urlencode(<text>)", "base64encode(<text>)", "upper(<text>)", "sha256(<text>)", `"pre-${<text>}-${<number>}"`,
			`format("%s/%d", <text>, <number>)`, `join("+", <list>)`, `replace(<text>, "a", "$")`, "substr(<text>, 1, 4)",
			"(<bool> ? <text> : <text>)", "(<bool> ? <number> : <text>)", "jsonencode(<map>)", "element(<list>, 1)",
			"tostring(<number>)", `"%{ if <bool> }${<text>}%{ else }no%{ endif }"`,
		},
		"number": {
			"1", "1000000", "var.pin", "var.account.ports[1]", `terraform_data.made["a"].output.size`, "",
			"length(<text>)", "(<number> + <number>)", "max(<number>, 5)", "length(<list>)", "(-<number>)",
		},
		"bool": {
			"true", "false", "var.account.admin", "jsondecode(var.document).on", `(var.password != "")`,
			"(var.optional == null)", `terraform_data.made["b"].output.on`, "",
			"(<number> > 3)", "(!<bool>)", "(<bool> && <bool>)", "(<bool> || <bool>)", "(<text> == <text>)",
			"contains(<list>, <text>)",
		},
		"list": {
			`["x", "y"]`, "values(terraform_data.made)[*].id", `split("/", var.password)`, "",
			"[<text>, <text>]", "concat(<list>, <list>)", "[for item in <list> : lower(item)]", "flatten([<list>, <text>])",
			"compact([<text>, \"z\"])", "sort(<list>)", "(<bool> ? <list> : [<text>])", "tolist(toset(<list>))",
		},
		"map": {
			"{ a = null }", "{ b = { c = 1.5 } }", "jsondecode(var.document)", "var.account", "{ c = var.optional }", "",
			"{ a = <any>, b = <any> }", "{ b = <any>, c = <map>, d = <any> }", "merge(<map>, <map>)",
			"{ for i, item in <list> : \"k${i}\" => item }", "yamldecode(yamlencode(<map>))", "{ (<text>) = <any> }",
		},
		"any": {"false", "", "<text>", "<text>", "<number>", "<bool>", "<list>", "<map>"},
		"values": {
			`file("values.yaml")`, `""`, "var.document", `"a: ${var.pin}\nb: '${var.password}'\nc: no"`, "",
			"yamlencode(<map>)", "yamlencode(<map>)", "yamlencode({ a = <any>, d = <any> })", "jsonencode(<map>)",
			`templatefile("values.tpl", { text = <text>, on = <bool>, items = <list>, number = <number> })`,
			`(<bool> ? yamlencode(<map>) : "")`, `"e:\n  ${indent(2, yamlencode(<map>))}"`,
		},
		"set": {
			`{ name = "s.list", value = "{a,1}" }`, `{ name = "s.pin", value = var.pin }`, "",
			`{ name = "s.text", value = replace(replace(replace(<text>, "\\", "\\\\"), ",", "\\,"), "{", "\\{") }`,
			`{ name = "s.number", value = <number> }`, `{ name = "s.string", value = <number>, type = "string" }`,
			`{ name = "s.on", value = <bool> }`,
		},
	}
}

func expandGrammar(random *rand.Rand, text string, depth int) string {
	return regexp.MustCompile(`<[a-z]+>`).ReplaceAllStringFunc(text, func(kind string) string {
		forms := terraformGrammar()[strings.Trim(kind, "<>")]
		for {
			form := forms[random.IntN(len(forms))]
			if form != "" && (depth > 0 || !regexp.MustCompile(`<[a-z]+>`).MatchString(form)) {
				return expandGrammar(random, form, depth-1)
			}
		}
	})
}

// generatedReleases returns blocks by the names of their releases.
func generatedReleases(random *rand.Rand, count int) map[string]string {
	blocks := map[string]string{}
	for i := range count {
		block := `resource "helm_release" "NAME" {
  chart         = "./chart"
  wait          = false
  set_sensitive = [{ name = "t", value = urlencode(var.password) }]`
		if i%3 == 0 {
			block = "module \"NAME\" {\n  source = \"./release\""
		}
		name := fmt.Sprint("r", i)
		blocks[name] = expandGrammar(random, strings.Replace(block, "NAME", name, 1)+`
  name      = "`+name+`"
  namespace = var.namespace
  values    = [<values>, <values>, <values>]
  set       = [<set>, <set>]
}
`, 4)
	}
	return blocks
}

func TestAConvertedFileGivesTheValuesThatOpenTofuGives(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	require.NoError(t, os.CopyFS(e.Home+"/platform", os.DirFS(e.Path("test/fast/testdata/convert/terraform"))))
	blocks := generatedReleases(rand.New(rand.NewChaCha8(sha256.Sum256([]byte(os.Getenv("PROPERTY_SEED"))))), 24)
	for name, block := range blocks {
		e.WriteFile("platform/"+name+".tf", block)
	}
	e.WriteFile("platform/remote.tf", fmt.Sprintf("module \"remote\" { source = %q }", e.Home+"/platform/remote"))
	variables := []string{
		"TF_VAR_namespace=" + e.Namespace, "TF_VAR_kubeconfig=" + e.Kubeconfig,
		"TF_VAR_password=Canary/p@ss, word", "TF_VAR_pin=918273", `TF_VAR_document={"token": "Canary-token", "on": false}`,
		`TF_VAR_account={"user": "Canary-user", "ports": [80, 443], "admin": true}`,
	}
	tofu := func(args ...string) *lab.Command { return e.Tofu(args...).Dir(e.Home + "/platform").Env(variables...) }
	tofu("init", "-plugin-dir", e.Tool("provider-helm")).OK()
	tofu("apply", "-auto-approve").OK()
	e.WriteFile("state.json", tofu("show", "-json").OK().Stdout)
	installed, err := e.Client.CoreV1().ConfigMaps(e.Namespace).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Len(t, installed.Items, len(blocks))

	converted := e.Bootstrap("convert", "platform", "--state=state.json").Env(variables...).OK()
	assert.NotRegexp(t, "(?i)canary|918273", converted.Stdout+converted.Stderr)
	e.WriteFile("platform/converted.yaml", converted.Stdout)
	for _, source := range [][]string{{"-f", "platform/converted.yaml"}, {"-f", "platform", "--state=state.json"}} {
		rendered := map[string]string{}
		for document := range strings.SplitSeq(
			e.Bootstrap("render", "--show-secrets").With(source...).Env(variables...).OK().Stdout, "\n---\n") {
			var object corev1.ConfigMap
			require.NoError(t, yaml.Unmarshal([]byte(document), &object))
			rendered[object.Name] = object.Data["values"]
		}
		for _, want := range installed.Items {
			assert.Equal(t, want.Data["values"], rendered[want.Name], "%s with %s", blocks[want.Name], source)
		}
	}
	e.Bootstrap("plan", "-f", "platform/converted.yaml", "--detailed-exitcode").Env(variables...).OK()
}
