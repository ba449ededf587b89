package steps

import (
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/manifests"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/release"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// onlyCRDs returns the kind of a release step that has crdsOnly. It has a release's settings, and its component is an
// inventory among those of manifests steps, so that every other step knows what it has.
func (k Kind) onlyCRDs() Kind {
	whole := k.build
	k.NamedAfterStep, k.KeepsHistory, k.nameKey, k.recorded = true, false, "", []string{"crdsOnly"}
	k.storedAs = manifests.Type
	k.build = func(f *Factory, step spec.Step) engine.Component {
		return whole(f, step).(*release.Release).OnlyCRDs(manifests.KeyOf(f.inventoryOf(step)))
	}
	return k
}
