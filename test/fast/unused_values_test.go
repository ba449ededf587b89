package fast

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachValueWithoutAnEffectIsNamedWithItsPlace(t *testing.T) {
	f := newFile(t)
	f.stepOf("release", "app", "", configMap("app", `a: "{{ .Values.controller.replicaCount }}"`))
	f.WriteFile("app/values.yaml", "controller: {replicaCount: 1}")
	f.WriteFile("plain.yaml", "x-shared: &two 2\ncontroler: {a: 1, b: 2}\ncontroller:\n  replicaCont: *two")
	f.WriteFile("substituted.yaml", "# Substitution drops\n# these lines.\n\nreplaced: ${var.token}")
	keys := f.EncryptFile("secret.yaml", "controller: {replicaCount: 3}\ndecrypted: Canary-1")
	log := f.WriteFile("runs", "")
	require.NoError(t, os.Chmod(f.WriteFile("post", "#!/bin/sh\necho run >>"+log+"\ncat"), 0o700))
	f.WriteFile("team.yaml", `steps:
  - name: app
    wait: false
    release:
      chart: ./app
      postrender: {binaryPath: ./post}
      valuesFiles: [plain.yaml]
      valuesFrom:
        - {file: left-out.yaml, when: "false"}
        - {file: substituted.yaml, substitute: true}
        - secret.yaml
        - value: {layer: 1}
      values:
        controller:
          inline: 1
      set:
        - {name: "${var.token}", value: a}
      setSensitive:
        - {name: password, value: Canary-2}`)
	f.writeWithHead("include: [team.yaml], vars: {token: {default: Canary-3, sensitive: true}},\n" +
		"defaults: {release: {values: {controller: {\ninherited: 1}}}}")

	result := f.plan("-ojson").Env(keys...).OK()
	const unknown = " has no effect, and is not in the chart's defaults"
	assert.ElementsMatch(t, []string{
		`plain.yaml:2: the value controler has no effect; did you mean "controller"?`,
		`plain.yaml:4: the value controller.replicaCont has no effect; did you mean "replicaCount"?`,
		"substituted.yaml:4: the value replaced" + unknown,
		"secret.yaml:3: the value decrypted" + unknown,
		"team.yaml:12: the value layer" + unknown,
		"team.yaml:15: the value controller.inline" + unknown,
		"team.yaml:17: the value (sensitive value)" + unknown,
		"team.yaml:19: the value password" + unknown,
		"bootstrap.yaml:3: the value controller.inherited" + unknown,
	}, f.reportOf(result).Warnings)
	assert.NotContains(t, result.Stdout+result.Stderr, "Canary")
	runs, err := os.ReadFile(log)
	require.NoError(t, err)
	assert.Equal(t, "run\n", string(runs), "the post-renderer runs for the revision alone")
}

func TestStrictValuesFailBeforeAnyWriteAndOnARerun(t *testing.T) {
	f := newFile(t)
	// The lookup shows each rendering, and makes that of a step which has yet to run a guess.
	app := f.stepOf("release", "app", "dependsOn: [first]", configMap("app",
		`a: "{{ with .Values.web }}{{ .port }}{{ end }}{{ lookup "v1" "ConfigMap" .Release.Namespace "probe" }}"`))
	f.WriteFile("app/values.yaml", "web: {port: 80}")
	write := func(values string) {
		f.writeSteps(f.stepOf("manifests", "first", "", configMap("first", "")), withSettings(app, "values: "+values))
	}
	write("{wbe: 1}")
	proxy := f.Proxy(nil)
	f.plan("--strict-values").Fails(`bootstrap.yaml:1: the value wbe has no effect; did you mean "web"?`)
	f.apply("--strict-values").Kubeconfig(proxy.Kubeconfig).Fails("the value wbe has no effect")
	assert.Empty(t, proxy.Writes())

	write("{web: {other: 1}}")
	f.apply("--strict-values").Fails("the value web.other has no effect")
	assert.True(t, f.exists("configmap/first"))
	assert.False(t, f.exists("configmap/app"))
	assert.Contains(t, f.apply().OK().Stderr, "the value web.other has no effect")

	proxy = f.Proxy(nil)
	assert.NotContains(t, f.apply().Kubeconfig(proxy.Kubeconfig).OK().Stderr, "no effect")
	assert.NotContains(t, fmt.Sprint(proxy.Requests()), "probe")
	f.apply("--strict-values").Fails("the value web.other has no effect")

	write("{web: {port: 81}}")
	f.apply("--strict-values").OK()
	f.assertSettled("--strict-values")
}

func TestAnUpgradeNamesTheValuesThatHaveLostTheirEffect(t *testing.T) {
	s := newRelease(t).write(configMap("app", `a: "{{ .Values.host }} {{ .Values.port }}"`))
	install := func(flags ...string) []string {
		arguments := append([]string{"release", "app", "./chart", "--wait=false", "-ojson"}, flags...)
		return s.reportOf(s.Bootstrap(arguments...).OK()).Warnings
	}
	assert.Equal(t, []string{"--set: the value other has no effect, and is not in the chart's defaults"},
		install("--set", "host=a,port=1,other=1"))

	s.write(configMap("app", "a: b"))
	warnings := install("--reuse-values", "--set-string", "port=2")
	require.Len(t, warnings, 2)
	for i, start := range []string{"the values of revision 1: the value host", "--set-string: the value port"} {
		assert.True(t, strings.HasPrefix(warnings[i], start+" has no effect any more; it had one with "), warnings[i])
	}
}

func TestValuesAreNotCheckedForCRDsAlone(t *testing.T) {
	f := newFile(t)
	crds := f.stepOf("release", "app", "", thingCRD(f.Namespace+".example.com", anySchema, ""))
	f.writeSteps(withSettings(crds, "crdsOnly: true, values: {other: 1}"))
	assert.Empty(t, f.converge("--strict-values").Warnings)
}

func TestStrictValuesFindATypoBesideAnOutputThatIsNotKnownYet(t *testing.T) {
	f := newFile(t)
	const output = "waitFor: [{object: cm/first, for: 'jsonpath={.metadata.name}', output: name}]"
	app := f.stepOf("release", "app", "", configMap("app", `a: "{{ .Values.host }}"`))
	write := func(key string) {
		f.writeSteps(f.stepOf("manifests", "first", output, configMap("first", "")),
			withSettings(app, "values: {"+key+`: "${step.first.name}"}`))
	}
	write("hots")
	f.plan("--strict-values").Fails(`the value hots has no effect; did you mean "host"?`)
	write("host")
	assert.Contains(t, f.plan("--strict-values").OK().Stdout, "known after")
}
