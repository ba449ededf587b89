package fast

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// secretInput is one way to give a run a secret.
type secretInput struct {
	name string
	// variable declares the variable "secret" of a bootstrap file. Without it, the input is a flag of the release command.
	variable func(value string) string
	flags    func(value string) []string
}

// secretInputs can also find the value in the variable SECRET, on stdin, and in the files secret.txt and vars.yaml.
func secretInputs() []secretInput {
	declared := func(fields string) func(string) string { return func(string) string { return fields } }
	flags := func(flags ...string) func(string) []string { return func(string) []string { return flags } }
	return []secretInput{
		{name: "set-sensitive", flags: func(value string) []string { return []string{"--set-sensitive=secret=" + value} }},
		{name: "set-sensitive-env", flags: flags("--set-sensitive-env=secret=SECRET")},
		{name: "set-sensitive-file", flags: flags("--set-sensitive-file=secret=secret.txt")},
		{name: "stdin", flags: flags("--set-sensitive-file=secret=-")},
		{name: "env", variable: declared("env: SECRET"), flags: flags()},
		{name: "file", variable: declared("file: secret.txt"), flags: flags()},
		{name: "command", variable: declared("command: [cat, secret.txt]"), flags: flags()},
		{name: "default", variable: func(value string) string { return "default: " + strconv.Quote(value) }, flags: flags()},
		{
			name:     "var",
			variable: declared(""),
			flags:    func(value string) []string { return []string{"--var=secret=" + value} },
		},
		{name: "var-file", variable: declared(""), flags: flags("--var-file=vars.yaml")},
	}
}

// secretShapes have a @ wherever a marker goes.
func secretShapes() []string {
	return []string{
		"@",
		`@"it's" <&> \ 100%: #@`,
		"@ is long enough for toYaml to fold it, @ and to fold it a second time, @ since a line ends after eighty " +
			"characters: @",
		"-----BEGIN KEY-----\r\n@@@\r\n@\r\n-----END KEY-----\r\n",
		"{\n\t\"key\": \"@\",\n\t\"näme\": \"@\"\n}\n",
	}
}

// pipelines are what charts commonly do to a value.
func pipelines() []string {
	return []string{
		"toString",
		"quote",
		"squote",
		"toYaml",
		"toJson",
		"toRawJson",
		"toPrettyJson",
		"b64enc",
		"b64enc | b64enc",
		"b32enc",
		"upper",
		"lower",
		"title",
		"trim",
		"nospace",
		"urlquery",
		"html",
		"js",
		"sha1sum",
		"sha256sum",
		"nindent 4",
		`printf "user:%s@host" | b64enc`,
		`printf "%q" | quote`,
		`dict "key" | toYaml | indent 2`,
		`dict "key" | toJson | b64enc`,
		`list | toYaml | toJson`,
		`dict "key" | toToml`,
	}
}

// markers are the random parts of the secrets of one test.
type markers struct {
	random *rand.Rand
	// parts must be in no output, whatever their case.
	parts []string
}

func (m *markers) newSecret(shape string) string {
	for strings.Contains(shape, "@") {
		marker := fmt.Sprintf("k7%014x", m.random.Uint64()>>8)
		shape = strings.Replace(shape, "@", marker, 1)
		m.parts = append(m.parts, marker[:8], marker[8:])
		// However the marker lies in a text, one of these is in that text's base64.
		for offset := range 3 {
			m.parts = append(m.parts, base64.StdEncoding.EncodeToString([]byte(marker[offset:offset+12])))
		}
	}
	digest := sha256.Sum256([]byte(shape))
	m.parts = append(m.parts, hex.EncodeToString(digest[:8]))
	return shape
}

func (m *markers) assertAbsent(t *testing.T, result lab.Result) {
	t.Helper()
	printed := strings.ToLower(result.Stdout + result.Stderr)
	for _, part := range m.parts {
		require.NotContains(t, printed, strings.ToLower(part))
	}
}

