package main

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"text/template"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/krew/pkg/index"
	"sigs.k8s.io/yaml"
)

func parse(t *testing.T, manifest string) index.Plugin {
	t.Helper()
	var parsed index.Plugin
	require.NoError(t, yaml.UnmarshalStrict([]byte(manifest), &parsed))
	return parsed
}

func TestTemplateRendersToTheManifest(t *testing.T) {
	p, err := readPlugin("../../plugins.yaml")
	require.NoError(t, err)
	text, err := p.krewTemplate()
	require.NoError(t, err)

	// The function as krew-release-bot defines it, with a made-up checksum for the download.
	var rendered, checksums strings.Builder
	bot := template.FuncMap{"addURIAndSha": func(url, tag string) string {
		url = strings.ReplaceAll(url, "{{ .TagName }}", tag)
		sum := fmt.Sprintf("a%063x", checksums.Len())
		fmt.Fprintf(&checksums, "%s  %s\n", sum, path.Base(url))
		return fmt.Sprintf("uri: %s\n    sha256: %s", url, sum)
	}}
	parsed, err := template.New("").Funcs(bot).Parse(text)
	require.NoError(t, err)
	require.NoError(t, parsed.Execute(&rendered, map[string]string{"TagName": "v1.2.3"}))

	manifest, err := p.krewManifest("v1.2.3", checksums.String())
	require.NoError(t, err)
	assert.Equal(t, parse(t, manifest), parse(t, rendered.String()))
	assert.Len(t, parse(t, manifest).Spec.Platforms, 6)
}

func TestManifestListsOnlyWhatWasBuilt(t *testing.T) {
	p := plugin{
		Name:      "x",
		Homepage:  "https://example.com/x",
		Platforms: []platform{{"linux", "amd64"}, {"windows", "arm64"}},
	}
	const checksums = "abc  kubectl-x_v1.0.0_windows_arm64.zip\n"

	manifest, err := p.krewManifest("v1.0.0", checksums)
	require.NoError(t, err)
	platforms := parse(t, manifest).Spec.Platforms
	require.Len(t, platforms, 1)
	assert.Equal(t, "https://example.com/x/releases/download/v1.0.0/kubectl-x_v1.0.0_windows_arm64.zip", platforms[0].URI)
	assert.Equal(t, "kubectl-x.exe", platforms[0].Bin)
	assert.Equal(t, "abc", platforms[0].Sha256)

	_, err = p.krewManifest("v2.0.0", checksums)
	assert.EqualError(t, err, "the checksums name no archive of version v2.0.0")
}
