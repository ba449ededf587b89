package fast

import (
	"bytes"
	"fmt"
	"log"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/bootstrap"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

const masked = "(sensitive value)"

// writeWithPassword is writeSteps for a file that has the sensitive variable "password".
func (f file) writeWithPassword(password string, steps ...string) {
	f.WriteFile("bootstrap.yaml",
		fmt.Sprintf(`{apiVersion: bootstrap/v1, kind: Bootstrap, name: %s, namespace: %[1]s, recordNamespace: %[1]s,
  vars: {password: {sensitive: true, default: %s}}, steps: [%s]}`, f.Namespace, password, strings.Join(steps, ", ")))
}

// assertMasked checks that a command has printed a mask, and no password that begins with "hunter2".
func assertMasked(t *testing.T, result lab.Result) {
	t.Helper()
	assert.Contains(t, result.Stdout+result.Stderr, masked)
	assert.NotContains(t, result.Stdout+result.Stderr, "hunter2")
}

func TestAnOldValueStaysSecretAfterItsStepIsRenamed(t *testing.T) {
	f := newFile(t)
	objects := ", manifests: {objects: [" + configMap("one", `url: "db://app:${var.password}@db"`) + "]}}"
	f.writeWithPassword("hunter2-old", "{name: before"+objects)
	f.apply().OK()
	f.writeWithPassword("hunter2-new", "{name: after"+objects)
	assertMasked(t, f.plan().OK())
	assertMasked(t, f.plan("--prune", "-ojson").OK())
}

func TestAnOldValueStaysSecretWhenItsObjectMovesToAnotherKindOfStep(t *testing.T) {
	t.Parallel()
	for _, kinds := range [][]string{{"release", "manifests"}, {"manifests", "release"}, {"release", "release"}} {
		t.Run(strings.Join(kinds, " to "), func(t *testing.T) {
			f := newFile(t)
			f.write(configMap("one", `url: "db://app:{{ .Values.password }}@db"`))
			settings := map[string]string{
				"release":   `release: {chart: ./chart, values: {password: "${var.password}"}}`,
				"manifests": "manifests: {objects: [" + configMap("one", `url: "db://app:${var.password}@db"`) + "]}",
			}
			f.writeWithPassword("hunter2-old", "{name: before, "+settings[kinds[0]]+"}")
			f.apply().OK()
			f.writeWithPassword("hunter2-new", "{name: after, "+settings[kinds[1]]+"}")
			assertMasked(t, f.plan("--prune").OK())
		})
	}
}

func TestASensitiveNameStaysSecretWithoutItsVariable(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		f.write(configMap(`"map-{{ .Values.password }}"`, ""))
		f.writeWithPassword("hunter2-name", map[string]string{
			"release":   `{name: app, release: {chart: ./chart, values: {password: "${var.password}"}}}`,
			"manifests": "{name: app, manifests: {objects: [" + configMap(`"map-${var.password}"`, "") + "]}}",
		}[kind])
		assertMasked(t, f.apply().OK())
		f.writeSteps()
		assertMasked(t, f.destroy().OK())
	})
}

func TestAValueInsideASecretsTextIsMaskedInTheReportedValues(t *testing.T) {
	s := newRelease(t).
		write(`{apiVersion: v1, kind: Secret, metadata: {name: app}, data: {config: {{ toYaml .Values.smtp | b64enc }} }}`)
	flags := []string{
		"--set=smtp.password=hunter2-smtp,smtp.port=25,title=shown-title",
		"-ojsonpath={.steps[0].outputs.metadata.values}",
	}
	for _, command := range []*lab.Command{s.plan(flags...), s.apply(flags...), s.status(flags[1])} {
		result := command.OK()
		assertMasked(t, result)
		assert.Contains(t, result.Stdout, "shown-title")
	}
}

func TestASensitiveIntegerKeepsItsDigits(t *testing.T) {
	const pin = "123456789012345678"
	f := newFile(t)
	f.write(configMap("one", "pin: {{ .Values.pin | quote }}"))
	f.writeWithPassword(pin, `{name: app, release: {chart: ./chart, values: {pin: "${var.password}"}}}`)
	assert.NotContains(t, f.apply("-ojson").OK().Stdout, "2345678")
	assert.Equal(t, pin, f.Get("{.data.pin}", "configmap/one"))
	f.assertNoWrites()
}