// The third rule: a marker in any kind of secret input, passed through the common template functions, is in no output.
func TestASecretIsNeverPrinted(t *testing.T) {
	t.Parallel()
	for i, input := range secretInputs() {
		t.Run(input.name, func(t *testing.T) {
			s := newStep(t, input.variable == nil)
			planted := &markers{
				random: rand.New(rand.NewChaCha8(sha256.Sum256([]byte(input.name + os.Getenv("PROPERTY_SEED"))))),
			}
			shapes := secretShapes()
			first := i + len(os.Getenv("PROPERTY_SEED"))

			var secret string
			rotate := func(shape string) {
				secret = planted.newSecret(shape)
				s.WriteFile("secret.txt", secret)
				s.WriteFile("vars.yaml", "secret: "+strconv.Quote(secret))
				if input.variable != nil {
					writeFileWithSecret(s, input.variable(secret))
				}
			}
			// run tries each format, since a command that is repeated finds nothing left to do.
			run := func(exitCode int, command func(...string) *lab.Command, formats ...string) {
				t.Helper()
				for _, format := range formats {
					result := command(
						append(input.flags(secret), "--output="+format)...).Env("SECRET=" + secret).
						Stdin(secret).
						Exits(exitCode)
					planted.assertAbsent(t, result)
				}
			}
			anyFormat := func() string { return []string{"", "json", "yaml"}[planted.random.IntN(3)] }

			// offline runs the commands that take only a file, and no cluster.
			offline := func(exitCode int, verbs ...string) {
				t.Helper()
				for _, verb := range verbs {
					if input.variable != nil {
						run(exitCode, func(flags ...string) *lab.Command {
							return s.Bootstrap(append([]string{verb}, flags...)...)
						}, anyFormat())
					}
				}
			}

			writeChartWithSecret(s, "")
			for round := range 2 {
				rotate(shapes[(first+2*round)%len(shapes)])
				run(0, s.plan, []string{"", "markdown"}[round], "json")
				offline(0, "render")
				run(0, s.apply, anyFormat())
				assert.Equal(t, base64.StdEncoding.EncodeToString([]byte(secret)), s.Get("{.data.whole}", "secret/app"),
					"it arrives unchanged")
			}

			s.edit("someone", "configmap/app", `{"data": {"p0": "edited", "p3": null}}`)
			if input.variable == nil {
				run(0, s.plan, anyFormat())
			} else {
				run(0, func(flags ...string) *lab.Command { return s.plan(append(flags, "--out=saved")...) }, anyFormat())
				saved, err := os.ReadFile(filepath.Join(s.Home, "saved"))
				require.NoError(t, err)
				planted.assertAbsent(t, lab.Result{Stdout: string(saved)})
				run(0, s.status, "", "json")
			}
			for _, format := range []string{"", "yaml"} {
				planted.assertAbsent(t, s.Bootstrap("status", "-n", s.Namespace, "--output="+format).OK())
			}

			for _, fault := range []string{
				"{{ fail .Values.secret }}",
				"{apiVersion: v1, kind: ConfigMap, metadata: {name: bad, labels: {a: {{ print `/` .Values.secret | quote }} }}}",
				"{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ print `Bad` .Values.secret | quote }} }}",
				"{apiVersion: v1, kind: Service, metadata: {name: bad}, spec: {ports: [{port: {{ quote .Values.secret }} }]}}",
				"kind: *{{ .Values.secret }}",
			} {
				writeChartWithSecret(s, fault)
				run(1, s.apply, anyFormat())
			}

			// The chart still has the last fault. Without running the command, validate cannot come upon it.
			if offline(1, "render"); input.name != "command" {
				offline(1, "validate")
			}

			removal := s.Bootstrap("release", "uninstall", "app", "--output="+anyFormat())
			if input.variable != nil {
				removal = file{s}.destroy("--output=" + anyFormat())
			}
			planted.assertAbsent(t, removal.OK())
		})
	}
}

// The third rule for the server's refusal of an immutable field, which quotes it, for the plan that recreates the
// object, and for the log of a failed test.
func TestASecretIsNeverPrintedByRecreateOrATest(t *testing.T) {
	s := newRelease(t)
	planted := &markers{random: rand.New(rand.NewChaCha8(sha256.Sum256([]byte(os.Getenv("PROPERTY_SEED")))))}
	var env string
	for i, pipeline := range pipelines() {
		env += fmt.Sprintf("{name: P%d, value: {{ .Values.secret | %s | toJson }} }, ", i, pipeline)
	}
	s.write(strings.Replace(job("once", ""), "name: main,", "name: main, env: ["+env+"],", 1),
		configMap("log", "plain: {{ toJson .Values.secret }}, encoded: {{ b64enc .Values.secret | quote }}"),
		"{apiVersion: v1, kind: Pod, metadata: {name: smoke, annotations: {helm.sh/hook: test}}, spec: {restartPolicy: "+
			"Never, containers: [{name: main, image: 'app:1'}]}}")
	// There is no kubelet, so the pod's log is a ConfigMap as JSON.
	proxy := s.Proxy(func(x *lab.Exchange) {
		if strings.HasSuffix(x.Path, "/log") {
			x.AnswerFrom("/api/v1/namespaces/" + s.Namespace + "/configmaps/log")
		}
	})
	for i, shape := range secretShapes() {
		s.WriteFile("secret.txt", planted.newSecret(shape))
		flags := []string{"--set-sensitive-file=secret=secret.txt", "--output=" + []string{"", "json", "yaml"}[i%3]}
		if i > 0 {
			planted.assertAbsent(t, s.apply(flags...).Fails("field is immutable"))
		}
		flags = append(flags, "--recreate=job/once", "--test")
		planted.assertAbsent(t, s.plan(flags...).OK())
		run := s.apply(flags...).Kubeconfig(proxy.Kubeconfig).Start()
		run.WaitFor("pod/smoke created")
		s.edit("kubelet", "pod/smoke", `{"status": {"phase": "Failed"}}`, "--subresource=status")
		result := run.Wait()
		assert.Regexp(t, `log of pod/smoke(.|\n)*"plain"`, result.Stderr)
		planted.assertAbsent(t, result)
	}
}

// writeChartWithSecret writes a chart that puts the value "secret" through each pipeline, into an object and into its
// notes.
func writeChartWithSecret(s step, more string) {
	var data, notes string
	for i, pipeline := range pipelines() {
		data += fmt.Sprintf("  p%d: {{ .Values.secret | %s | toJson }}\n", i, pipeline)
		notes += fmt.Sprintf("{{ .Values.secret | %s }}\n", pipeline)
	}
	s.WriteFile("chart/templates/NOTES.txt", notes)
	s.write("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata:\n"+data+"  {{- toYaml .Values | nindent 2 }}",
		"{apiVersion: v1, kind: Secret, metadata: {name: app}, data: {whole: {{ b64enc .Values.secret }} }}", more)
}

func writeFileWithSecret(s step, variable string) {
	s.WriteFile("bootstrap.yaml",
		fmt.Sprintf(`{apiVersion: bootstrap/v1, kind: Bootstrap, name: %s, namespace: %[1]s, recordNamespace: %[1]s,
  vars: {secret: {%s}},
  steps: [{name: app, wait: false, release: {chart: ./chart, values: {secret: "${var.secret}"}}}, {name: plain,
    manifests: {objects: [%s]}}]}`,
			s.Namespace, join("sensitive: true", variable), configMap("plain", `url: "db://app:${var.secret}@db"`)))
}
