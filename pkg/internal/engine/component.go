// Package engine runs steps. Locking, timeouts, previews, masking and reports
// exist once, here; a Component only looks at the cluster and says what to do.
package engine

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/lease"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/table"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Component is something that can be installed. None of its methods writes:
// they return a Plan, which a preview prints and a real run executes.
type Component interface {
	// Load reads and checks what installing needs from outside the cluster: files, charts, downloads.
	// It is called once, before Render or PlanInstall. env.Cluster may be nil.
	Load(ctx context.Context, env *Env) error
	// Render returns the objects that installing would write, without a cluster.
	Render(ctx context.Context, env *Env) ([]*object.Object, error)
	PlanInstall(ctx context.Context, env *Env) (*Plan, error)
	// PlanRemoval and Status work without Load.
	PlanRemoval(ctx context.Context, env *Env) (*Plan, error)
	Status(ctx context.Context, env *Env) (*Status, error)
}

// Planner makes the plan for one action, and never writes. Component has two. Others stand
// alone, such as the one that migrates a Helm 2 release.
type Planner func(context.Context, *Env) (*Plan, error)

// Lister is a Component that can share objects with others, or take them over.
type Lister interface {
	// Wanted names the objects that installing would leave in the cluster. It needs Load, and is safe beside the other
	// methods.
	Wanted(ctx context.Context, env *Env) (Wanted, error)
}

// Locker is a Component that has a Lease.
type Locker interface {
	Lock() *lease.Key
}

// Reader is a Component whose Load reads more than its settings.
type Reader interface {
	// Inputs returns what Load has read, even if that failed halfway.
	Inputs() Inputs
}

// Inputs is what a component has read from outside the cluster.
type Inputs struct {
	// Parts holds each input under the name that an error gives it, such as "chart". All can be encoded as JSON.
	Parts map[string]any
	// Resolved is the version that was chosen among several, or "". As Env.Resolved it makes Load choose that one.
	Resolved string
}

// Plan is the state in which a component was found, and the one action for that state.
type Plan struct {
	State  report.State
	Action report.Action
	// Migration is set by a component that installs and upgrades nothing but Helm's records.
	Migration report.Migration
	// Message says why the Action is Skipped.
	Message string
	// Ready says that the component works as it is.
	Ready bool
	// Version is the one that the component is to have, and PreviousVersion the one that it has.
	Version, PreviousVersion string

	// Changes, Hooks, Kept and Outputs are for a preview. Execute reports the real ones.
	Changes []apply.Change
	Hooks   []Hook
	Kept    []report.Kept
	Outputs report.Outputs
	// Elsewhere are changes for a preview that are not made from an object, such as those to Terraform's resources.
	Elsewhere []report.Change
	// IsEstimate says that the changes are known only once earlier steps have run.
	IsEstimate bool
	// Basis holds, like Inputs.Parts, what else the plan follows from. RandomNames holds the objects that have another
	// name in each run. Both are needed only if Env.IsReviewed.
	Basis       map[string]any
	RandomNames sets.Set[object.Ref]

	// Blocked, if set, waits for something that must end before any plan can be
	// made. The component then plans again, with a fresh timeout.
	Blocked func(context.Context) error
	// Namespace, if set, is created before anything else, the Lease included. See Env.MissingNamespace.
	Namespace *object.Object
	// Lock is the Lease to hold during Execute. It is nil when Execute only waits.
	Lock *lease.Key
	// StillValid, if set, tells cheaply whether another run has written since
	// the plan was made. Without it the component plans again under the Lease.
	StillValid func(context.Context) (bool, error)
	// Execute writes, and then waits if env.Wait. It reports each write through
	// pkg/internal/progress. Its outputs count even with an error. It may be nil.
	// If only doing the work shows what there was to do, it corrects State and Action.
	Execute func(context.Context) (report.Outputs, error)
	// Undo, if set, takes back what Execute has written, however far that got. It reports what stays as kept.
	Undo func(context.Context, *Env) error
}

// Status is what a component looks like now.
type Status struct {
	State report.State
	// Underway is the state of a Broken component if the attempt that has not ended is still going on. Its Lease tells
	// whether that is so, unless IsOthersAttempt says that a program which takes none is at work.
	Underway        report.State
	IsOthersAttempt bool
	Version         string
	// Message is what else a user should know about it.
	Message string
	// Objects are the live objects whose readiness is the component's.
	Objects []*object.Object
	// Drift holds the writes that would undo others' changes.
	Drift []apply.Change
	// Problems are those that the Objects do not show.
	Problems []report.Problem
	Outputs  report.Outputs
	// Rows is what the status tables show of the component.
	Rows table.Query
}

// Skip returns the plan for a component that must be left as it is.
func Skip(reason string) *Plan {
	return &Plan{State: report.Current, Action: report.Skipped, Message: reason}
}

// Nothing returns the plan for removing a component that is not there.
func Nothing() *Plan { return &Plan{State: report.Absent, Action: report.Unchanged} }

// Wanted is the objects that installing a component would leave in the cluster.
type Wanted struct {
	Objects []object.Ref
	// MayGrow says that there may be more once other steps have run.
	MayGrow bool
}
