package kustomize

import (
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
)

// IsKustomization reports whether a file of this name is one.
func IsKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// IsInline tells a document, such as a patch, from a path or a name.
func IsInline(text string) bool {
	return strings.Contains(text, "\n") || strings.Contains(text, ": ") || strings.Contains(text, `":`)
}

// References returns the paths and the URLs that a file of this name has, if it is a kustomization.
func References(name string, content []byte) (local, remote []string) {
	var k types.Kustomization
	if !IsKustomization(name) || k.Unmarshal(content) != nil {
		return nil, nil
	}
	k.FixKustomization()
	paths := slices.Concat(k.Resources, k.Components, k.Crds, k.Configurations, k.Generators, k.Transformers,
		k.Validators, []string{k.OpenAPI["path"]})
	for _, one := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // Kustomize still reads it.
		paths = append(paths, one.Path)
	}
	for _, path := range k.PatchesStrategicMerge { //nolint:staticcheck // As above.
		paths = append(paths, string(path))
	}
	for _, one := range k.Replacements {
		paths = append(paths, one.Path)
	}
	for _, one := range k.ConfigMapGenerator {
		paths = slices.Concat(paths, one.FileSources, one.EnvSources)
	}
	for _, one := range k.SecretGenerator {
		paths = slices.Concat(paths, one.FileSources, one.EnvSources)
	}
	isRemote := regexp.MustCompile(`(?i)://|^(git::|github\.com[/:]|[a-z][a-z0-9-]*@)`).MatchString
	for _, path := range paths {
		switch {
		case path == "" || IsInline(path):
		case isRemote(path):
			remote = append(remote, path)
		default:
			local = append(local, path)
		}
	}
	return local, remote
}
