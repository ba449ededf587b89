package fast

import (
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

func isLeaseRequest(r lab.Request) bool { return strings.Contains(r.Path, "/leases") }

// expireLeases dates the Leases back, so that the next run waits the least time for them.
func (s step) expireLeases() {
	leases := s.Client.CoordinationV1().Leases(s.Namespace)
	all, err := leases.List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	for _, lease := range all.Items {
		_, err := leases.Patch(s.t.Context(), lease.Name, types.MergePatchType,
			[]byte(`{"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}}`), metav1.PatchOptions{})
		require.NoError(s.t, err)
	}
}

// cutOff runs a command until the server has carried out its nth write, and calls meanwhile while it hears nothing
// more. It returns the writes that the command then still makes, apart from Leases. meanwhile is not called for a run
// with fewer writes.
func (s step) cutOff(command *lab.Command, n int, meanwhile func(*lab.Process)) []lab.Request {
	var writes atomic.Int32
	var handling sync.RWMutex
	cut, restored := make(chan struct{}), make(chan struct{})
	var later []lab.Request
	var laterMutex sync.Mutex
	proxy := s.Proxy(func(x *lab.Exchange) {
		select {
		case <-restored:
			if laterMutex.Lock(); x.IsWrite() && !isLeaseRequest(x.Request) {
				later = append(later, x.Request)
			}
			laterMutex.Unlock()
			return
		default:
		}
		if !x.IsWrite() {
			return
		}
		handling.RLock()
		number := int(writes.Load()) + 1
		if !isLeaseRequest(x.Request) {
			number = int(writes.Add(1))
		}
		isLast := number == n && !isLeaseRequest(x.Request)
		func() {
			defer handling.RUnlock()
			if isLast {
				x.Deliver()
				close(cut)
			} else if number <= n {
				x.Answer()
			}
		}()
		if number <= n && !isLast {
			return
		}
		<-restored
		x.Drop()
	})
	run := command.Kubeconfig(proxy.Kubeconfig).Start()
	func() {
		defer close(restored)
		select {
		case <-cut:
			handling.Lock()
			handling.Unlock() // It only waits for the writes that are under way.
			meanwhile(run)
		case <-run.Done():
		}
	}()
	run.Wait()
	laterMutex.Lock()
	defer laterMutex.Unlock()
	return slices.Clone(later)
}

func kill(run *lab.Process) {
	run.Signal(os.Kill)
	<-run.Done()
}

func TestAStalledRunUndoesNothingOfItsSuccessor(t *testing.T) {
	s := newRelease(t).write(claim("data", ""), configMap("one", ""))
	proxy := s.Proxy(nil)
	first := s.apply("--atomic", "--timeout=5s").Kubeconfig(proxy.Kubeconfig).Start()
	first.WaitFor("waiting for persistentvolumeclaim/data")
	first.Signal(syscall.SIGSTOP)
	s.expireLeases()
	s.converge()
	assert.Empty(t, s.Get("{.items[*].metadata.name}", "leases"), "the rival has finished and gone")

	before := len(proxy.Writes())
	first.Signal(syscall.SIGCONT)
	assert.Equal(t, 1, first.Wait().ExitCode)
	assert.Empty(t, slices.DeleteFunc(proxy.Writes()[before:], isLeaseRequest))
	assert.Equal(t, "1=failed 2=deployed", s.revisions())
	assert.Empty(t, s.Get("{.items[*].metadata.name}", "leases"))
}

func TestAStalledRunPrunesNothing(t *testing.T) {
	f := newFile(t)
	stays, precious := configMap("stays", ""), configMap("precious", "")
	f.applySteps(f.stepOf("manifests", "app", "", stays, precious))
	f.writeSteps(f.stepOf("manifests", "app", "", stays, configMap("new", "")))
	f.assertSurvives(func() {
		assert.Empty(t, f.cutOff(f.apply(), 2, func(*lab.Process) {
			f.expireLeases()
			f.applySteps(f.stepOf("manifests", "app", "", stays, precious))
		}))
	}, "configmap/precious")
	f.assertNoWrites()
}

// Without the right to Leases, only the conditions on its writes stop a run.
func TestInventoriesAndRevisionsAreWrittenConditionally(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		s.write(configMap("one", "a: old")).converge()
		stored := map[bool]string{
			true:  "secret/sh.helm.release.v1.app.v2",
			false: "configmap/kubectl-bootstrap.manifests." + s.Namespace + ".app",
		}[s.isRelease]
		proxy := s.Proxy(func(x *lab.Exchange) {
			if x.IsWrite() && strings.HasSuffix(x.Path, "/configmaps/one") {
				s.edit("rival", stored, `{"metadata": {"labels": {"written-by": "rival"}}}`)
			}
		})
		s.write(configMap("one", "a: new")).apply().Kubeconfig(proxy.Kubeconfig).Fails("the object has been modified")
		assert.Equal(t, "rival", s.Get("{.metadata.labels.written-by}", stored))
	})
}

