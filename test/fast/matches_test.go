package fast

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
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
	}{
		{name: "release", isRelease: true},
		{name: "release of Helm 3", isRelease: true, first: func(s step) { s.Helm3("install", "app", "./chart").OK() }},
		{name: "release of Helm 4", isRelease: true, serverSide: true, first: func(s step) {
			s.Helm4("install", "app",
				"./chart").OK()
		}},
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
			inputs := func(serverSide bool) []string {
				var documents []string
				for i, shape := range shapes() {
					for n := range 4 {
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
			s.converge()
			for range 3 {
				after := inputs(false)
				s.write(after...).converge()
				for i, document := range after {
					wanted := parse(t, document)
					created, err := s.clientFor(wanted, alone).
						Create(t.Context(), wanted, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
					require.NoError(t, err, document)
					live, err := s.clientFor(wanted, s.Namespace).Get(t.Context(), wanted.GetName(), metav1.GetOptions{})
					require.NoError(t, err)
					assert.Equal(t, contentOf(t, created), contentOf(t, live), "from %s\nto %s", before[i], document)
				}
				s.assertSettled()
				before = after
			}
		})
	}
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
	labels, annotations := obj.GetLabels(), obj.GetAnnotations()
	delete(labels, "app.kubernetes.io/managed-by")
	for _, name := range []string{
		"meta.helm.sh/release-name", "meta.helm.sh/release-namespace",
		"kubectl.kubernetes.io/last-applied-configuration", "deprecated.daemonset.template.generation",
	} {
		delete(annotations, name)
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
	return string(data)
}
