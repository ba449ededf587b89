package steps

import (
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
)

// WhyNotUndone returns why what a step of this kind has written stays, if its plans have no way back.
func (k Kind) WhyNotUndone() string {
	switch {
	case k.Name == "release" && k.NamedAfterStep:
		return engine.CRDsStay
	case k.Name == "release":
		return "it has no new revision, and the drift that was repaired stays so"
	case k.Name == "run":
		return "a command cannot be undone"
	default:
		return "only releases and manifests can be undone"
	}
}
