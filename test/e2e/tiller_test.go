package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/keyutil"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// tillerLab runs the tiller command in the test's namespace, off the host network, which has room for one Tiller.
type tillerLab struct {
	*lab.Env
	t *testing.T
}

func newTillerLab(t *testing.T) tillerLab {
	t.Helper()
	t.Parallel()
	e := tillerLab{Env: cluster.Env(t), t: t}
	e.LoadTiller()
	t.Cleanup(func() { e.tiller("uninstall", "--force", "--wait=false").Run() })
	return e
}

func (e tillerLab) tiller(args ...string) *lab.Command {
	return e.Bootstrap(append([]string{"tiller", "-n", e.Namespace}, args...)...)
}

func (e tillerLab) install(flags ...string) *lab.Command {
	return e.tiller(append([]string{"--net-host=false", "--timeout=90s"}, flags...)...)
}

func (e tillerLab) pod(jsonPath string) string {
	return e.Get("{.spec.template.spec"+jsonPath+"}", "deployment/tiller-deploy")
}

// The default Tiller takes the node's ports and the binding "tiller", so this test runs alone.
func TestTillerWithItsDefaults(t *testing.T) {
	e := cluster.Env(t)
	e.LoadTiller()
	t.Cleanup(func() { e.Bootstrap("tiller", "uninstall", "--force").OK() })
	get := func(jsonPath string, object string) string { return e.Get(jsonPath, "-n", "kube-system", object) }

	result := e.Bootstrap("tiller").OK()
	assert.Equal(t, `serviceaccount/tiller created
clusterrolebinding.rbac.authorization.k8s.io/tiller created
service/tiller-deploy created
deployment.apps/tiller-deploy created
tiller installed
`, result.Stdout)
	assert.True(t, strings.HasPrefix(result.Stderr, `Using context "lab"`))
	assert.Len(t, regexp.MustCompile(`Warning:.*--listen-localhost or --tls-verify`).FindAllString(result.Stderr, -1), 1)
	assert.Equal(
		t,
		"1 true tiller",
		get("{.status.readyReplicas} {.spec.template.spec.hostNetwork} {.spec.template.spec.serviceAccountName}",
			"deployment/tiller-deploy"),
	)
	assert.Equal(
		t,
		"ghcr.io/helm/tiller:v2.14.1 IfNotPresent 44134 44135 /liveness /readiness TILLER_NAMESPACE TILLER_HISTORY_MAX "+
			"kube-system 0",
		get(
			"{range .spec.template.spec.containers[*]}{.image} {.imagePullPolicy} {.ports[*].containerPort} "+
				"{.livenessProbe.httpGet.path} {.readinessProbe.httpGet.path} {.env[*].name} {.env[*].value}{end}",
			"deployment/tiller-deploy",
		),
	)
	e.Kubectl("auth", "can-i", "*", "*", "--as=system:serviceaccount:kube-system:tiller").OK()
	assert.Regexp(t, `^Server: &version.Version\{SemVer:"v2.14.1", GitCommit:"[\w-]+", GitTreeState:"\w*"\}\n$`,
		e.Bootstrap("tiller", "version").OK().Stdout)

	assert.Equal(t, report.Upgraded,
		soleStep(t, e.Bootstrap("tiller", "--version=2.16.8", "--timeout=90s", "-ojson").OK()).Action)
	assert.Contains(t, e.Bootstrap("tiller", "version").OK().Stdout, `"v2.16.8"`)
	proxy := e.Proxy(nil)
	assert.Equal(t, "tiller unchanged\n", e.Bootstrap("tiller").Kubeconfig(proxy.Kubeconfig).OK().Stdout,
		"the newer Tiller is kept")
	assert.Empty(t, proxy.Writes())

	// AGE is the last column, so no other depends on its width.
	age := regexp.MustCompile(`(?m)(\d+[smhd])+$`)
	assert.Equal(t,
		age.ReplaceAllString(e.Kubectl("get", "all", "-n", "kube-system", "-l", "app=helm").OK().Stdout, "AGE"),
		age.ReplaceAllString(e.Bootstrap("tiller", "status", "--detailed-exitcode").OK().Stdout, "AGE"))

	e.Bootstrap("tiller", "--net-host=false").OK()
	assert.Empty(
		t,
		get("{.spec.template.spec.hostNetwork}{.spec.template.spec.containers[0].ports[*].hostPort}",
			"deployment/tiller-deploy"),
	)
}

