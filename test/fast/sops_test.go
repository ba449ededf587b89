package fast

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

func TestWhatSOPSEncryptedArrivesDecryptedAndIsNeverPrinted(t *testing.T) {
	f := newFile(t)
	keys := f.EncryptFile("vars.yaml",
		"db: {password: Canary-1, host_unencrypted: public-host}\nname_unencrypted: shown\n"+
			"users: [{name_unencrypted: public-user, password: Canary-6}]")
	f.EncryptFile("values.json", `{"password": "Canary-2", "id": 123456789012345}`)
	f.EncryptFile("objects/a.yaml", "# A comment\n"+configMap("plain", "a: Canary-3")+"\n---\n"+configMap("second", ""),
		"--encrypted-regex=^data$")
	f.EncryptFile("kustomized/a.env", "a=Canary-4\n")
	f.WriteFile("kustomized/kustomization.yaml",
		"{secretGenerator: [{name: generated, envs: [a.env]}], generatorOptions: {disableNameSuffixHash: true}}")
	f.EncryptFile("token", "Canary-5\n")
	f.stepOf("release", "app", "", configMap("app", `a: "{{ .Values.password }} {{ .Values.id }}"`))
	f.writeWithHead(
		`environments: {prod: {varFiles: [vars.yaml]}}, vars: {db: {}, users: {}, name_unencrypted: {},
  loud: {expr: strrev(var.db.password)}, token: {file: token, sensitive: true}}`,
		inline("vars", "labels: {a: '${var.name_unencrypted}'}",
			"a: '${var.db.password} ${var.loud} ${var.token}', b: '${var.db.host_unencrypted}', c: "+
				"'${var.users.0.name_unencrypted}', "+
				"d: '${var.users.0.password}'"),
		"{name: app, release: {chart: ./app, valuesFrom: [values.json]}}",
		"{name: files, manifests: {paths: [objects, kustomized]}}",
	)

	proxy := f.Proxy(nil)
	f.apply(
		"-eprod",
	).Kubeconfig(proxy.Kubeconfig).Env("PATH=").Fails("vars.yaml is encrypted with SOPS, and the sops program")
	f.apply("-eprod", "--skip=vars").Kubeconfig(proxy.Kubeconfig).Env(keys[1]).Fails("values.json: sops cannot decrypt it")
	assert.Empty(t, proxy.Writes())

	planned := f.plan("-eprod").Env(keys...).OK()
	assert.Regexp(t, "(?s)public-host.*public-user", planned.Stdout)
	for _, result := range []lab.Result{planned, f.apply("-eprod", "-ojson").Env(keys...).OK()} {
		assert.NotRegexp(t, "Canary|yranaC|123456789012345|ENC", result.Stdout+result.Stderr)
	}
	assert.Equal(t, "Canary-1 1-yranaC Canary-5 Canary-2 123456789012345 Canary-3 Q2FuYXJ5LTQ=",
		f.Get("{.items[*].data.a}", "cm/vars", "cm/app", "cm/plain", "secret/generated"))
	f.destroy("-eprod").Env("PATH=").OK()
}
