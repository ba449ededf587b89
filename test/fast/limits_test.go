package fast

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryInputHasALimit(t *testing.T) {
	f := newFile(t)
	endless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for line := []byte(strings.Repeat("# more\n", 1<<16)); ; {
			if _, err := w.Write(line); err != nil {
				return
			}
		}
	}))
	defer endless.Close()
	require.NoError(t, os.Truncate(f.WriteFile("huge.yaml", ""), 8<<30))
	aliases := "a0: &a0 [x]\n"
	repeating := "v0: {default: xxxxxxxx}"
	for i := range 40 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		repeating += fmt.Sprintf(`, v%d: {default: "${var.v%d}${var.v%[2]d}"}`, i+1, i)
	}
	f.WriteFile("aliases.yaml", aliases)
	f.WriteFile("overlay/kustomization.yaml", "resources: [map.yaml]")
	f.WriteFile("overlay/map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: one}\n"+aliases)
	f.write(configMap("one", ""))

	for _, settings := range []string{
		"manifests: {paths: [huge.yaml]}",
		"manifests: {paths: [overlay]}",
		"manifests: {paths: [overlay/map.yaml]}",
		"manifests: {paths: ['" + endless.URL + "/objects.yaml']}",
		"release: {chart: ./chart, valuesFiles: [huge.yaml]}",
		"release: {chart: ./chart, valuesFiles: [aliases.yaml]}",
		"release: {chart: ./chart, values: {a: '${var.v40}'}}",
		"release: {chart: ./chart, values: {a: '${var.file}'}}",
		"release: {chart: ./chart, values: {a: '${var.command}'}}",
		"release: {chart: ./chart, postrender: {binaryPath: yes}}",
		"release: {chart: '" + endless.URL + "/chart.tgz'}",
	} {
		f.WriteFile("bootstrap.yaml",
			fmt.Sprintf(`{apiVersion: bootstrap/v1, kind: Bootstrap, name: %s, namespace: %[1]s, recordNamespace: %[1]s,
  vars: {file: {file: huge.yaml}, command: {command: [yes]}, %s}, steps: [{name: app, %s}]}`, f.Namespace, repeating,
				settings))
		f.assertRefused("the limit of")
	}
}

func TestAnInventoryThatCannotBeStoredIsRefusedBeforeAnyWrite(t *testing.T) {
	s := newManifests(t)
	var objects []string
	for i := range 9000 {
		var name string
		for part := range 3 {
			name += fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, i, part)))
		}
		objects = append(objects, configMap("m"+name, ""))
	}
	s.write(objects...).assertRefused("9000 objects", "split the step")
}

func TestPruningTakesRequestsLinearInTheSteps(t *testing.T) {
	requestsToPrune := func(f file, count int) int {
		var steps []string
		for i := range count {
			steps = append(steps, fmt.Sprintf("{name: s%d, manifests: {objects: [%s]}}", i, configMap(fmt.Sprint("map", i), "")))
		}
		f.applySteps(steps...)
		f.writeSteps(steps[0])
		proxy := f.Proxy(nil)
		f.prune().Kubeconfig(proxy.Kubeconfig).OK()
		return len(proxy.Requests())
	}
	f := newFile(t)
	few := requestsToPrune(f, 10)
	assert.Less(t, requestsToPrune(f, 40), 5*few)
}

func TestValuesAndManifestURLsTakeTheSettingsOfARepository(t *testing.T) {
	f := newFile(t)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "hunter2-url" {
			http.Error(w, "who are you?", http.StatusUnauthorized)
		} else if filepath.Base(r.URL.Path) == "values.yaml" {
			fmt.Fprint(w, "name: from-values")
		} else {
			fmt.Fprint(w, configMap("from-url", ""))
		}
	}))
	defer server.Close()
	f.WriteFile("ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	f.write(configMap(`"{{ .Values.name }}"`, ""))
	for _, settings := range []string{
		"manifests: {paths: ['" + server.URL + "/objects.yaml'], %s}",
		"release: {chart: ./chart, valuesFiles: ['" + server.URL + "/values.yaml'], passCredentials: true, %s}",
	} {
		with := func(fields string) { f.writeSteps("{name: app, " + fmt.Sprintf(settings, fields) + "}") }
		with("repositoryUsername: me")
		f.apply().Fails("certificate")
		with("repositoryCAFile: ca.crt")
		f.apply().Fails("401")
		with("repositoryCAFile: ca.crt, repositoryUsername: me, repositoryPassword: hunter2-url")
		f.apply().OK()
	}
	assert.True(t, f.exists("configmap/from-url") && f.exists("configmap/from-values"))
}
