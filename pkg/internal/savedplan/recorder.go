package savedplan

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Target is the cluster and the record that a run is for.
type Target struct {
	Context, Server string
	// UID is that of kube-system, or "" if the user may not read it.
	UID                   string
	Name, RecordNamespace string
}

// Recorder makes a Plan from what a preview finds. It is safe for concurrent use.
type Recorder struct {
	key     key
	secrets *redact.Redactor

	mutex sync.Mutex
	plan  Plan
	steps map[stepID]*Step
}

type stepID struct {
	name    string
	removes Fingerprint
}

func (s *Step) id() stepID { return stepID{s.Name, s.Removes} }

// NewRecorder returns a Recorder for a new plan.
func NewRecorder(target Target, secrets *redact.Redactor) *Recorder {
	return newRecorder(rand.Text(), target, secrets)
}

func newRecorder(salt string, target Target, secrets *redact.Redactor) *Recorder {
	r := &Recorder{key: key(salt + target.UID), secrets: secrets, steps: map[stepID]*Step{}}
	r.plan = Plan{
		APIVersion: report.APIVersion, Kind: kind, Format: format, Salt: salt,
		Cluster: Cluster{Context: target.Context, Server: target.Server},
		Record:  r.key.of([]string{target.Name, target.RecordNamespace}),
	}
	if target.UID != "" {
		r.plan.Cluster.UID = r.key.of(target.UID)
	}
	return r
}

// Again returns a Recorder whose plan can be compared with this one. It refuses another cluster, and another file.
func (p *Plan) Again(target Target, secrets *redact.Redactor) (*Recorder, error) {
	was := p.Cluster
	if was.UID == "" {
		target.UID = ""
	}
	r := newRecorder(p.Salt, target, secrets)
	switch now := r.plan.Cluster; {
	case was.UID != "" && now.UID == "":
		return nil, errors.New("the saved plan knows its cluster by the namespace kube-system, which you may not read")
	case was.UID != now.UID && was.Server == now.Server:
		return nil, fmt.Errorf("the saved plan is for another cluster that had the same address, %s", was.Server)
	case was.UID != now.UID, was.UID == "" && was.Server != now.Server:
		return nil, fmt.Errorf("the saved plan is for the cluster of the context %q (%s), and this is %q (%s)", was.Context,
			was.Server, now.Context, now.Server)
	case p.Record != r.plan.Record:
		return nil, errors.New("the saved plan is for a file with another name or recordNamespace")
	}
	return r, nil
}

// Review is the engine.Reviewer of the preview.
func (r *Recorder) Review(step *engine.Step, plan *engine.Plan, removes bool) error {
	found := r.describe(step, plan, removes)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.steps[found.id()] = found
	return nil
}

// Ended notes how a step of the file has ended in the preview, even one that got no plan.
// pending is what its values that are not known yet will be made of.
func (r *Recorder) Ended(step *engine.Step, action report.Action, pending map[string][]string) {
	id := stepID{name: step.Spec.Name}
	if r.steps[id] == nil {
		r.steps[id] = r.describe(step, &engine.Plan{}, false)
	}
	if r.steps[id].Action = action; pending != nil {
		r.steps[id].Inputs["values that are known later"] = r.key.of(pending)
	}
}

// Plan returns the plan, once the preview has ended and all secrets are known.
func (r *Recorder) Plan() *Plan {
	plan := r.plan
	plan.Steps = slices.SortedFunc(maps.Values(r.steps), func(a, b *Step) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Removes, b.Removes))
	})
	for _, step := range plan.Steps {
		if r.secrets.Name(step.Resolved) != step.Resolved {
			step.Resolved = "" // The chart's fingerprint still refuses another version.
		}
		for i, change := range step.Changes {
			step.Changes[i].Object = r.secrets.Name(change.Object)
		}
	}
	return &plan
}

func (r *Recorder) describe(step *engine.Step, plan *engine.Plan, removes bool) *Step {
	found := &Step{
		Name: step.Spec.Name, Action: plan.Action, KnownAfter: len(step.Unknown) > 0 || plan.IsEstimate,
		Inputs: map[string]Fingerprint{}, Basis: r.key.ofEach(plan.Basis),
	}
	if reader, reads := step.Component.(engine.Reader); removes {
		found.Removes = r.key.of(step.Owner)
	} else if reads {
		inputs := reader.Inputs()
		found.Resolved, found.Inputs = inputs.Resolved, r.key.ofEach(inputs.Parts)
	}
	found.Inputs["settings"] = r.key.of(settingsIn(reflect.ValueOf(step.Spec)))
	if len(step.Mirrors) > 0 && !removes {
		found.Inputs["imageMirrors"] = r.key.of(step.Mirrors)
	}
	for _, write := range plan.Writes() {
		// An object that is on its way out is only waited for.
		if write.Change.Change != report.Deleted || write.Live == nil || write.Live.GetDeletionTimestamp() == nil {
			found.Changes = append(found.Changes, r.describeWrite(write, plan))
		}
	}
	return found
}

func (r *Recorder) describeWrite(write engine.Write, plan *engine.Plan) Change {
	change := Change{Object: write.Object, Change: write.Change.Change, Hook: write.Hook}
	name, objects := write.Object, write.Objects
	if objects.After != nil && plan.RandomNames.Has(object.RefOf(objects.After)) {
		name, _, _ = strings.Cut(name, "/")
	}
	change.ID = r.key.of([]any{name, write.Namespace, write.Hook, change.Change == report.Deleted || objects.Recreates})
	switch {
	case write.Live != nil && write.Hook != "" && object.RunsOnce(write.Live):
		// A finished Job may be cleaned up at any time.
	case write.Live != nil:
		change.Found = r.key.of(foundState(apply.Change{Before: write.Live, After: objects.After}))
	case write.Diff != "":
		change.Found = r.key.of(write.Diff)
	}
	change.effect = r.key.of(effectOf(write))
	if write.Namespace != "" {
		change.Object += " in " + write.Namespace
	}
	return change
}
