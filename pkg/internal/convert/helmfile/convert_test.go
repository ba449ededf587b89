package helmfile

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// converted takes, for each environment, what helmfile build would print for a helmfile of the given text.
// The tests in test/fast run the real program.
func converted(t *testing.T, text string, built map[string]string) (file fields, all string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "helmfile.yaml.gotmpl")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	require.NoError(
		t,
		os.WriteFile(filepath.Join(filepath.Dir(path), "secrets.yaml"), []byte("db: {pw: postgres}"), 0o600),
	)
	var options Options
	for _, name := range []string{"dev", "prod"} {
		if built[name] != "" {
			options.Environments = append(options.Environments, name)
		}
	}
	c, err := newConverter(path, options)
	require.NoError(t, err)
	for _, name := range options.Environments {
		states, err := parseStates("---\n#  Source: " + c.path + "\n" + built[name])
		require.NoError(t, err)
		targets, err := c.targetsOf(t.Context(), name, states)
		require.NoError(t, err)
		c.targets = append(c.targets, targets...)
	}
	files, err := c.files()
	require.NoError(t, err)
	c.noteFrozenVariables()
	require.NoError(t, yaml.Unmarshal(files[MainFile], &file))
	return file, string(files[MainFile]) + strings.Join(c.notes, "\n")
}

func assertPart(t *testing.T, want string, part any) {
	t.Helper()
	got, err := yaml.Marshal(part)
	require.NoError(t, err)
	assert.YAMLEq(t, want, string(got))
}

func TestNoSecretIsWrittenWhateverATemplateDoesToIt(t *testing.T) {
	t.Setenv("DB_PASS", "Canary+1")
	t.Setenv("DSN", "canary-dsn")
	t.Setenv("PIN", "4711")
	t.Setenv("KEY_B64", base64.StdEncoding.EncodeToString([]byte("canary key")))
	t.Setenv("IMAGE_TAG", "v7")
	for _, c := range []struct{ line, rendered, want string }{
		{`{{ requiredEnv "DB_PASS" }}`, "Canary+1", "${var.db_pass}"},
		{`x-{{ env "DSN" }}`, "x-canary-dsn", "x-${var.dsn}"},
		{`{{ env "DB_PASS" | urlquery }}`, "Canary%2B1", "${var.db_pass_urlencode}"},
		{`{{ env "KEY_B64" | b64dec }}`, "canary key", "${var.key_b64_base64decode}"},
		{`{{ env (printf "%s_%s" "DB" "PASS") }}`, "Canary+1", "${var.db_pass}"},
		{`{{ env "PIN" }}`, "4711", "${var.a_v}"},
		{`{{ env "DSN" | upper }}`, "CANARY-DSN", "${var.a_v}"},
		{`{{env "DSN" | trunc 4}}`, "cana", "${var.a_v}"},
		{`{{ printf "u:%s" (env "DSN") | b64enc }}`, "dTpjYW5hcnktZHNu", "${var.a_v}"},
		{`{{ exec "pass" (list "a") }}`, "releases", "${var.a_v}"},
		{`{{ dict (env "DSN") 1 | toJson }}`, "{canary-dsn: 1}", "${var.a_v_value}"},
		{`{{ env "IMAGE_TAG" }}`, "v7", "${var.image_tag}"},
		{`{{ "plain" | b64enc }}`, "cGxhaW4=", "cGxhaW4="},
	} {
		file, all := converted(t, "releases:\n- name: a\n  chart: r/c\n  namespace: default\n  values:\n  - v: "+c.line,
			map[string]string{"dev": "releases: [{name: a, chart: r/c, values: [{v: " + c.rendered + "}]}]"})
		assert.Equal(t, fields{"v": c.want}, releaseOf(file["steps"].([]any)[0].(fields))["values"], c.line)
		assert.NotRegexp(t, "(?i)cana|4711", all, c.line)
	}
}

func TestAStateValueOfUnknownOriginIsWithheld(t *testing.T) {
	_, all := converted(t, "releases:\n- name: a\n  chart: r/c\n  namespace: default\n  values:\n  - v: {{ .Values.pw }}",
		map[string]string{"dev": "{renderedvalues: {pw: canary}, releases: [{name: a, chart: r/c, values: [{v: canary}]}]}"})
	assert.NotContains(t, all, "canary")
	assert.Contains(t, all, "helmfile.yaml.gotmpl:6: v of a may hold a secret, and is not written: set A_V to it")
}

func TestAWeakPasswordIsReplacedOnlyWhereItIsOne(t *testing.T) {
	file, _ := converted(t, `releases:
- name: a
  chart: r/postgres
  namespace: default
  values:
  - user: postgres
    pw: {{ .Values.db.pw }}`, map[string]string{"dev": `{environments: {dev: {secrets: [secrets.yaml]}},
releases: [{name: a, chart: r/postgres, values: [{user: postgres, pw: postgres}]}]}`})
	assertPart(t, `[{name: a, release: {chart: r/postgres, namespace: default,
values: {user: postgres, pw: "${var.secrets.db.pw}"}}}]`, file["steps"])
}

func TestWhatIsTheSameInAllEnvironmentsIsWrittenOnce(t *testing.T) {
	file, _ := converted(t, "", map[string]string{
		"dev": `releases:
- {name: a, namespace: dev, chart: r/c, version: 2.0.0, wait: true, values: [{same: 1, list: [a], gone: null}]}
- {name: b, namespace: x, chart: "git::https://host.example/r.git@charts/b?ref=v1"}`,
		"prod": `releases:
- {name: a, namespace: prod, chart: r/c, values: [{same: 1, list: [a, b], gone: 1}], set: [{name: k, value: v}]}
- {name: b, namespace: x, chart: r/b, installed: false}`,
	})
	assertPart(t, `
- name: a
  wait: ${var.a_wait}
  release:
    chart: r/c
    version: ${var.a_version}
    namespace: ${environment.name}
    set: ${var.a_set}
    valuesFrom:
    - value: {same: 1, list: "${var.a_list}"}
    - {when: environment.name == "dev", value: {gone: null}}
    - {when: environment.name == "prod", value: {gone: 1}}
- {name: b, when: environment.name == "prod", absent: true, release: {chart: r/b, namespace: x}}
- name: b
  when: environment.name == "dev"
  release: {git: {url: "https://host.example/r.git", path: charts/b, ref: v1}, namespace: x}`, file["steps"])
}

func TestReleasesOnSeveralClustersGetAnEnvironmentEach(t *testing.T) {
	file, all := converted(t, "", map[string]string{"prod": `releases:
- {name: a, namespace: x, chart: r/c, kubeContext: east}
- {name: b, namespace: x, chart: r/c, kubeContext: west, needs: [east/x/a], transformers: [t.yaml]}`})
	assertPart(t, "{prod-east: {context: east}, prod-west: {context: west}}", file["environments"])
	assert.Contains(t, all, "b needs east/x/a, which is on another cluster")
	assert.Contains(t, all, "transformers of b: write patches")
}

func TestARepositorysPasswordIsNeverWritten(t *testing.T) {
	file, all := converted(t, "", map[string]string{"dev": `
repositories:
- {name: my-repo, url: host.example/charts, oci: true, username: robot, password: canary}
- {name: other, url: "https://robot:canary@host.example"}
releases: [{name: a, namespace: x, chart: my-repo/c}]`})
	assertPart(t, `{my-repo: {url: "oci://host.example/charts", username: robot, password: "${var.my_repo_password}"},
other: "${var.other_url}"}`, file["repositories"])
	assert.NotContains(t, all, "canary")
}
