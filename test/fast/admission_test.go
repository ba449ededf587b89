package fast

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
)

// mutateDeployments serves a mutating webhook for the test's namespace, on loopback.
func (s step) mutateDeployments(mutate func(next, old *appsv1.Deployment)) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		var next appsv1.Deployment
		var old *appsv1.Deployment
		assert.NoError(s.t, json.NewDecoder(r.Body).Decode(&review))
		assert.NoError(s.t, json.Unmarshal(review.Request.Object.Raw, &next))
		if review.Request.Operation == admissionv1.Update {
			assert.NoError(s.t, json.Unmarshal(review.Request.OldObject.Raw, &old))
		}
		if next.Name == "probe" {
			next.Spec.MinReadySeconds = 77
		}
		mutate(&next, old)
		patch, _ := json.Marshal([]map[string]any{{"op": "replace", "path": "/spec", "value": next.Spec}})
		review.Response = &admissionv1.AdmissionResponse{
			UID:       review.Request.UID,
			Allowed:   true,
			Patch:     patch,
			PatchType: new(admissionv1.PatchTypeJSONPatch),
		}
		assert.NoError(s.t, json.NewEncoder(w).Encode(review))
	}))
	s.t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	s.Apply(
		fmt.Sprintf(
			`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: %s}, webhooks: [{
  name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: %q, caBundle: %s},
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
  rules: [{operations: [CREATE, UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments]}]}]}`,
			s.Namespace,
			server.URL,
			base64.StdEncoding.EncodeToString(authority),
		),
	)
	s.Eventually("the webhook is in force", func() bool {
		return s.Kubectl("create", "deployment", "probe", "--image=a", "--dry-run=server",
			"-ojsonpath={.spec.minReadySeconds}").Run().Stdout == "77"
	})
}

func withImage(image string) string {
	return strings.Replace(deployment("", "", ""), "app:1", image, 1)
}

func TestAdmissionMayRewriteAValue(t *testing.T) {
	forBothKinds(t, func(t *testing.T, s step) {
		s.mutateDeployments(func(next, old *appsv1.Deployment) {
			pod := &next.Spec.Template.Spec
			pod.Containers[0].Image = "mirror.invalid/" + strings.TrimPrefix(pod.Containers[0].Image, "mirror.invalid/")
			if old == nil {
				pod.PriorityClassName = "set-once"
			}
		})
		for _, image := range []string{"app:1", "app:2"} {
			warnings := s.write(withImage(image)).converge().Warnings
			assert.Equal(
				t,
				[]string{
					"deployment.apps/web: the server or its admission control rewrites /spec/template/spec/containers/0/image",
				},
				warnings,
			)
			assert.Equal(t, "mirror.invalid/"+image+" set-once", s.Get("{..image} {..priorityClassName}", "deployment/web"))
			s.assertSettled()
		}
	})
}

func TestAChangeThatAdmissionUndoesFails(t *testing.T) {
	forBothKinds(t, func(_ *testing.T, s step) {
		s.mutateDeployments(func(next, old *appsv1.Deployment) {
			if old != nil {
				next.Spec.Template.Spec.Containers[0].Image = old.Spec.Template.Spec.Containers[0].Image
			}
		})
		s.write(withImage("app:1")).converge()
		s.write(withImage("app:2")).assertRefused("keeps the old value of /spec/template/spec/containers/0/image")
	})
}