func TestTillerSettingsDriftAndRemoval(t *testing.T) {
	e := newTillerLab(t)
	flags := []string{
		"--replicas=2",
		"--service-account=deployer",
		"--history=7",
		"--node-selector=kubernetes.io/os=linux",
		"--storage=secret",
		"--listen-localhost",
		"--image=ghcr.io/helm/tiller",
	}
	assert.NotContains(t, e.install(flags...).OK().Stderr, "Warning")
	assert.Equal(t, "2", e.Get("{.status.readyReplicas}", "deployment/tiller-deploy"))
	assert.Equal(
		t,
		[]string{"deployer", "7", `{"kubernetes.io/os":"linux"}`, "--storage=secret --listen=127.0.0.1:44134"},
		[]string{
			e.pod(".serviceAccountName"),
			e.pod(".containers[0].env[1].value"),
			e.pod(".nodeSelector"),
			e.pod(".containers[0].args[*]"),
		},
	)
	e.tiller("version").OK()
	assertRefused(t, e.Env, e.install(append(flags, "--listen-localhost=false")...), "open its port", "--force")

	second := e.Namespace + "-second"
	e.Bootstrap("tiller", "--tiller-namespace", second, "--service-account=deployer", "--replicas=0").OK()
	assert.Regexp(t, `(?m)^NAMESPACE +NAME`, e.Bootstrap("status").Run().Stdout)
	assert.Contains(t, e.Bootstrap("tiller", "uninstall", "-n", second, "--wait=false").OK().Stdout,
		"namespace/"+second+" deleted")
	e.Kubectl("auth", "can-i", "*", "*", "--as=system:serviceaccount:"+e.Namespace+":deployer").OK()

	e.Kubectl("delete", "service/tiller-deploy", "clusterrolebinding/deployer:"+e.Namespace).OK()
	e.Kubectl("scale", "deployment/tiller-deploy", "--replicas=1").OK()
	assert.Len(t, soleStep(t, e.tiller("status", "--detailed-exitcode", "-ojson").Exits(2)).Changes, 3)
	assert.Equal(t, report.Repaired, soleStep(t, e.install(append(flags, "-ojson")...).OK()).Action)

	e.Apply(
		"{apiVersion: v1, kind: Secret, metadata: {name: shop.v1, labels: {OWNER: TILLER, NAME: shop, STATUS: DEPLOYED}}}",
	)
	assertRefused(t, e.Env, e.tiller("uninstall"), "still deployed: shop", "--force")
	e.tiller("uninstall", "--force").OK()
	assert.False(
		t,
		isPresent(e.Env, "deployment/tiller-deploy", "service/tiller-deploy", "serviceaccount/deployer",
			"clusterrolebinding/deployer:"+e.Namespace, "configmap/kubectl-bootstrap.tiller"),
	)
	assert.True(t, isPresent(e.Env, "secret/shop.v1"))
	assert.Contains(t, e.tiller("status", "--detailed-exitcode").Exits(2).Stderr, "not installed")
}