func TestASensitiveVariableThatTerraformDoesNotMarkStaysSecret(t *testing.T) {
	f := newFile(t)
	f.WriteFile("infra/main.tf", `variable "password" {}
resource "terraform_data" "db" { input = var.password }
output "url" { value = "db://app:${var.password}@db" }`)
	withTofu := func(command *lab.Command) lab.Result { return command.Env("PATH=" + filepath.Dir(f.Tool("tofu"))).OK() }
	const step = `{name: infra, terraform: {dir: infra, local: true, vars: {password: "${var.password}"}}}`
	f.writeWithPassword("hunter2-old", step)
	assertMasked(t, withTofu(f.apply("-ojson")))
	assertMasked(t, withTofu(f.Bootstrap("terraform", "output", "infra")))
	assertMasked(t, withTofu(f.Bootstrap("terraform", "status", "infra", "-ojson")))
	f.writeWithPassword("hunter2-new", step)
	assertMasked(t, withTofu(f.plan()))
	assertMasked(t, withTofu(f.destroy()))
}

// It is not parallel, since the standard logger is the whole program's.
func TestHelmsLoggerIsSilentForCallersOfTheGoAPI(t *testing.T) {
	e := cluster.Env(t)
	e.WriteFile("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
	e.WriteFile("chart/values.yaml", "auth: hunter2-default")
	e.WriteFile("chart/charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}")
	e.WriteFile("chart/charts/sub/values.yaml", "global: {auth: {user: app}}")
	e.WriteFile(objectsFile, configMap("one", ""))
	var logged bytes.Buffer
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)

	release := &spec.Release{Chart: "./chart", SetSensitive: []spec.Value{
		{Name: "auth.password", Value: "hunter2-given"}, {Name: "global.auth", Value: "hunter2-global"},
	}}
	_, err := bootstrap.Plan(t.Context(), &spec.Bootstrap{
		Name:            "api",
		Namespace:       e.Namespace,
		RecordNamespace: e.Namespace,
		Dir:             e.Home,
		Steps:           []spec.Step{{Name: "app", Release: release}},
	}, bootstrap.Options{Config: e.Config})
	require.NoError(t, err)
	log.Print("the program's own line")
	assert.Contains(t, logged.String(), "the program's own line")
	assert.NotContains(t, logged.String(), "hunter2")
}

func TestABigIntegerOfTerraformKeepsItsDigitsAndItsSecrecy(t *testing.T) {
	const public, secret = "123456789012345678901234567890", "987654321098765432109876543210"
	f := newFile(t)
	f.WriteFile("infra/main.tf", `variable "pin" { type = number }
output "pin" { value = var.pin }
output "ids" { value = [`+public+`] }`)
	f.writeWithPassword(`"`+secret+`"`,
		`{name: infra, terraform: {dir: infra, local: true, vars: {pin: "${var.password}"}}}`,
		"{name: app, manifests: {objects: ["+configMap("one", `both: "${step.infra.ids.0} ${step.infra.pin}"`)+"]}}")
	for _, command := range []*lab.Command{f.apply("-ojson"), f.Bootstrap("terraform", "status", "infra", "-ojson")} {
		printed := command.Env("PATH=" + filepath.Dir(f.Tool("tofu"))).OK().Stdout
		assert.Contains(t, printed, public)
		assert.NotContains(t, printed, "87654321")
	}
	assert.Equal(t, public+" "+secret, f.Get("{.data.both}", "configmap/one"))
}

func TestWhatAnotherObjectHasInClearIsNotHiddenByASecretsText(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		write := func(replicas int) {
			f.writeSteps(f.stepOf(kind, "app", "",
				`{apiVersion: v1, kind: Secret, metadata: {name: app},
  stringData: {config: "replicas: 3\nlabels:\n- namespace\npassword: hunter2\n"}}`,
				configMap("one", fmt.Sprintf(`config: "replicas: %d\nflag: --namespace\n"`, replicas)),
			))
		}
		write(3)
		f.apply().OK()
		write(5)
		result := f.plan().OK()
		assert.Regexp(t, `- +replicas: 3\n *\+ +replicas: 5\n +flag: --namespace`, result.Stdout)
		assert.NotContains(t, result.Stdout+result.Stderr, "hunter2")
	})
}
