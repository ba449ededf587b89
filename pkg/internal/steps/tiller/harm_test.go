package tiller

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

func TestHarmsToARunningTiller(t *testing.T) {
	const tagged, opened = "registry.example:5000/tiller:v2.16.8", "open its port to the network"
	for name, test := range map[string]struct {
		image, command string
		settings       spec.Tiller
		want           string
	}{
		"nothing to lose":          {image: tagged, command: "/tiller --listen=:44134"},
		"localhost":                {image: tagged, command: "/tiller --listen=localhost:44134", want: opened},
		"a loopback address":       {image: tagged, command: "/tiller -listen 127.0.0.1:44134", want: opened},
		"an IPv6 loopback address": {image: tagged, command: "/tiller --listen=[::1]:44134", want: opened},
		"loopback that stays": {
			image: tagged, command: "/tiller --listen=localhost:44134",
			settings: spec.Tiller{ListenLocalhost: true},
		},
		"loopback traded for TLS": {
			image: tagged, command: "/tiller --listen=localhost:44134",
			settings: spec.Tiller{TLSVerify: true},
		},
		"TLS before another flag": {image: tagged, command: "/tiller --tls --trace", want: "drop its TLS"},
		"TLS that is off":         {image: tagged, command: "/tiller --tls=false"},
		"an older version": {
			image: tagged, settings: spec.Tiller{Version: "2.16.1"},
			want: "downgrade it from v2.16.8 to v2.16.1",
		},
		"a tag that is no version": {image: "tiller:canary"},
		"a digest":                 {image: "tiller@sha256:0123", want: "replace an image without a tag by v2.14.1"},
		"no tag": {
			image: "registry.example:5000/tiller",
			want:  "replace an image without a tag by v2.14.1",
		},
		"a digest, and a version":     {image: "tiller@sha256:0123", settings: spec.Tiller{Version: "v2.17.0"}},
		"a digest that follows a tag": {image: "tiller:v2.17.0@sha256:0123"},
	} {
		t.Run(name, func(t *testing.T) {
			existing := describe(
				corev1.PodSpec{Containers: []corev1.Container{{Image: test.image, Command: strings.Fields(test.command)}}},
			)
			test.settings.Storage, test.settings.NetHost = defaultStorage, new(false)
			tiller := New(test.settings)

			harms := tiller.harmsTo(t.Context(), existing, chooseVersion(tiller.spec.Version, existing))

			if test.want == "" {
				assert.Empty(t, harms)
			} else if assert.Len(t, harms, 1) {
				assert.Contains(t, harms[0], test.want)
			}
		})
	}
}
