package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/protoadapt"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	helm2 "k8s.io/helm/pkg/proto/hapi/release"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

const helm2Data = "test/e2e/testdata/helm2/"

// loadHelm2Records stores what a real Tiller wrote in the test's namespace. With
// an edit, the records are Secrets, uncompressed, of releases in that namespace too.
func loadHelm2Records(t *testing.T, e *lab.Env, edit func(*helm2.Release)) {
	t.Helper()
	text, err := os.ReadFile(e.Path(helm2Data + "records.json"))
	require.NoError(t, err)
	var records corev1.ConfigMapList
	require.NoError(t, json.Unmarshal(text, &records))
	for _, record := range records.Items {
		if record.Namespace = e.Namespace; edit == nil {
			_, err = e.Client.CoreV1().ConfigMaps(e.Namespace).Create(t.Context(), &record, metav1.CreateOptions{})
			require.NoError(t, err)
			continue
		}
		zipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(record.Data["release"])))
		require.NoError(t, err)
		data, err := io.ReadAll(zipped)
		require.NoError(t, err)
		release := &helm2.Release{}
		require.NoError(t, proto.Unmarshal(data, protoadapt.MessageV2Of(release)))
		release.Namespace = e.Namespace
		edit(release)
		data, err = proto.Marshal(protoadapt.MessageV2Of(release))
		require.NoError(t, err)
		secret := &corev1.Secret{
			ObjectMeta: record.ObjectMeta,
			StringData: map[string]string{"release": base64.StdEncoding.EncodeToString(data)},
		}
		_, err = e.Client.CoreV1().Secrets(e.Namespace).Create(t.Context(), secret, metav1.CreateOptions{})
		require.NoError(t, err)
	}
}

func helm2Manifest(t *testing.T, e *lab.Env) string {
	t.Helper()
	text, err := os.ReadFile(e.Path(helm2Data + "shop-manifest.yaml"))
	require.NoError(t, err)
	return string(bytes.TrimSpace(text))
}

func migrate(e *lab.Env, args ...string) *lab.Command {
	return e.Bootstrap(append([]string{"tiller", "migrate", "-n", e.Namespace}, args...)...)
}

func TestMigrateKeepsHistoryValuesAndManifest(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	loadHelm2Records(t, e, nil)
	migrate(e, "shopp").Fails(`did you mean "shop"`)
	e.Kubectl("delete", "namespace", "legacy", "--ignore-not-found").OK()
	migrate(e).Fails("namespace legacy no longer exists")
	e.Kubectl("create", "namespace", "legacy").OK()
	defer e.Kubectl("delete", "namespace", "legacy", "--wait=false").OK()
	e.Kubectl("apply", "-n", "legacy", "-f", e.Path(helm2Data+"shop-manifest.yaml")).OK()

	proxy := e.Proxy(nil)
	assert.Contains(t,
		migrate(e, "--dry-run", "--cleanup", "--detailed-exitcode").Kubeconfig(proxy.Kubeconfig).Exits(2).Stdout,
		"secret/sh.helm.release.v1.shop.v4 created")
	assert.Empty(t, proxy.Writes())
	migrate(e).Kubeconfig(proxy.Kubeconfig).OK()
	writes := proxy.Writes()
	for _, write := range writes {
		assert.Regexp(t, `/(secrets|leases|configmaps/\w+\.v\d$)`, write.Path)
	}
	migrate(e).Kubeconfig(proxy.Kubeconfig).OK()
	assert.Len(t, proxy.Writes(), len(writes))

	for _, program := range []func(...string) *lab.Command{e.Helm3, e.Helm4} {
		helm := func(args ...string) string { return program(append(args, "-n", "legacy")...).OK().Stdout }
		assert.Regexp(t, `(?s)1 .*superseded.*2 .*superseded.*3 .*superseded.*4 .*deployed.*Rollback to 2`,
			helm("history", "shop"))
		assert.JSONEq(t, `{"greeting": "two", "cache": {"size": 128}}`, helm("get", "values", "shop", "-o", "json"))
		assert.Equal(t, helm2Manifest(t, e), strings.TrimSpace(helm("get", "manifest", "shop")))
		assert.Contains(t, helm("get", "hooks", "shop"), "shop-hook")
		assert.Contains(t, helm("history", "gone"), "uninstalled")
		assert.Contains(t, helm("history", "broken"), "failed")
	}

	e.Helm3("upgrade", "shop", e.Path(helm2Data+"shop"), "-n", "legacy", "--set=greeting=five", "--history-max=2").OK()
	assert.Equal(t, "five", e.Get("{.data.greeting}", "-n", "legacy", "configmap/shop-web"))
	migrate(e, "--cleanup").OK()
	assert.Empty(t, e.Get("{.items[*].metadata.name}", "configmaps", "-l", "OWNER=TILLER"))
	assert.Equal(t, 1, strings.Count(e.Helm3("history", "shop", "-n", "legacy").OK().Stdout, "deployed"))
	assert.Contains(t, migrate(e, "gone", "--cleanup").OK().Stdout, "release/gone unchanged")
}