// createOldTiller makes a Deployment as earlier installers did, with further fields for its container and its pod.
func (e tillerLab) createOldTiller(version, container, pod string) (uid string) {
	e.Kubectl("create", "-f", "-").Stdin(fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: tiller-deploy, labels: &labels {app: helm, name: tiller}}
spec:
  selector: {matchLabels: *labels}
  template:
    metadata: {labels: *labels}
    spec: {tolerations: [{key: mine, operator: Exists}], containers: [{name: tiller, image: "gone.invalid/tiller:%s",
      imagePullPolicy: Never, %s}], %s}`, version, container, pod)).OK()
	return e.Get("{.metadata.uid}", "deployment/tiller-deploy")
}

func TestTillerTakesOverFromTheModule(t *testing.T) {
	e := newTillerLab(t)
	account := e.Namespace // The module names its binding after a variable.
	e.Kubectl("create", "clusterrolebinding", account, "--clusterrole=cluster-admin",
		"--serviceaccount="+e.Namespace+":"+account).OK()
	uid := e.createOldTiller(
		"v2.14.1",
		`env: [{name: TILLER_HISTORY, value: "7"}], volumeMounts: [{name: token, mountPath: `+
			`/var/run/secrets/kubernetes.io/serviceaccount}]`,
		"hostNetwork: true, nodeSelector: {old: node}, volumes: [{name: token, secret: {secretName: "+account+
			"-token-x7k2p}}]",
	)

	result := e.install("--history=7", "--service-account", account).OK()
	assert.Contains(t, result.Stdout, "clusterrolebinding.rbac.authorization.k8s.io/"+account+" configured")
	assert.Equal(t, uid, e.Get("{.metadata.uid}", "deployment/tiller-deploy"))
	assert.NotContains(t, e.pod(".containers[0].env[*].name")+" ", "TILLER_HISTORY ")
	assert.Empty(t, e.pod(".volumes")+e.pod(".nodeSelector")+e.pod(".hostNetwork"))
	assert.Equal(t, "mine", e.pod(".tolerations[0].key"))
	assert.Equal(t, "tiller unchanged\n", e.install("--history=7", "--service-account", account).OK().Stdout)
}

func TestTillerRefusesToHarmARunningOne(t *testing.T) {
	e := newTillerLab(t)
	uid := e.createOldTiller("v2.17.0",
		`command: [/tiller, --storage=secret], env: [{name: TILLER_TLS_ENABLE, value: "1"}]`, "")
	assert.Contains(t, e.tiller("status").OK().Stderr, "v2.17.0, not ready")
	assertRefused(t, e.Env, e.tiller("--version=v2.16.8"), "downgrade it from v2.17.0 to v2.16.8",
		"storage from secret to configmap", "drop its TLS", "host network", "cluster-admin", "--force")

	e.install("--force").OK()
	assert.Equal(t, uid, e.Get("{.metadata.uid}", "deployment/tiller-deploy"))
	assert.Contains(t, e.tiller("version").OK().Stdout, `"v2.17.0"`)
	assert.Empty(t, e.pod(".containers[0].command"))
}

// writeSelfSigned writes NAME.crt and NAME.key: a certificate for 127.0.0.1 that is its own authority.
func writeSelfSigned(t *testing.T, e *lab.Env, name string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		NotAfter:              time.Now().Add(time.Hour),
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	template.Subject.CommonName = name
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	require.NoError(t, err)
	e.WriteFile(name+".crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	e.WriteFile(name+".key", string(keyPEM))
}

func TestTillerTLS(t *testing.T) {
	e := newTillerLab(t)
	for _, name := range []string{"server", "client", "renewed"} {
		writeSelfSigned(t, e.Env, name)
	}
	serving := func(name string, flags ...string) *lab.Command {
		return e.install(append(flags, "--tls-cert="+name+".crt", "--tls-key="+name+".key")...)
	}
	assertRefused(t, e.Env, e.install("--tls", "--tls-cert=server.crt", "--tls-key=client.key"),
		"not a certificate and its key")
	assert.NotContains(t, serving("server", "--tls", "--dry-run").OK().Stdout, "LS0tLS1", "the key is masked")
	assert.Contains(t, serving("server", "--tls").OK().Stderr, "Warning")
	e.tiller("version").Fails("serves TLS")
	e.tiller("version", "--tls").OK()

	assert.NotContains(t, serving("renewed", "--tls-verify", "--tls-ca-cert=client.crt").OK().Stderr, "Warning")
	client := []string{"version", "--tls-verify", "--tls-cert=client.crt", "--tls-key=client.key"}
	e.tiller(append(client, "--tls-ca-cert=renewed.crt")...).OK()
	e.tiller(append(client, "--tls-ca-cert=server.crt")...).Fails("certificate")
	e.tiller("version", "--tls").Fails("client certificate")
	assertRefused(t, e.Env, serving("renewed", "--tls"), "drop its TLS check of clients")

	assert.Contains(t, e.install("--force").OK().Stdout, "secret/tiller-secret deleted")
	e.tiller("version").OK()
}

func TestTillerRefusesBadInput(t *testing.T) {
	e := newTillerLab(t)
	for flag, text := range map[string]string{
		"--replicas=-1":         "--replicas: must not be negative",
		"--replicas=4294967297": "more than Kubernetes can count",
		"--node-selector=a b=c": `--node-selector: "a b" is not valid`,
		"--node-selector=ssd":   "key=value",
		"--storage=sql":         "not one of configmap, secret",
		"--image=tiller:v2":     "has a tag",
		"--tls":                 "--tls-cert: TLS needs it",
		"--tiller-namespace=x":  "give one of them",
		"delete":                "did you mean `kubectl bootstrap tiller uninstall`",
	} {
		assertRefused(t, e.Env, e.tiller(flag), text)
	}
	e.tiller("version").Fails("no Tiller pod is ready")
}

func TestTillerWaitsUntilItsOldPodIsGone(t *testing.T) {
	e := newTillerLab(t)
	e.install().OK()
	old := "pod/" + e.Get("{.items[0].metadata.name}", "pods")
	e.Kubectl("patch", old, `--patch={"metadata":{"finalizers":["example.com/slow"]}}`).OK()

	upgrade := e.install("--version=v2.16.8").Start()
	upgrade.WaitFor("waiting for " + old)
	e.Kubectl("patch", old, `--patch={"metadata":{"finalizers":null}}`).OK()

	assert.Zero(t, upgrade.Wait().ExitCode)
	assert.Equal(t, "ghcr.io/helm/tiller:v2.16.8", e.Get("{.items[*].spec.containers[0].image}", "pods"))
}