func TestADeadLeaseIsClearedByARunThatHasNothingToWrite(t *testing.T) {
	f := newFile(t)
	f.writeSteps(f.stepOf("release", "app", "", configMap("one", "")))
	// The record, the pending revision, the ConfigMap, and the deployed revision.
	f.cutOff(f.apply(), 4, kill)
	assert.Len(t, strings.Fields(f.Get("{.items[*].metadata.name}", "leases")), 2)
	f.expireLeases()
	assert.Contains(t, f.apply().OK().Stdout, "release/app unchanged")
	assert.Empty(t, f.Get("{.items[*].metadata.name}", "leases"))
}

func TestDestroyWaitsForAnApplyOfTheSameFile(t *testing.T) {
	f := newFile(t)
	f.writeSteps(f.stepOf("manifests", "first", "waitFor: [{object: cm/go, for: create}]", configMap("first", "")),
		f.stepOf("release", "second", "dependsOn: [first]", configMap("second", "")))
	apply := f.apply().Start()
	apply.WaitFor("waiting for configmap/go")
	destroy := f.destroy().Start()
	destroy.WaitFor("the lock held by")
	f.Apply(configMap("go", ""))
	assert.Zero(t, apply.Wait().ExitCode)
	assert.Zero(t, destroy.Wait().ExitCode)
	assert.Equal(t, "go", f.Get("{.items[*].metadata.name}", "configmaps,secrets,leases"))
}

func TestAnApplyThatADestroyOvertakesFails(t *testing.T) {
	f := newFile(t)
	first := f.stepOf("manifests", "first", "", configMap("first", ""))
	f.applySteps(first)
	f.writeSteps(first, "{name: gate, dependsOn: [first], wait: false, manifests: {objects: ["+configMap("gate", "")+"]}}")
	destroy := sync.OnceFunc(func() { f.destroy().OK() })
	proxy := f.Proxy(func(x *lab.Exchange) {
		if x.IsWrite() {
			destroy()
		}
	})
	f.apply().Kubeconfig(proxy.Kubeconfig).Fails("another run has removed the step first")
	assert.Empty(t, f.Get("{.items[*].metadata.name}", "configmaps,leases"))
}

func TestARollbackByHelmDuringARunWins(t *testing.T) {
	t.Parallel()
	for _, event := range []string{"pre-upgrade", "post-upgrade"} {
		t.Run(event, func(t *testing.T) {
			s := newRelease(t).write(configMap("one", "a: '{{ .Values.a }}'"), job("migrate", "helm.sh/hook: "+event))
			s.converge("--set=a=1")
			run := s.apply("--set=a=2", "--atomic").Start()
			run.WaitFor("job.batch/migrate created")
			s.Helm3("rollback", "app", "1").OK()
			s.finishJob("migrate")
			assert.Contains(t, run.Wait().Stderr, "another program has made a newer revision")
			assert.Equal(t, "1=superseded 2=failed 3=deployed", s.revisions())
			assert.Equal(t, "1", s.Get("{.data.a}", "configmap/one"))
		})
	}
}
