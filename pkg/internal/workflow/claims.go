package workflow

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// claims is what the whole run knows for a step's decision to delete an object. It implements steps.File.
type claims struct {
	w     *Workflow
	owned *record
	// tasks are the steps that want their objects. In a destroy, those are only protected ones.
	tasks      []*task
	destroying bool
	wanted     parallel.Memo[wantedKey, steps.Wanted]
	// asking keeps two steps from asking the user at once.
	asking sync.Mutex

	mutex sync.Mutex
	// done holds the Owners whose steps have succeeded.
	done sets.Set[string]
	// leaving holds the Owners that this run removes, and removed those that it has.
	leaving, removed sets.Set[string]
	// postponed holds the Owners that are to run again once all steps have ended.
	postponed sets.Set[string]
	// ended says that all steps have, so that what is not known now will not be in this run.
	ended      bool
	kept, gone sets.Set[report.Change]
}

type wantedKey struct {
	step  string
	ended bool
}

func (w *Workflow) useClaims(owned *record, tasks []*task) {
	w.claims = &claims{
		w: w, owned: owned, tasks: tasks,
		done: sets.New[string](), leaving: sets.New[string](), removed: sets.New[string](), postponed: sets.New[string](),
		kept: sets.New[report.Change](), gone: sets.New[report.Change](),
	}
	w.factory.Others = w.claims
}

// Wanted implements steps.File. Nothing is rendered for it until some step has an object to delete or to take over.
func (c *claims) Wanted(ctx context.Context, owner string) []steps.Wanted {
	c.mutex.Lock()
	ended, done := c.ended, c.done.Clone()
	c.mutex.Unlock()
	tasks := slices.DeleteFunc(slices.Clone(c.tasks), func(t *task) bool {
		return (t.Release == nil && t.Manifests == nil) || (owner != "" && !c.mayStandFor(t, owner))
	})
	wanted, _ := parallel.Map(tasks, func(t *task) (steps.Wanted, error) {
		ask := func(ended bool) steps.Wanted {
			found, err := c.wanted.Get(ctx, wantedKey{t.Name, ended}, func() (steps.Wanted, error) { return c.w.wantedBy(ctx, t, ended) })
			if err != nil {
				found.Step = t.Name
				found.Unknown, _, _ = strings.Cut(c.w.runner.Masked(err).Error(), "\n")
			}
			return found
		}
		found := ask(false)
		if found.Unknown != "" && ended {
			found = ask(true)
		}
		found.Done = done.Has(found.Owner)
		return found, nil
	})
	// A destroy needs no charts and no secrets. The record knows what such a step has.
	return slices.DeleteFunc(wanted, func(found steps.Wanted) bool {
		return c.destroying && found.Unknown != "" && c.owned.hasStep(found.Step, found.Owner)
	})
}

func (c *claims) mayStandFor(t *task, owner string) bool {
	if t.owner != "" {
		return t.owner == owner
	}
	return slices.ContainsFunc(c.owned.entries(), func(e entry) bool { return e.Owner == owner && e.Step.Name == t.Name })
}

// wantedBy returns a step's objects, whether it runs or not.
func (w *Workflow) wantedBy(ctx context.Context, t *task, ended bool) (steps.Wanted, error) {
	wanted, step := steps.Wanted{Step: t.Name, Owner: t.owner}, t.early
	if t.leftOut != "" || len(step.unknown) > 0 {
		var err error
		if step, err = w.resolveAsFarAsKnown(ctx, t.Step); err != nil {
			return wanted, err
		}
	}
	if step.isIdentified() {
		wanted.Owner = step.Owner
	}
	// Any value may decide whether a chart renders an object. But a disabled step may never get its variables.
	unknown := slices.DeleteFunc(slices.Clone(step.unknown), func(ref reference.Reference) bool {
		return !strings.HasPrefix(ref.Field, t.Type()+".")
	})
	awaitsOutput := slices.ContainsFunc(unknown, func(ref reference.Reference) bool { return ref.Step != "" })
	if len(unknown) > 0 && (!step.canLoad() || (t.Release != nil && (t.leftOut != reasonDisabled || awaitsOutput))) {
		return wanted, fmt.Errorf("%s is not known yet", unknown[0])
	}
	found, err := w.runner.Silent().Wanted(ctx, step.Step)
	if err != nil {
		return wanted, err
	}
	if len(unknown) > 0 && slices.ContainsFunc(found.Objects, func(ref object.Ref) bool {
		return strings.Contains(ref.Namespace+ref.String(), reference.UnknownPrefix)
	}) {
		return wanted, fmt.Errorf("%s is not known yet", unknown[0])
	}
	wanted.Objects = sets.New(found.Objects...)
	// A preview has no second pass to wait for.
	if found.MayGrow && !ended && !w.runner.DryRun() && t.leftOut == "" && len(w.needs[t.Name]) > 0 {
		wanted.Unknown = "what its chart renders depends on the steps before it"
	}
	return wanted, nil
}

