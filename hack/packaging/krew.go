package main

import (
	"fmt"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/krew/pkg/constants"
	"sigs.k8s.io/krew/pkg/index"
	"sigs.k8s.io/yaml"
)

// krewManifest describes the archives that a checksums file lists, which may be those of one platform only.
func (p plugin) krewManifest(version, checksums string) (string, error) {
	sums := map[string]string{}
	for line := range strings.Lines(checksums) {
		if fields := strings.Fields(line); len(fields) == 2 {
			sums[fields[1]] = fields[0]
		}
	}
	var platforms []index.Platform
	for _, on := range p.Platforms {
		if archive, _ := p.files(version, on); sums[archive] != "" {
			platforms = append(platforms, p.krewPlatform(version, on, sums[archive]))
		}
	}
	if len(platforms) == 0 {
		return "", fmt.Errorf("the checksums name no archive of version %s", version)
	}
	return p.krewYAML(version, platforms)
}

// krewTemplate is the manifest as krew-release-bot wants it: a Go template that fills in the tag and the checksums.
func (p plugin) krewTemplate() (string, error) {
	const tag = "TAG_NAME" // plain text, since YAML would quote and fold a template action
	var platforms []index.Platform
	for _, on := range p.Platforms {
		platforms = append(platforms, p.krewPlatform(tag, on, ""))
	}
	text, err := p.krewYAML(tag, platforms)
	if err != nil {
		return "", err
	}
	text = regexp.MustCompile(`(?m)^    uri: (.*)$`).ReplaceAllString(text, `    {{ addURIAndSha "$1" .TagName }}`)
	return generatedNotice + strings.ReplaceAll(text, tag, "{{ .TagName }}"), nil
}

func (p plugin) krewPlatform(version string, on platform, sha256 string) index.Platform {
	archive, program := p.files(version, on)
	return index.Platform{
		URI:      fmt.Sprintf("%s/releases/download/%s/%s", p.Homepage, version, archive),
		Sha256:   sha256,
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"os": on.OS, "arch": on.Arch}},
		Files:    []index.FileOperation{{From: program, To: "."}, {From: "LICENSE", To: "."}},
		Bin:      program,
	}
}

func (p plugin) krewYAML(version string, platforms []index.Platform) (string, error) {
	data, err := yaml.Marshal(index.Plugin{
		TypeMeta:   metav1.TypeMeta{APIVersion: constants.CurrentAPIVersion, Kind: constants.PluginKind},
		ObjectMeta: metav1.ObjectMeta{Name: p.Name},
		Spec: index.PluginSpec{
			Version:          version,
			Homepage:         p.Homepage,
			ShortDescription: p.ShortDescription,
			Description:      p.Description,
			Platforms:        platforms,
		},
	})
	return strings.Replace(string(data), "  creationTimestamp: null\n", "", 1), err
}
