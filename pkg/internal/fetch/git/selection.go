package git

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/kustomize"
)

// maxDepth ends a link that leads into itself, and so grows with each step.
const maxDepth = 128

// selection gathers the files of a tree that a path needs.
type selection struct {
	*tree

	names, visited sets.Set[string]
}

// add selects the files at a clean path, the links on the way there, and all that they refer to.
func (s selection) add(name string) error {
	if strings.Count(name, "/") > maxDepth {
		return fmt.Errorf("the links in %.40s... form a loop", name)
	}
	if s.visited.Has(name) {
		return nil
	}
	s.visited.Insert(name)
	for at := path.Dir(name); at != "."; at = path.Dir(at) {
		if link := s.files[at].link; link != "" {
			s.names.Insert(at)
			return s.follow(at, link+strings.TrimPrefix(name, at))
		}
	}
	for _, submodule := range s.submodules {
		if isWithin(name, submodule) || isWithin(submodule, name) {
			return fmt.Errorf("%s is a submodule, which is not fetched; name that repository itself", submodule)
		}
	}
	for within, found := range s.files {
		if !isWithin(within, name) || s.names.Has(within) {
			continue
		}
		s.names.Insert(within)
		for _, target := range referencesOf(within, found) {
			if err := s.follow(within, target); err != nil {
				return err
			}
		}
	}
	return nil
}

// follow adds a path that one of the files has, and that starts at its folder.
func (s selection) follow(from, target string) error {
	name := path.Join(path.Dir(from), target)
	if path.IsAbs(target) || !filepath.IsLocal(name) {
		return fmt.Errorf("%s refers to %s, which is outside the repository", from, target)
	}
	return s.add(name)
}

// referencesOf returns the paths that a link, a chart or a kustomization has. Whoever uses the file reports what is
// wrong with it.
func referencesOf(name string, found file) (paths []string) {
	switch base := path.Base(name); {
	case found.link != "":
		return []string{found.link}
	case base == "Chart.yaml" || base == "requirements.yaml":
		var chart struct{ Dependencies []struct{ Repository string } }
		_ = yaml.Unmarshal(found.data, &chart)
		for _, dependency := range chart.Dependencies {
			if folder, isLocal := strings.CutPrefix(dependency.Repository, "file://"); isLocal {
				paths = append(paths, folder)
			}
		}
		return paths
	default:
		paths, _ = kustomize.References(base, found.data)
		return paths
	}
}
