package e2e

import (
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

const releaseLease = "lease/kubectl-bootstrap.release.app"

func TestSecondRunWaitsAndSignalsLeaveNothingPending(t *testing.T) {
	r := newReleaseLab(t, settingsMap(greetingLine), unreadyIfAsked)
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		first := r.install("--set=stuck=true", "--atomic").Start()
		first.WaitFor("waiting for pod/unready")
		holder := r.Get("{.spec.holderIdentity}", releaseLease)
		second := r.install("--set=stuck=false").Start()
		second.WaitFor("waiting for the lock held by " + holder)

		first.Signal(signal)
		stopped := first.Wait()
		assert.Equal(t, 1, stopped.ExitCode)
		assert.Contains(t, stopped.Stderr, "interrupted")
		result := second.Wait()
		assert.Zero(t, result.ExitCode)
		assert.NotRegexp(t, "taking over|left pending", result.Stderr)
		assert.False(t, isPresent(r.Env, "leases"))
	}
	assert.Equal(t, "1=failed 2=superseded 3=failed 4=deployed", r.revisions())
}

func TestSecondSignalExitsAtOnce(t *testing.T) {
	r := newReleaseLab(t, unreadyPod)
	cleaningUp := make(chan struct{}, 10)
	proxy := r.Proxy(func(x *lab.Exchange) {
		if x.Method == http.MethodPut && strings.Contains(x.Path, "/secrets/") {
			cleaningUp <- struct{}{}
			<-t.Context().Done()
			x.Drop()
		}
	})
	run := r.install().Kubeconfig(proxy.Kubeconfig).Start()
	run.WaitFor("waiting for pod/unready")
	run.Signal(os.Interrupt)
	<-cleaningUp
	run.Signal(os.Interrupt)
	assert.NotContains(t, run.Wait().Stderr, "error:")
	assert.Equal(t, "1=pending-install", r.revisions())
}

func TestRunStopsWhenItSeesAnotherHolder(t *testing.T) {
	r := newReleaseLab(t, unreadyPod)
	run := r.install().Start()
	run.WaitFor("waiting for pod/unready")
	r.Kubectl("patch", releaseLease, "--type=merge", "-p", `{"spec": {"holderIdentity": "a rival"}}`).OK()
	assert.Contains(t, run.Wait().Stderr, "a rival has taken over the lock")
	assert.Equal(t, "a rival", r.Get("{.spec.holderIdentity}", releaseLease))
}

func TestPendingRevisionOfPlainHelm(t *testing.T) {
	r := newReleaseLab(t, settingsMap(greetingLine), unreadyIfAsked)
	r.converge()
	leavePending := func() *lab.Process {
		helm := r.Helm3("upgrade", "app", "./chart", "--set=stuck=true", "--wait").Start()
		r.Eventually("helm waits", func() bool { return isPresent(r.Env, "pod/unready") })
		return helm
	}

	helm := leavePending()
	run := r.install("--reset-values").Start()
	run.WaitFor("helm, which may still be working on revision 2")
	helm.Signal(os.Interrupt)
	assert.Zero(t, run.Wait().ExitCode)

	for _, flag := range []string{"--unlock", "--timeout=8s"} {
		leavePending().Signal(os.Kill)
		assert.Contains(t, r.install("--reset-values", flag).OK().Stderr, "was left pending-upgrade")
	}
	assert.Equal(t, "1=superseded 2=failed 3=superseded 4=failed 5=superseded 6=failed 7=deployed", r.revisions())
}

func TestWhatIsRetried(t *testing.T) {
	r := newReleaseLab(t, settingsMap(greetingLine))
	var attempts atomic.Int32
	failing := func(failures int32, fail func(*lab.Exchange)) string {
		attempts.Store(0)
		return r.Proxy(func(x *lab.Exchange) {
			if x.IsWrite() && strings.Contains(x.Path, "/configmaps") && attempts.Add(1) <= failures {
				fail(x)
			}
		}).Kubeconfig
	}

	lostReply := failing(1, func(x *lab.Exchange) { x.Deliver(); x.Drop() })
	assert.Equal(t, "configmap/settings created\nrelease/app installed\n", r.install().Kubeconfig(lostReply).OK().Stdout)
	for message, code := range map[string]int{
		"etcdserver: leader changed": 500, "slow down": 429,
		`failed calling webhook "late.example.com"`: 500,
	} {
		result := r.install("--set-literal=greeting=" + message).
			Kubeconfig(failing(7, func(x *lab.Exchange) { x.Fail(code, message) })).
			OK()
		assert.Regexp(t, "retrying PATCH .*/settings: "+message, result.Stderr)
	}
	for message, code := range map[string]int{
		`admission webhook "policy" denied the request`: 500, "not allowed": 403,
		"invalid value": 400,
	} {
		r.install("--set-literal=greeting=" + message).
			Kubeconfig(failing(9, func(x *lab.Exchange) { x.Fail(code, message) })).
			Fails(message)
		assert.EqualValues(t, 1, attempts.Load(), message)
	}
}

