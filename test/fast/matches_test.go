package fast

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

// The first rule: applying A and then B gives the same object as creating B, apart from what the server allocates.
func TestAThenBIsBAlone(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name      string
		isRelease bool
		// first, if set, is another program that writes A before the plugin sees it.
		first func(step)
		// serverSide says that it applies server-side, which cannot write every input.
		serverSide bool
		// recreates says that the objects differ in immutable fields.
		recreates bool
	}{
		{name: "release", isRelease: true},
		{name: "release of Helm 3", isRelease: true, first: func(s step) { s.Helm3("install", "app", "./chart").OK() }},
		{name: "release of Helm 4", isRelease: true, serverSide: true, first: func(s step) {
			s.Helm4("install", "app",
				"./chart").OK()
		}},
		{name: "release with recreate", isRelease: true, recreates: true},
		{name: "manifests with recreate", recreates: true},
		{name: "manifests"},
		{name: "manifests of kubectl", first: func(s step) {
			s.Kubectl("create", "--save-config", "--validate=false", "-f",
				objectsFile).OK()
		}},
		{name: "manifests applied server-side", serverSide: true, first: func(s step) {
			s.Kubectl("apply", "--server-side", "--field-manager=kubectl-bootstrap", "-f", objectsFile).OK()
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newStep(t, c.isRelease)
			random := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(c.name + os.Getenv("PROPERTY_SEED")))))
			group, alone := s.installCRD(thingSchema, ""), s.NewNamespace()
			shapes, each := shapes(), 4
			if c.recreates {
				shapes, each = immutableShapes(), 2
				s.orphanForDeletedSets()
			}
			inputs := func(serverSide bool) []string {
				var documents []string
				for i, shape := range shapes {
					for n := range each {
						document := generate(random, shape, fmt.Sprintf("o%d-%d", i, n), group)
						for serverSide && (strings.Contains(document, "again") || strings.Contains(document, "null")) {
							document = generate(random, shape, fmt.Sprintf("o%d-%d", i, n), group)
						}
						documents = append(documents, document)
					}
				}
				return documents
			}
			before := inputs(c.serverSide)
			if s.write(before...); c.first != nil {
				c.first(s)
			}
			var flags []string
			if c.recreates {
				flags = s.recreating(namesOf(t, before)...)
			}
			s.converge(flags...)
			for range 3 {
				after := inputs(false)
				s.write(after...).converge(flags...)
				for i, document := range after {
					wanted := parse(t, document)
					created, err := s.clientFor(wanted, alone).
						Create(t.Context(), wanted, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
					require.NoError(t, err, document)
					live, err := s.clientFor(wanted, s.Namespace).Get(t.Context(), wanted.GetName(), metav1.GetOptions{})
					require.NoError(t, err)
					assert.Equal(t, contentOf(t, created), contentOf(t, live), "from %s\nto %s", before[i], document)
				}
				s.assertSettled(flags...)
				before = after
			}
		})
	}
}

// immutableShapes are like shapes, but most changes between two choices take a new object.
func immutableShapes() []string {
	pod := `containers: [{name: main, image: <'app:1'|'app:2'> <|, args: [a]>}] <|, serviceAccountName: one>`
	workload := `apiVersion: apps/v1, spec: {<|replicas: 2,> selector: {matchLabels: {app: NAME <|, tier: a>}},
    template: {metadata: {labels: {app: NAME, tier: a}}, spec: {` + pod + `}}`
	return []string{
		`kind: Deployment, ` + workload + `}`,
		`kind: StatefulSet, ` + workload + `, serviceName: <a|b> <|, podManagementPolicy: Parallel>
    <|, volumeClaimTemplates: [{metadata: {name: <d|e>}, spec: {accessModes: [ReadWriteOnce],
      resources: {requests: {storage: 1Gi}}}}]>}`,
		`apiVersion: batch/v1, kind: Job, spec: {<|completions: 2,> <|backoffLimit: 1,>
    template: {spec: {restartPolicy: Never, ` + pod + `}}}`,
		`apiVersion: v1, kind: Service, spec: {<|clusterIP: None,> selector: {a: <b|c>}, ports: [{port: <80|81>}]}`,
		`apiVersion: v1, kind: ConfigMap <|, immutable: true>, data: {<a: x,|a: z,|> b: c}`,
		`apiVersion: v1, kind: Secret <|, type: example.com/other> <|, immutable: true>, stringData: {<a|b>: x}`,
		`apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding <|, subjects: [{kind: User, name: a}]>,
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: <view|edit>}`,
	}
}

// namesOf returns the TYPE/NAME of each document.
func namesOf(t *testing.T, documents []string) (names []string) {
	t.Helper()
	for _, document := range documents {
		obj := parse(t, document)
		names = append(names, obj.GetKind()+"/"+obj.GetName())
	}
	return names
}

func parse(t *testing.T, document string) *unstructured.Unstructured {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(document))
	require.NoError(t, err, document)
	obj := &unstructured.Unstructured{}
	require.NoError(t, obj.UnmarshalJSON(data))
	return obj
}

func (s step) clientFor(obj *unstructured.Unstructured, namespace string) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(obj.GroupVersionKind())
	return s.Dynamic.Resource(resource).Namespace(namespace)
}

// contentOf returns an object without what the server allocates, and without the marks of Helm and kubectl.
func contentOf(t *testing.T, obj *unstructured.Unstructured) string {
	t.Helper()
	labels, annotations, uid := obj.GetLabels(), obj.GetAnnotations(), string(obj.GetUID())
	delete(labels, "app.kubernetes.io/managed-by")
	for _, name := range []string{
		"meta.helm.sh/release-name", "meta.helm.sh/release-namespace",
		"kubectl.kubernetes.io/last-applied-configuration", "deprecated.daemonset.template.generation",
	} {
		delete(annotations, name)
	}
	if obj.GetKind() == "Job" {
		// The server gives a Job that has no labels those of its pods.
		maps.DeleteFunc(labels, func(name, _ string) bool { return strings.Contains(name, "-") })
	}
	obj.Object["metadata"] = fmt.Sprint(labels, annotations)
	if spec, _ := obj.Object["spec"].(map[string]any); obj.GetKind() == "Service" {
		allocated := func(fields map[string]any, name string) { fields[name] = cmp.Or(fields[name], any(false)) != false }
		delete(spec, "clusterIPs")
		allocated(spec, "clusterIP")
		allocated(spec, "healthCheckNodePort")
		for _, port := range spec["ports"].([]any) {
			allocated(port.(map[string]any), "nodePort")
		}
	}
	data, err := json.MarshalIndent(obj.Object, "", " ")
	require.NoError(t, err)
	return strings.ReplaceAll(string(data), uid, "UID") // A Job's selector has it.
}
