package steps

import (
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// InFile follows the name of a field in a reference that is in the file which that field names.
const InFile = " (in the file)"

// File is a path in one of a step's fields.
type File struct{ Field, Path string }

// Substituted returns the files and folders in which a step, as it is written, may replace references.
func (k Kind) Substituted(step spec.Step) []File {
	if k.substituted == nil {
		return nil
	}
	return k.substituted(step)
}

func substitutedValues(step spec.Step) (files []File) {
	for i, source := range step.Release.ValuesFrom {
		if field := yamlfile.Item("release.valuesFrom", i); mayBeTrue(&step, field+".substitute", source.Substitute) {
			files = append(files, File{field + ".file", source.File})
		}
	}
	return files
}

func substitutedManifests(step spec.Step) (files []File) {
	for i, path := range step.Manifests.Paths {
		if mayBeTrue(&step, "manifests.substitute", step.Manifests.Substitute) {
			files = append(files, File{yamlfile.Item("manifests.paths", i), path})
		}
	}
	return files
}

func mayBeTrue(step *spec.Step, field string, written bool) bool {
	_, isReference := yamlfile.OriginOf(step).Deferred(field)
	return written || isReference
}
