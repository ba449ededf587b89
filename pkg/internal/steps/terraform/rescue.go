package terraform

import (
	"context"
	"fmt"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/lock"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/state"
)

// keepIfUnsaved rescues a dumped state, and tells whether the workload is still needed as evidence.
// It is not if the run at hand is unlocking, and so takes the stored state for complete.
func (f *follower) keepIfUnsaved(ctx context.Context, unlocking bool) (bool, error) {
	rescueErr := f.rescueDump(ctx)
	status, err := lock.Peek(ctx, f.env.Cluster.Typed, f.names.namespace, f.names.state())
	if status.Unsaved == "" && err == nil {
		return false, nil
	}
	if rescueErr != nil {
		progress.Warn(ctx, "%v", rescueErr)
	}
	if unlocking {
		return false, err
	}
	progress.Kept(
		ctx,
		object.RefOf(f.workload).
			Kept("its run ended before it had saved its state, so apply and destroy refuse until that is pushed or "+
				"--unlock is given"),
	)
	return true, err
}

func (f *follower) rescueDump(ctx context.Context) error {
	text, err := f.dump.State()
	if text == nil {
		return err
	}
	where, err := rescue(f.names, text)
	if err == nil {
		progress.Warn(ctx, "the state that could not be saved is now in %s", where)
	}
	return err
}

// rescue writes a state that could not be saved to a private file, and says how to go on.
func rescue(n names, text []byte) (string, error) {
	path, err := state.WriteRescueFile(n.name, text)
	return fmt.Sprintf("%s: run \"kubectl bootstrap terraform state push -n %s %s %[1]s\"", path, n.namespace, n.name), err
}
