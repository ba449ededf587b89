package helm

import (
	"encoding/json"
	"fmt"

	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
)

// Release is one revision of a release, as Helm stores it.
type Release struct {
	Name      string        `json:"name,omitempty"`
	Info      *Info         `json:"info,omitempty"`
	Chart     *Chart        `json:"chart,omitempty"`
	Config    values.Stored `json:"config,omitempty"`
	Manifest  string        `json:"manifest,omitempty"`
	Hooks     []*Hook       `json:"hooks,omitempty"`
	Version   int           `json:"version,omitempty"`
	Namespace string        `json:"namespace,omitempty"`
	// ApplyMethod is ClientSide or ServerSide in a revision of Helm 4, and empty in one of Helm 3.
	ApplyMethod string `json:"apply_method,omitempty"`
	// Labels are those of its Secret, besides the ones that Helm sets itself.
	Labels map[string]string `json:"-"`

	// stored is nil until the revision has been read from a Store or written to one.
	stored *storedRelease
}

// Info holds a revision's status, times and notes.
type Info = release.Info

// Status is the status of a revision.
type Status = release.Status

// Time is a time as a revision stores it.
type Time = helmtime.Time

// Hook is one rendered hook.
type Hook = release.Hook

// HookEvent says when a hook runs.
type HookEvent = release.HookEvent

// HookExecution is a hook's last run.
type HookExecution = release.HookExecution

// The values of Release.ApplyMethod.
const (
	ClientSide = "csa"
	ServerSide = "ssa"
)

// The statuses of a revision.
const (
	StatusDeployed        = release.StatusDeployed
	StatusSuperseded      = release.StatusSuperseded
	StatusFailed          = release.StatusFailed
	StatusPendingInstall  = release.StatusPendingInstall
	StatusPendingUpgrade  = release.StatusPendingUpgrade
	StatusPendingRollback = release.StatusPendingRollback
	StatusUninstalling    = release.StatusUninstalling
	StatusUninstalled     = release.StatusUninstalled
)

// The annotation of a hook, and its events, phases and policies.
const (
	HookAnnotation = release.HookAnnotation

	HookPreInstall   = release.HookPreInstall
	HookPostInstall  = release.HookPostInstall
	HookPreUpgrade   = release.HookPreUpgrade
	HookPostUpgrade  = release.HookPostUpgrade
	HookPreRollback  = release.HookPreRollback
	HookPostRollback = release.HookPostRollback
	HookPreDelete    = release.HookPreDelete
	HookPostDelete   = release.HookPostDelete
	HookTest         = release.HookTest
	// HookCRDInstall is Helm 2's hook for CRDs. Later versions drop it when they render, and never run it.
	HookCRDInstall HookEvent = "crd-install"

	HookPhaseRunning   = release.HookPhaseRunning
	HookPhaseSucceeded = release.HookPhaseSucceeded
	HookPhaseFailed    = release.HookPhaseFailed

	HookSucceeded          = release.HookSucceeded
	HookFailed             = release.HookFailed
	HookBeforeHookCreation = release.HookBeforeHookCreation

	HookOutputOnSucceeded = release.HookOutputOnSucceeded
	HookOutputOnFailed    = release.HookOutputOnFailed
)

// Now returns the present as a revision's times have it.
func Now() Time { return helmtime.Now() }

// SetStatus gives the revision a status, and the description that "helm history" shows.
func (r *Release) SetStatus(status Status, description string) {
	r.Info.Status, r.Info.Description = status, description
}

// Values returns a copy of the values that the user gave.
func (r *Release) Values() map[string]any { return values.Copy(r.Config) }

// RollbackAs returns a new revision with the same content.
func (r *Release) RollbackAs(number int) *Release {
	again := *r
	again.Version, again.Info, again.stored = number, &Info{Notes: r.Info.Notes}, nil
	if again.ApplyMethod != "" {
		again.ApplyMethod = ClientSide
	}
	return &again
}

// RolledBackTo returns the number of the revision that a rollback has copied this one from, or 0.
func (r *Release) RolledBackTo() (number int) {
	_, _ = fmt.Sscanf(r.Info.Description, "Rollback to %d", &number)
	if number > 0 || r.stored == nil {
		return number
	}
	// Helm 4 lets the user describe a rollback, and has a field that Info lacks.
	var ofHelm4 struct {
		Info struct {
			RollbackRevision int `json:"rollback_revision"`
		} `json:"info"`
	}
	// It has been decoded before.
	whole, _ := unpack(r.stored.encoded)
	_ = json.Unmarshal(whole, &ofHelm4)
	return ofHelm4.Info.RollbackRevision
}