func TestMigrateOverwritesNothing(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	loadHelm2Records(t, e, func(*helm2.Release) {})
	e.WriteFile("other/Chart.yaml", "{apiVersion: v2, name: other, version: 1.0.0}")
	e.Helm3("install", "shop", "./other").OK()
	e.Kubectl("patch", "secret/gone.v1", `--patch={"stringData":{"release":"bm90IGEgcmVjb3Jk"}}`).OK()

	result := migrate(e, "--cleanup").Fails("the name is in use by Helm 3", "secret/gone.v1 cannot be decoded")
	assert.Contains(t, result.Stdout, "release/broken migrated")
	assert.Equal(t, "gone.v1 shop.v1 shop.v2 shop.v3 shop.v4",
		e.Get("{.items[*].metadata.name}", "secrets", "-l", "OWNER=TILLER"))
	assert.Equal(t, "sh.helm.release.v1.shop.v1", e.Get("{.items[*].metadata.name}", "secrets", "-l", "name=shop"))
}

func TestMigrateResumesAndMendsRemovedAPIs(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	loadHelm2Records(t, e, func(release *helm2.Release) {
		release.Manifest = strings.Replace(release.Manifest, "apiVersion: apps/v1", "apiVersion: extensions/v1beta1", 1) +
			"\n---\napiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata: {name: shop}\n"
	})
	e.Apply(helm2Manifest(t, e))

	// Each run gets one write further than the last.
	var writes atomic.Int32
	proxy := e.Proxy(func(x *lab.Exchange) {
		if x.IsWrite() && strings.Contains(x.Path, "/secrets") && writes.Add(1) > 1 {
			x.Fail(http.StatusForbidden, "cut short")
		}
	})
	for range 7 {
		writes.Store(0)
		migrate(e, "shop", "--cleanup").Kubeconfig(proxy.Kubeconfig).Fails("cut short")
	}
	assert.Contains(t, migrate(e, "shop", "--cleanup").OK().Stderr, "no longer serves Deployment in extensions/v1beta1")

	assert.Equal(t, helm2Manifest(t, e), strings.TrimSpace(e.Helm3("get", "manifest", "shop").OK().Stdout))
	assert.Len(t, strings.Fields(e.Get("{.items[*].metadata.name}", "secrets", "-l", "name=shop")), 4)
	e.Helm3("upgrade", "shop", e.Path(helm2Data+"shop"), "--set=greeting=five").OK()
}

func TestMigratedReleaseIsUpgradedByThePlugin(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	loadHelm2Records(t, e, func(release *helm2.Release) {
		release.Manifest = strings.Replace(release.Manifest, "apiVersion: apps/v1", "apiVersion: apps/v1beta2", 1)
	})
	e.Apply(helm2Manifest(t, e))
	e.Kubectl("rollout", "status", "deployment/shop-web").OK()
	pods := e.Get("{.items[*].metadata.uid}", "pods")
	migrate(e, "shop").OK()

	assert.Contains(t,
		e.Bootstrap("release", "shop", e.Path(helm2Data+"shop"), "--reuse-values", "--set=greeting=five").OK().Stdout,
		"release/shop upgraded")
	assert.Equal(t, "five", e.Get("{.data.greeting}", "configmap/shop-web"))
	assert.JSONEq(t, `{"greeting": "five", "cache": {"size": 128}}`,
		e.Helm3("get", "values", "shop", "-o", "json").OK().Stdout)
	assert.Equal(t, pods, e.Get("{.items[*].metadata.uid}", "pods"))
	assert.Contains(t, migrate(e, "shop").OK().Stdout, "release/shop unchanged")
}

func TestMigrateMendsTheItemsOfAList(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	loadHelm2Records(t, e, func(release *helm2.Release) {
		release.Manifest += `
---
apiVersion: v1
kind: List
items:
- {apiVersion: rbac.authorization.k8s.io/v1beta1, kind: Role, metadata: {name: listed}}
- {apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: listed}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: listed}}
`
	})
	e.Apply(helm2Manifest(t, e))
	e.Kubectl("create", "role", "listed", "--verb=get", "--resource=pods").OK()
	e.Kubectl("create", "configmap", "listed").OK()
	migrate(e, "shop").OK()
	e.Helm3("upgrade", "shop", e.Path(helm2Data+"shop")).OK()
	assert.False(t, isPresent(e, "role/listed", "configmap/listed"), "the chart has them no more")
}

func TestMigrateKnowsItsOwnWorkWhenTheClustersAPIsHaveChanged(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	crd, group := newWidgetCRD(t, e, "size")
	loadHelm2Records(t, e, func(release *helm2.Release) {
		release.Manifest += "\n---\napiVersion: " + group + "/v1alpha1\nkind: Widget\nmetadata: {name: old}\n"
	})
	migrate(e, "shop").OK()
	e.Apply(crd)
	e.Kubectl("wait", "--for=condition=Established", "crd/widgets."+group).OK()
	e.Eventually("the API is listed", func() bool {
		return strings.Contains(e.Kubectl("api-versions").OK().Stdout, group)
	})
	assert.Contains(t, migrate(e, "shop", "--cleanup").OK().Stderr, "no longer serves Widget")
}