func TestWebhookThatIsNotUpYet(t *testing.T) {
	r := newReleaseLab(t, settingsMap(greetingLine))
	webhooks := "validatingwebhookconfiguration/" + r.Namespace
	t.Cleanup(func() { r.Kubectl("delete", webhooks, "--ignore-not-found").Run() })
	r.Apply(
		strings.ReplaceAll(
			`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: NAMESPACE},
			  webhooks: [{
	  name: late.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {name: absent,
	    namespace: NAMESPACE}},
	  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NAMESPACE}},
	  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}]}`,
			"NAMESPACE",
			r.Namespace,
		),
	)
	r.Eventually("the webhook is in force", func() bool {
		return r.Kubectl("create", "configmap", "probe", "--dry-run=server").Run().ExitCode != 0
	})
	run := r.install().Start()
	run.WaitFor(`failed calling webhook "late.example.com"`)
	r.Kubectl("delete", webhooks).OK()
	assert.Zero(t, run.Wait().ExitCode)
}

func TestWatchesResumeAndOutlastTheRequestTimeout(t *testing.T) {
	r := newReleaseLab(t, workload("web", "envFrom: [{configMapRef: {name: late}}]", ""))
	var watches atomic.Int32
	proxy := r.Proxy(func(x *lab.Exchange) {
		if x.IsWatch() && x.Query.Get("fieldSelector") == "metadata.name=web" && watches.Add(1) == 1 {
			x.Fail(http.StatusGone, "too old resource version")
		}
	})
	run := r.install("--request-timeout=2s").Kubeconfig(proxy.Kubeconfig).Start()
	run.WaitFor(`configmap "late" not found`)
	r.Apply(emptyMap("late"))
	assert.Zero(t, run.Wait().ExitCode)
	assert.EqualValues(t, 2, watches.Load())
}

func TestClusterThatDoesNotAnswer(t *testing.T) {
	r := newReleaseLab(t, settingsMap(greetingLine))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	result := r.install("--server=https://"+listener.Addr().String(),
		"-ojson").Fails("cannot reach the cluster", "connection refused", "--wait-for-cluster")
	assert.Equal(t, report.Failed, soleStep(t, result).Action)
	r.install("--context=absent").Fails(`context "absent" does not exist; the kubeconfig has: ` + lab.Context)

	var up atomic.Bool
	proxy := r.Proxy(func(x *lab.Exchange) {
		if !up.Load() {
			x.Fail(http.StatusServiceUnavailable, "still starting")
		}
	})
	run := r.install("--wait-for-cluster").Kubeconfig(proxy.Kubeconfig).Start()
	run.WaitFor("still starting")
	up.Store(true)
	assert.Contains(t, run.Wait().Stdout, "release/app installed")
}

func TestRightsInOneNamespace(t *testing.T) {
	r := newReleaseLab(t, settingsMap(greetingLine), workload("web", "", ""))
	rule := func(verbs string, groups ...string) string {
		return r.RestrictedKubeconfig(
			rbacv1.PolicyRule{APIGroups: groups, Resources: []string{"*"}, Verbs: strings.Fields(verbs)},
		)
	}
	r.install().Kubeconfig(rule("*", "")).Fails("deployments", "forbidden")
	reader := rule("get list watch", "*")
	r.install().Kubeconfig(reader).Fails("cannot create resource")
	r.Bootstrap("tiller", "-n", r.Namespace).Kubeconfig(rule("*", "*")).Fails("clusterrolebindings", "forbidden")
	assert.False(t, isPresent(r.Env, "secrets,deployments,leases"))

	withoutLeases := rule("*", "", "apps")
	assert.Contains(t, r.install().Kubeconfig(withoutLeases).OK().Stderr, "without a lock")
	status := r.Bootstrap("status", "--detailed-exitcode").Kubeconfig(reader).OK()
	assert.Contains(t, status.Stdout, "deployment.apps/web")
	assert.Contains(t, r.install("--set=greeting=2", "--dry-run").Kubeconfig(reader).OK().Stdout, `+  greeting: "2"`)
	r.uninstall().Kubeconfig(withoutLeases).OK()
}

func TestRecordThatAnotherRunHasJustDeleted(t *testing.T) {
	r := newReleaseLab(t, settingsMap(greetingLine))
	r.converge()
	proxy := r.Proxy(func(x *lab.Exchange) {
		if strings.HasSuffix(x.Path, "/sh.helm.release.v1.app.v1") {
			_ = r.Client.CoreV1().Secrets(r.Namespace).Delete(t.Context(), "sh.helm.release.v1.app.v1", metav1.DeleteOptions{})
		}
	})
	assert.Contains(t, r.uninstall().Kubeconfig(proxy.Kubeconfig).OK().Stdout, "not installed")
}
