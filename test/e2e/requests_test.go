package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// These tests count requests where the benchmark measures time, and check that saving them hides nothing.

// chainOfReleases returns the steps r0, r1 and so on, each of which needs the one before.
func chainOfReleases(count int) string {
	steps := "\nsteps:\n- {name: r0, release: {chart: ./chart}}"
	for i := 1; i < count; i++ {
		steps += fmt.Sprintf("\n- {name: r%d, dependsOn: [r%d], release: {chart: ./chart}}", i, i-1)
	}
	return steps
}

func countRequests(proxy *lab.Proxy, pathPart string) int {
	return len(
		slices.DeleteFunc(proxy.Requests(), func(r lab.Request) bool { return !strings.Contains(r.Path, pathPart) }),
	)
}

func TestARerunSharesItsReadsAndStillFindsDrift(t *testing.T) {
	const releases = 16
	f := newFileLab(t)
	f.write(chainOfReleases(releases))
	f.run("apply").OK()

	proxy := f.Proxy(nil)
	assert.Equal(t, releases, strings.Count(f.run("apply").Kubeconfig(proxy.Kubeconfig).OK().Stdout, " unchanged\n"))
	for _, request := range proxy.Requests() {
		assert.True(t, request.Method == http.MethodGet && !request.IsWatch(), "%v", request)
	}
	assert.Equal(t, 1, countRequests(proxy, "/apis")-countRequests(proxy, "/apis/"), "discovery")
	server, err := f.Client.Discovery().ServerVersion()
	require.NoError(t, err)
	// An older server describes each API group in a document of its own.
	if version.MustParse(server.GitVersion).AtLeast(version.MajorMinor(1, 30)) {
		assert.Equal(t, countRequests(proxy, "/leases"), countRequests(proxy, "/apis/"), "discovery")
	}
	assert.Less(t, countRequests(proxy, "/leases"), releases/2, "the steps share their look for dead Leases")
	assert.Equal(t, releases, countRequests(proxy, "/secrets/"), "records")
	assert.Less(t, countRequests(proxy, "/configmaps/r"), releases)

	f.Kubectl("patch", "configmap/r9", "--patch", `{"data":{"values":"edited"}}`).OK()
	f.Kubectl("label", "configmap/r11", "app.kubernetes.io/managed-by-").OK()
	f.Kubectl("delete", "configmap/r13").OK()
	withoutLists := f.Proxy(func(x *lab.Exchange) {
		if x.Method == http.MethodGet && strings.HasSuffix(x.Path, "/configmaps") {
			x.Fail(http.StatusForbidden, "no lists")
		}
	})
	for _, kubeconfig := range []string{f.Kubeconfig, withoutLists.Kubeconfig} {
		planned := strings.Fields(actionsIn(t, f.run("plan", "-ojson").Kubeconfig(kubeconfig).OK()))
		assert.Equal(t, []string{"r9=repaired", "r11=repaired", "r13=repaired"},
			slices.DeleteFunc(planned, func(step string) bool { return strings.HasSuffix(step, "=unchanged") }))
	}
	assert.Equal(t, 3, strings.Count(f.applied(), "=repaired"))
	f.run("plan", "--detailed-exitcode").OK()
}

func TestAStepSeesWhatHappenedDuringAnEarlierOne(t *testing.T) {
	f := newFileLab(t)
	write := func(value string) {
		f.write(chainOfReleases(6) + `
- {name: changed, dependsOn: [r5], release: {chart: ./chart, values: {a: ` + value + `}}}
- {name: last, dependsOn: [changed], release: {chart: ./chart}}`)
	}
	write("old")
	f.run("apply").OK()

	write("new")
	deleteLast := sync.OnceFunc(func() {
		assert.NoError(t, f.Client.CoreV1().ConfigMaps(f.Namespace).Delete(t.Context(), "last", metav1.DeleteOptions{}))
	})
	proxy := f.Proxy(func(x *lab.Exchange) {
		if x.IsWrite() && strings.HasSuffix(x.Path, "/configmaps/changed") {
			deleteLast()
		}
	})
	assert.Contains(t, actionsIn(t, f.run("apply", "-ojson").Kubeconfig(proxy.Kubeconfig).OK()),
		"r5=unchanged changed=upgraded last=repaired")
}

func TestARerunReadsOnlyTheNewestRevision(t *testing.T) {
	f := newFileLab(t)
	install := func(value int) *lab.Command {
		return f.Bootstrap("release", "web", "setup/chart", "--set", fmt.Sprint("a=", value))
	}
	for revision := 1; revision <= 4; revision++ {
		install(revision).OK()
	}
	proxy := f.Proxy(nil)
	assert.Contains(t, install(4).Kubeconfig(proxy.Kubeconfig).OK().Stdout, "unchanged")

	var records []string
	for _, request := range proxy.Requests() {
		if _, name, isRecord := strings.Cut(request.Path, "/secrets"); isRecord {
			records = append(records, name+request.Query.Get("labelSelector"))
		}
	}
	assert.Equal(t, []string{"owner=helm,status!=superseded", "/sh.helm.release.v1.web.v4"}, records)
}

func TestProcessesShareACacheThatMayBeDamaged(t *testing.T) {
	e := newRepositoryLab(t)
	e.publish("1.0.0", "whole")
	url, cache := e.serve(e.files()), filepath.Join(e.Home, "cache")
	renderTogether := func() {
		var runs []*lab.Process
		for range 4 {
			runs = append(runs,
				e.install("web", "--repo", url, "--dry-run=client").Env("KUBECTL_BOOTSTRAP_CACHE="+cache).Start())
		}
		for _, run := range runs {
			assert.Contains(t, run.Wait().Stdout, "mark: whole")
		}
	}
	renderTogether()
	entries, err := filepath.Glob(filepath.Join(cache, "*", "*"))
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		require.NoError(t, os.Truncate(entry, 100))
	}
	renderTogether()
}

func TestStepsThatAreHeldUpShareTheirWatches(t *testing.T) {
	f := newFileLab(t)
	steps := "\nsteps:"
	for _, name := range []string{"a", "b", "c"} {
		steps += "\n- {name: " + name + ", manifests: {objects: [" + strings.Replace(unreadyPod, "unready", name, 1) + "]}}"
	}
	f.write(steps)
	proxy := f.Proxy(nil)
	assert.Equal(t, "a=failed b=failed c=failed",
		actionsIn(t, f.run("apply", "--fail-fast=1ms", "-ojson").Kubeconfig(proxy.Kubeconfig).Fails("Unschedulable")))

	watchesOfAllPods := slices.DeleteFunc(proxy.Requests(), func(r lab.Request) bool {
		return !r.IsWatch() || !strings.HasSuffix(r.Path, "/pods") || r.Query.Has("fieldSelector")
	})
	assert.Len(t, watchesOfAllPods, 1)
}