// Standing implements steps.File.
func (c *claims) Standing(owner string) (standing steps.Standing) {
	if e, recorded := c.owned.find(owner); recorded {
		standing.Recorded, standing.Protected = true, e.Step.Protect
		// A step that names another release than it did, as after a wrong variable, must not strip the old one unasked.
		replaced := !c.w.Prune && slices.ContainsFunc(c.tasks, func(t *task) bool { return t.Name == e.Step.Name && t.Release != nil })
		standing.Holds = e.Step.Release != nil && (replaced || e.Step.Protect) && !slices.ContainsFunc(c.tasks, func(t *task) bool { return t.standsFor(e) })
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	standing.Leaving = c.leaving.Has(owner)
	return standing
}

// Installed implements steps.File.
func (c *claims) Installed(ctx context.Context) (map[string]steps.Installed, error) {
	others, err := c.w.otherRecords(ctx)
	installed := map[string]steps.Installed{}
	add := func(e entry, of string) {
		found := steps.Installed{Name: "the step " + e.Step.Name + of}
		if e.Step.Protect {
			found.Name = "the protected step " + e.Step.Name + of
		}
		if e.Step.Manifests == nil {
			found.Namespace = c.w.build(e, false).Namespace
		}
		installed[e.Owner] = found
	}
	for _, other := range others {
		for _, e := range other.Steps {
			add(e, " of the file "+other.file)
		}
	}
	for _, t := range c.tasks {
		if t.leftOut == "" && t.owner != "" && t.Manifests == nil {
			installed[t.owner] = steps.Installed{Name: "the step " + t.Name, Namespace: t.early.Namespace}
		}
	}
	own := c.owned.entries()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, e := range own {
		if !c.removed.Has(e.Owner) {
			add(e, "")
		}
	}
	return installed, err
}

// Outcome implements steps.File.
func (c *claims) Outcome(ref object.Ref) (kept, gone bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.kept.Has(ref.Change("")), c.gone.Has(ref.Change(""))
}

// note takes in what a step has done, or would.
func (c *claims) note(owner string, result report.Step) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.leaving.Has(owner) && isGone(&result) {
		c.removed.Insert(owner)
	}
	for _, kept := range result.Kept {
		c.kept.Insert(report.Change{Object: kept.Object, Namespace: kept.Namespace})
	}
	for _, change := range result.Changes {
		if change.Change == report.Deleted && c.w.runner.DryRun() {
			c.gone.Insert(report.Change{Object: change.Object, Namespace: change.Namespace})
		}
	}
}

// noteDone notes a step that has taken over all that it wants, or would have.
func (c *claims) noteDone(owner string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.done.Insert(owner)
}

// setLeaving says which entries the run is about to remove. The protected ones among them stay.
func (c *claims) setLeaving(entries []entry) {
	stays := spared(entries)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.leaving = sets.New[string]()
	for _, e := range entries {
		if stays[e.Owner] == "" {
			c.leaving.Insert(e.Owner)
		}
	}
}

// Postpone implements steps.File.
func (c *claims) Postpone(owner string) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.postponed.Insert(owner)
	return !c.ended && !c.w.runner.DryRun()
}

// end notes that all steps have ended, and returns the Owners that have postponed something.
func (c *claims) end() sets.Set[string] {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.ended = true
	return c.postponed.Clone()
}

// AllowEmptying implements steps.File.
func (c *claims) AllowEmptying(ctx context.Context, owner string, objects []object.Ref) (bool, error) {
	w := c.w
	if !w.Prune {
		return false, nil
	}
	c.asking.Lock()
	defer c.asking.Unlock()
	if w.Confirm == nil || w.runner.DryRun() || w.confirmed[owner] {
		return true, nil
	}
	lines := []string{"all that " + owner + " has installed"}
	for _, ref := range objects {
		lines = append(lines, "  "+ref.String())
	}
	err := w.Confirm(ctx, lines)
	w.confirmed[owner] = err == nil
	return err == nil, err
}
