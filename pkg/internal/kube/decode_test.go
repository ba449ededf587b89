package kube

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

func TestRepliesAreDecodedAsByClientGo(t *testing.T) {
	for name, reply := range map[string]string{
		"an object":        `{"apiVersion": "v1", "kind": "Pod", "spec": {"a": 9007199254740993, "b": 0.5, "c": null}}`,
		"a built-in list":  `{"apiVersion": "v1", "kind": "PodList", "metadata": {"continue": "a"}, "items": [{"spec": {}}]}`,
		"a list with kind": `{"apiVersion": "a/v1", "kind": "Many", "items": [{"apiVersion": "a/v1", "kind": "One"}]}`,
		"no items":         `{"apiVersion": "v1", "kind": "PodList", "items": null}`,
		"no kind":          `{"apiVersion": "v1"}`,
		"cut short":        `{"apiVersion": "v1", "kind": "Pod"`,
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				_, _ = io.WriteString(w, reply)
			}))
			defer server.Close()
			config, pods := &rest.Config{Host: server.URL}, corev1.SchemeGroupVersion.WithResource("pods")
			ours, err := newDynamicClient(config, server.Client())
			require.NoError(t, err)
			usual := dynamic.NewForConfigOrDie(config).Resource(pods)

			wantList, wantErr := usual.List(t.Context(), metav1.ListOptions{})
			list, err := ours.Resource(pods).List(t.Context(), metav1.ListOptions{})
			assert.Equal(t, wantErr, err)
			assert.Equal(t, wantList, list)
			want, wantErr := usual.Get(t.Context(), "web", metav1.GetOptions{})
			found, err := ours.Resource(pods).Get(t.Context(), "web", metav1.GetOptions{})
			assert.Equal(t, wantErr, err)
			assert.Equal(t, want, found)
		})
	}
}
