package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIgnoredFieldsKeepTheirLiveValue(t *testing.T) {
	const (
		input = "spec: {hostname: ours, subdomain: ours, containers: [{name: main, image: ours, args: [ours]}]}"
		live  = "spec: {hostname: live, containers: [{name: first, image: other}, {name: main, image: live, args: [live]}]}"
		first = "{name: first, image: other}"
	)
	for pointer, want := range map[string]string{
		"/spec/hostname": "hostname: live, subdomain: ours, containers: [" + first +
			", {name: main, image: ours, args: [ours]}]",
		"/spec/subdomain": "hostname: ours, containers: [" + first + ", {name: main, image: ours, args: [ours]}]",
		"/spec/containers/0/image": "hostname: ours, subdomain: ours, containers: [" + first +
			", {name: main, image: live, args: [ours]}]",
		"/spec/containers/0/args/0": "hostname: ours, subdomain: ours, containers: [" + first +
			", {name: main, image: ours, args: [live]}]",
		"/spec/no/parent": "hostname: ours, subdomain: ours, containers: [" + first +
			", {name: main, image: ours, args: [ours]}]",
	} {
		u := &update{edit: &Edit{Desired: parse(t, "Pod", input)}, input: parse(t, "Pod", input), live: parse(t, "Pod", live)}
		u.ignored = []string{pointer}
		require.NoError(t, u.inspect(t.Context()))
		next, _ := u.merge(nil)
		assert.Equal(t, parse(t, "Pod", "spec: {"+want+"}"), next, pointer)
	}
}
