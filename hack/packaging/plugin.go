package main

import (
	"fmt"
	"os"

	"sigs.k8s.io/yaml"
)

// plugin is the content of plugins.yaml.
type plugin struct {
	Name             string     `json:"name"`
	Homepage         string     `json:"homepage"`
	ShortDescription string     `json:"shortDescription"`
	Description      string     `json:"description"`
	Platforms        []platform `json:"platforms"`
}

type platform struct {
	OS   string `json:"os"`
	Arch string `json:"arch"`
}

func readPlugin(path string) (plugin, error) {
	var p plugin
	data, err := os.ReadFile(path)
	if err != nil {
		return p, err
	}
	if err := yaml.UnmarshalStrict(data, &p); err != nil {
		return p, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// targets names the platforms as goreleaser does.
func (p plugin) targets() []string {
	var targets []string
	for _, on := range p.Platforms {
		targets = append(targets, on.OS+"_"+on.Arch)
	}
	return targets
}

// files returns the names that .goreleaser.yaml gives a platform's archive and the program in it.
func (p plugin) files(version string, on platform) (archive, program string) {
	program = "kubectl-" + p.Name
	archive = fmt.Sprintf("%s_%s_%s_%s", program, version, on.OS, on.Arch)
	if on.OS == "windows" {
		return archive + ".zip", program + ".exe"
	}
	return archive + ".tar.gz", program
}
