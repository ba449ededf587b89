// Package report holds the one result type that every command prints with -o,
// and that package bootstrap returns. Later releases may add fields, states and actions.
package report

// The identity of the report format.
const (
	APIVersion = "bootstrap/v1"
	Kind       = "Report"
)

// Report says what a run found and did. A command on one component has one step.
type Report struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Context is the kubeconfig context that names the cluster.
	Context string `json:"context"`
	// Server is the address of the cluster's API server, once that has answered.
	Server string `json:"server,omitempty"`
	// Name is the bootstrap file's.
	Name string `json:"name,omitempty"`
	// Environment is the one of the file that the run was for.
	Environment string `json:"environment,omitempty"`
	DryRun      bool   `json:"dryRun"`
	Steps       []Step `json:"steps"`
	// Changes holds, in a preview, the writes that belong to no step: a new namespace for the file's record.
	Changes []Change `json:"changes,omitempty"`
	// Forgotten names the steps that the run drops from the file's record, and leaves installed.
	Forgotten []string `json:"forgotten,omitempty"`
	// Sources is set by outdated.
	Sources []Source `json:"sources,omitempty"`
	// Error is why the run failed, when no single step is to blame.
	Error string `json:"error,omitempty"`
}

// Step is the result for one component.
type Step struct {
	Name string `json:"name"`
	// Type is the kind of step, such as "release". It is empty for the namespaces that a removal cleans up.
	Type      string `json:"type"`
	Namespace string `json:"namespace"`
	State     State  `json:"state"`
	// Action is what was done or, in a preview, is to be done.
	Action Action `json:"action"`
	// Estimated says that a preview cannot know all of the step's changes, since others must run first.
	Estimated bool `json:"estimated,omitempty"`
	// Ready says that the component was seen to work.
	Ready    bool      `json:"ready"`
	Changes  []Change  `json:"changes"`
	Problems []Problem `json:"problems"`
	// Outputs have their secrets masked.
	Outputs Outputs `json:"outputs"`
	// Version is the component's, where it has one. In a preview it is the one that the component is to have.
	Version string `json:"version,omitempty"`
	// PreviousVersion is the one that an apply, a removal or a preview of either found installed.
	PreviousVersion string `json:"previousVersion,omitempty"`
	// Downgrade says that Version is older than PreviousVersion. The Action is Upgraded all the same.
	Downgrade bool     `json:"downgrade,omitempty"`
	Drift     []Drift  `json:"drift,omitempty"`
	Kept      []Kept   `json:"kept,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
	// Message is why the step failed or was skipped.
	Message string `json:"message,omitempty"`
}

// Outputs are the values that a step offers to scripts and to later steps.
type Outputs map[string]any

// State is how a step found its component.
type State string

// The states in which a component can be found.
const (
	Absent   State = "absent"   // not installed
	Outdated State = "outdated" // installed from other inputs
	Drifted  State = "drifted"  // changed by someone else since
	Broken   State = "broken"   // the last attempt failed or was cut short
	Current  State = "current"  // as wanted
	Unknown  State = "unknown"  // not looked at, or dependent on an earlier step
	// Only status finds these, while another run is at work on the component.
	Installing State = "installing"
	Upgrading  State = "upgrading"
	Removing   State = "removing"
)

// Action is what a step did about the state.
type Action string

// The actions that a step can take.
const (
	Installed Action = "installed"
	Upgraded  Action = "upgraded"
	Repaired  Action = "repaired"
	Unchanged Action = "unchanged"
	Removed   Action = "removed"
	Skipped   Action = "skipped"
	Failed    Action = "failed"
)

// Change is a write to one object. In status it is the write that would undo drift.
type Change struct {
	// Object is kubectl's TYPE/NAME, the address of a Terraform resource, or "command PROGRAM".
	Object    string     `json:"object"`
	Namespace string     `json:"namespace,omitempty"`
	Change    ChangeKind `json:"change"`
	// Adopted says that the object was someone else's, and is taken over. It is never deleted.
	Adopted bool `json:"adopted,omitempty"`
	// Diff is a unified diff against the live object or, for a hook, against the one that ran last.
	// Only previews and status have it, and the fields below.
	Diff string `json:"diff,omitempty"`
	// Hook is the event for which a chart has the object as a hook, such as pre-upgrade.
	Hook string `json:"hook,omitempty"`
	// Replaced says that what exists under this name is deleted and made anew.
	Replaced bool `json:"replaced,omitempty"`
	// Temporary says that a hook is deleted again once its event's hooks have succeeded.
	Temporary bool `json:"temporary,omitempty"`
	// RestartsPods says that the workload's pods are replaced.
	RestartsPods bool `json:"restartsPods,omitempty"`
	// OnlyVersionLabels says that nothing changes but the labels that name a chart's or an application's version.
	OnlyVersionLabels bool `json:"onlyVersionLabels,omitempty"`
}

// Drift is a field that someone else has set, and that one of the step's changes sets back or removes.
type Drift struct {
	Object    string `json:"object"`
	Namespace string `json:"namespace,omitempty"`
	// Field is a path such as spec.template.spec.containers[name="web"].image.
	Field string `json:"field"`
	// Manager is the field manager that set it, such as kubectl-edit or a controller's name.
	Manager string `json:"manager"`
}

// ChangeKind is kubectl's word for a write.
type ChangeKind string

// The kinds of write.
const (
	Created    ChangeKind = "created"
	Configured ChangeKind = "configured"
	Deleted    ChangeKind = "deleted"
	// Executed is for the command of a run step.
	Executed ChangeKind = "executed"
	// Restarted is, in a preview, for a workload whose pods recreatePods deletes.
	Restarted ChangeKind = "restarted"
)

// Problem is one reason why an object is not ready, or not gone.
type Problem struct {
	Object    string   `json:"object"`
	Namespace string   `json:"namespace,omitempty"`
	Pod       string   `json:"pod,omitempty"`
	Container string   `json:"container,omitempty"`
	Reason    string   `json:"reason"`
	Message   string   `json:"message"`
	Events    []string `json:"events,omitempty"`
	Logs      string   `json:"logs,omitempty"`
}

// Kept is an object that was left in the cluster on purpose.
type Kept struct {
	Object    string `json:"object"`
	Namespace string `json:"namespace,omitempty"`
	Reason    string `json:"reason"`
}

// Settled reports whether the step leaves nothing to do and nothing to wait for.
func (s Step) Settled() bool {
	switch s.Action {
	case Skipped:
		return true
	case Unchanged:
		return s.State == Current && s.Ready
	default:
		return false
	}
}
