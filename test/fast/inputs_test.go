package fast

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

func TestAReleaseIsUnchangedByItsInputs(t *testing.T) {
	s := newRelease(t)
	s.write(
		configMap(
			"one",
			fmt.Sprintf(
				`random: x{{ randAlphaNum 8 }}, time: {{ now | quote }}, things: "{{ .Capabilities.APIVersions.Has %q }}"`,
				s.Namespace+".example.com/v1",
			),
		),
	)
	s.WriteFile("chart/charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}")
	s.WriteFile("chart/charts/sub/templates/map.yaml", configMap("first", ""))
	s.converge()
	s.assertSettled()

	s.WriteFile("chart/charts/sub/templates/map.yaml", configMap("second", ""))
	s.converge()
	assert.True(t, s.exists("configmap/second"))
	assert.False(t, s.exists("configmap/first"))

	s.installCRD(anySchema, "")
	assert.Equal(t, report.Upgraded, s.converge().Action)
	assert.Equal(t, "true", s.Get("{.data.things}", "configmap/one"))
	s.assertSettled()

	// helm upgrade inherits the labels, and helm rollback copies the record.
	s.Helm3("upgrade", "app", "./chart", "--post-renderer=sed", "--post-renderer-args=s/true/other/").OK()
	assert.Equal(t, report.Upgraded, s.converge().Action)
	s.Helm3("rollback", "app", "1").OK()
	assert.Equal(t, report.Upgraded, s.converge().Action)
}

func TestAReleaseThatHelmMadeIsUnchangedByChance(t *testing.T) {
	t.Parallel()
	const secret = `{{ $ca := genCA "ca" 1 }}
apiVersion: v1
kind: Secret
metadata: {name: one, annotations: {made: {{ now | unixEpoch | quote }} }}
data:
  ca: {{ $ca.Cert | b64enc }}
  password: {{ dig "data" "password" (randAlphaNum 9 | b64enc) (lookup "v1" "Secret" .Release.Namespace "one") }}`
	for name, program := range map[string]func(*lab.Env, ...string) *lab.Command{
		"3": (*lab.Env).Helm3,
		"4": (*lab.Env).Helm4,
	} {
		t.Run(name, func(t *testing.T) {
			s := newRelease(t)
			s.WriteFile("chart/values.yaml", "{greeting: hello, unset: null}")
			s.WriteFile("chart/templates/secret.yaml", secret)
			s.WriteFile("chart/charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}")
			subchart := func(host string) {
				s.WriteFile("chart/charts/sub/templates/map.yaml",
					configMap("sub", `url: "db://app:{{ randAlphaNum 9 }}@`+host+`/db"`))
			}
			subchart("a")
			s.write(
				configMap("one",
					`greeting: {{ .Values.greeting }}, checksum: {{ include "chart/templates/secret.yaml" . | sha256sum | quote }}`),
				configMap("hook-{{ randAlpha 6 | lower }}, annotations: {helm.sh/hook: post-install}", ""),
			)
			program(s.Env, "install", "app", "./chart").OK()
			s.assertSettled()

			action := func(flags ...string) report.Action { return s.reportOf(s.plan(append(flags, "-ojson")...).OK()).Action }
			assert.Equal(t, report.Upgraded, action("--set=greeting=other"))
			subchart("b")
			assert.Equal(t, report.Upgraded, action(), "text beside a random value has changed")
			subchart("a")
			s.WriteFile("chart/templates/secret.yaml", secret+"\n  {{- /* only the chart tells */}}")
			assert.Equal(t, report.Upgraded, action())
		})
	}
}

func TestLargeIntegersAreToldApart(t *testing.T) {
	s := newRelease(t).write(configMap("one", "a: {{ .Values.a | quote }}"))
	value := func() string { return s.Get("{.data.a}", "configmap/one") }
	const reuse, keep = "--reuse-values", "--reset-values=false"
	s.converge("--set=a=1234567890123456789")
	s.converge("--set=a=1234567890123456788")
	assert.Equal(t, "1234567890123456788", value())
	s.assertSettled(keep)

	s.converge(keep, reuse, "--set=a=1234567890123456787")
	s.converge(keep, reuse, "--set=other=value")
	assert.Equal(t, "1234567890123456787", value())
	s.assertSettled(keep, reuse, "--set=a=1234567890123456787")
}

func TestIntegersAreToldFromFloats(t *testing.T) {
	const line = "a: {{ .Values.a | quote }}"
	s := newRelease(t).write(configMap("one", line))
	value := func() string { return s.Get("{.data.a}", "configmap/one") }
	s.converge("-f", s.WriteFile("values.yaml", "a: 10000000"))
	assert.Equal(t, "1e+07", value())
	s.converge("--set=a=10000000")
	assert.Equal(t, "10000000", value())

	assert.Equal(t, report.Upgraded, s.write(configMap("one", line+", new: key")).converge("--reset-values=false").Action)
	assert.Equal(t, "10000000", value(), "inherited")
	s.assertSettled("--set=a=10000000")

	s.converge("--set=a=3")
	s.assertSettled("-f", s.WriteFile("values.yaml", "a: 3"))
}

func TestWhatAPostRendererReadsCountsBesideARandomValue(t *testing.T) {
	s := newRelease(t).write(configMap("one", "random: x{{ randAlphaNum 8 }}, patched: MARK"))
	flags := []string{"--post-renderer=sed", "--post-renderer-args=-f", "--post-renderer-args=script.sed"}
	for _, value := range []string{"one", "two"} {
		s.WriteFile("script.sed", "s/MARK/"+value+"/")
		s.converge(flags...)
		assert.Equal(t, value, s.Get("{.data.patched}", "configmap/one"))
		s.assertSettled(flags...)
	}
}

func TestAnAPICountsHoweverTheChartAsksForIt(t *testing.T) {
	t.Parallel()
	const question = `{{ .Capabilities.APIVersions.Has (print .Release.Namespace ".example.com/v1") }}`
	const isAmong = " | contains (print .Release.Namespace `.example.com/v1`) }}"
	for name, c := range map[string]struct{ answer, file, content string }{
		"in a value":         {"{{ tpl .Values.question . }}", "values.yaml", "question: '" + question + "'"},
		"in a file":          {"{{ tpl (.Files.Get `question`) . }}", "question", question},
		"in the list's text": {answer: "{{ join `,` .Capabilities.APIVersions" + isAmong},
		"in JSON":            {answer: "{{ toJson .Capabilities" + isAmong},
	} {
		t.Run(name, func(t *testing.T) {
			s := newRelease(t)
			s.write(configMap("one", `things: "`+c.answer+`"`))
			if c.file != "" {
				s.WriteFile("chart/"+c.file, c.content)
			}
			s.converge()
			assert.Equal(t, "false", s.Get("{.data.things}", "configmap/one"))

			s.installCRD(anySchema, "")

			assert.Equal(t, report.Upgraded, s.converge().Action)
			assert.Equal(t, "true", s.Get("{.data.things}", "configmap/one"))
		})
	}
}
