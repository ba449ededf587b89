package e2e

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// An operation is a command that the fault suite disturbs. After each fault one plain rerun
// must reach the objects that an undisturbed run leaves.
type operation struct {
	name  string
	scope lab.Scope
	// prepare makes the state before the command, and returns its arguments.
	prepare func(*testing.T) (*lab.Env, []string)
}

// A fault runs the command once or more, and disturbs it.
type fault func(t *testing.T, e *lab.Env, args []string)

// wholeSuite tells whether to try every fault, as make soak does, or a slice of them.
func wholeSuite() bool { return os.Getenv("FAULT_SUITE") == "full" }

// draw returns a number below limit that depends only on the key and on FAULT_SEED.
func draw(limit int, key ...any) int {
	hash := sha256.Sum256(fmt.Appendln([]byte(os.Getenv("FAULT_SEED")), key...))
	return int(binary.BigEndian.Uint32(hash[:]) % uint32(limit))
}

// try runs an operation undisturbed, and then under each of the faults that go with its number of writes.
func (op operation) try(t *testing.T, parallel bool, faultsFor func(op operation, writes int) map[string]fault) {
	t.Helper()
	var want lab.Snapshot
	var writes int
	undisturbed := t.Run("undisturbed", func(t *testing.T) {
		e, args := op.prepare(t)
		proxy := e.Proxy(nil)
		e.Bootstrap(args...).Kubeconfig(proxy.Kubeconfig).OK()
		writes = len(slices.DeleteFunc(proxy.Writes(), isRenewal))
		want = e.SettledSnapshot(op.scope)
	})
	if !undisturbed {
		return
	}
	faults := faultsFor(op, writes)
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		t.Run(name, func(t *testing.T) {
			if parallel {
				t.Parallel()
			}
			e, args := op.prepare(t)
			faults[name](t, e, args)
			e.Bootstrap(args...).OK()
			e.Matches(op.scope, want)
		})
	}
}

// clientFaults are those that leave the cluster usable for other tests.
func clientFaults(op operation, writes int) map[string]fault {
	faults := map[string]fault{"flaky network": flakyNetwork, "four at once": fourAtOnce}
	for n := 1; n <= writes; n++ {
		if wholeSuite() || n == 1+draw(writes, op.name, "kill") {
			faults[fmt.Sprintf("killed after write %02d", n)] = killedAfter(n)
		}
	}
	return faults
}

func serverFaults(op operation, writes int) map[string]fault {
	n := 1 + draw(writes, op.name, "crash")
	return map[string]fault{fmt.Sprintf("API server crashes after write %02d", n): crashAfter(n)}
}

// isRenewal tells the writes to a Lease, whose number depends on time and not on progress.
func isRenewal(r lab.Request) bool {
	return r.Method == http.MethodPut && strings.Contains(r.Path, "/leases/")
}

// interruptAfter runs the command, and calls interrupt once its nth write has been carried out but not answered.
func interruptAfter(t *testing.T, e *lab.Env, args []string, n int, interrupt func(*lab.Process)) lab.Result {
	t.Helper()
	var writes atomic.Int32
	reached, over := make(chan struct{}), make(chan struct{})
	proxy := e.Proxy(func(x *lab.Exchange) {
		if x.IsWrite() && !isRenewal(x.Request) && int(writes.Add(1)) == n {
			x.Deliver()
			close(reached)
			<-over
			x.Drop()
		}
	})
	run := e.Bootstrap(args...).Kubeconfig(proxy.Kubeconfig).Start()
	func() {
		defer close(over)
		select {
		case <-reached:
			interrupt(run)
		case <-run.Done():
			// What a controller has already cleaned up needs no write.
			t.Logf("not disturbed: this run needed only %d writes", writes.Load())
		}
	}()
	return run.Wait()
}

func killedAfter(n int) fault {
	return func(t *testing.T, e *lab.Env, args []string) {
		interruptAfter(t, e, args, n, func(run *lab.Process) {
			run.Signal(os.Kill)
			<-run.Done()
		})
	}
}

func crashAfter(n int) fault {
	return func(t *testing.T, e *lab.Env, args []string) {
		result := interruptAfter(t, e, args, n, func(*lab.Process) { e.CrashAPIServer() })
		e.WaitForAPIServer()
		assertOutlasted(t, e, result)
	}
}

// flakyNetwork spoils a fifth of the requests. Which ones depends on the seed and not on their order.
func flakyNetwork(t *testing.T, e *lab.Env, args []string) {
	var mutex sync.Mutex
	attempts, spoiled := map[string]int{}, 0
	proxy := e.Proxy(func(x *lab.Exchange) {
		mutex.Lock()
		request := x.Method + strings.ReplaceAll(x.Path, e.Namespace, "")
		attempts[request]++
		const ways = 6
		way := draw(5*ways, t.Name(), request, attempts[request])
		if way < ways {
			spoiled++
		}
		mutex.Unlock()

		if lostReply := way < 2; lostReply && !x.IsWatch() {
			x.Deliver()
		}
		switch way {
		case 0, 2:
			x.Drop()
		case 1:
			x.Fail(http.StatusGatewayTimeout, "the request timed out")
		case 3:
			x.Fail(http.StatusInternalServerError, "etcdserver: leader changed")
		case 4:
			x.Fail(http.StatusServiceUnavailable, "the server is currently unable to handle the request")
		case 5:
			x.Fail(http.StatusTooManyRequests, "too many requests")
		}
	})
	assertOutlasted(t, e, e.Bootstrap(args...).Kubeconfig(proxy.Kubeconfig).Run())
	mutex.Lock()
	defer mutex.Unlock()
	t.Logf("spoiled %d of %d requests", spoiled, len(proxy.Requests()))
}

func fourAtOnce(t *testing.T, e *lab.Env, args []string) {
	var runs []*lab.Process
	for range 4 {
		runs = append(runs, e.Bootstrap(args...).Start())
	}
	var results []lab.Result
	for _, run := range runs {
		results = append(results, run.Wait())
	}
	assertOutlasted(t, e, results...)
}

// assertOutlasted checks that runs which were not killed have succeeded, and have left no Lease to expire.
func assertOutlasted(t *testing.T, e *lab.Env, results ...lab.Result) {
	t.Helper()
	for _, result := range results {
		assert.Zero(t, result.ExitCode, "the disturbed run should succeed by itself")
	}
	assert.Empty(t, e.Get("{.items[*].spec.holderIdentity}", "leases"))
}
