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
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// ownership is what the whole run knows for a step's decision to delete an object. It implements steps.FileRun.
type ownership struct {
	w     *Workflow
	owned *record
	// steps are the steps that want their objects. In a destroy, those are only protected ones.
	steps      []*step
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

func (w *Workflow) trackOwnership(owned *record, wanting []*step) {
	w.ownership = &ownership{
		w: w, owned: owned, steps: wanting,
		done: sets.New[string](), leaving: sets.New[string](), removed: sets.New[string](), postponed: sets.New[string](),
		kept: sets.New[report.Change](), gone: sets.New[report.Change](),
	}
	w.factory.Run = w.ownership
}

// Wanted implements steps.FileRun. Nothing is rendered for it until some step has an object to delete or to take over.
func (o *ownership) Wanted(ctx context.Context, owner string) []steps.Wanted {
	o.mutex.Lock()
	ended, done := o.ended, o.done.Clone()
	o.mutex.Unlock()
	asked := slices.DeleteFunc(slices.Clone(o.steps), func(s *step) bool {
		return !s.kind.SharesObjects || (owner != "" && !o.mayStandFor(s, owner))
	})
	wanted, _ := parallel.Map(asked, func(s *step) (steps.Wanted, error) {
		ask := func(ended bool) steps.Wanted {
			found, err := o.wanted.Get(ctx, wantedKey{s.Name, ended}, func() (steps.Wanted, error) {
				found, err := o.w.wantedBy(ctx, s, ended)
				if err != nil && o.w.runner.DryRun() && s.leftOut == "" && len(s.prepared.Unknown) > 0 {
					return o.w.guessWanted(ctx, s, found, err), nil
				}
				return found, err
			})
			if err != nil {
				found.Step = s.Name
				found.Unknown, _, _ = strings.Cut(o.w.runner.Masked(err).Error(), "\n")
			}
			return found
		}
		found := ask(false)
		if found.Unknown != "" && ended {
			found = ask(true)
		}
		// A preview must not depend on which of two steps it happens to see first.
		found.Done = done.Has(found.Owner) || (o.w.runner.DryRun() && s.leftOut == "" && !s.prepared.Spec.InstallOnly)
		return found, nil
	})
	// A destroy needs no charts and no secrets. The record knows what such a step has.
	return slices.DeleteFunc(wanted, func(found steps.Wanted) bool {
		return o.destroying && found.Unknown != "" && o.owned.hasStep(found.Step, found.Owner)
	})
}

func (o *ownership) mayStandFor(s *step, owner string) bool {
	if s.owner != "" {
		return s.owner == owner
	}
	return slices.ContainsFunc(o.owned.entries(), func(e entry) bool { return e.Owner == owner && e.Step.Name == s.Name })
}

// wantedBy returns a step's objects, whether it runs or not.
func (w *Workflow) wantedBy(ctx context.Context, s *step, ended bool) (steps.Wanted, error) {
	wanted, resolved := steps.Wanted{Step: s.Name, Owner: s.owner}, s.prepared
	if s.leftOut != "" || len(resolved.Unknown) > 0 {
		var err error
		if resolved, err = w.resolveWhole(ctx, s, w.lenient()); err != nil {
			return wanted, err
		}
	}
	if isIdentified(resolved) {
		wanted.Owner = resolved.Owner
	}
	// Any value may decide whether a chart renders an object. But a disabled step may never get its variables.
	unknown := slices.DeleteFunc(slices.Clone(resolved.Unknown), func(ref reference.Reference) bool {
		return !strings.HasPrefix(ref.Field, s.kind.Name+".")
	})
	awaitsOutput := slices.ContainsFunc(unknown, func(ref reference.Reference) bool { return ref.Step != "" })
	if len(unknown) > 0 && (!canLoad(resolved) || (s.kind.Templated && (s.leftOut != reasonDisabled || awaitsOutput))) {
		return wanted, fmt.Errorf("%s is not known yet", unknown[0])
	}
	found, err := w.runner.Silent().Wanted(ctx, resolved)
	if err != nil {
		return wanted, err
	}
	if len(unknown) > 0 && slices.ContainsFunc(found.Objects, reference.HasPlaceholder) {
		return wanted, fmt.Errorf("%s is not known yet", unknown[0])
	}
	wanted.Objects = sets.New(found.Objects...)
	// A preview has no second pass to wait for.
	if found.MayGrow && !ended && !w.runner.DryRun() && s.leftOut == "" && len(w.needs[s.Name]) > 0 {
		wanted.Unknown = "what its chart renders depends on the steps before it"
	}
	return wanted, nil
}

// guessWanted completes what wantedBy has returned, for a step that waits for outputs, by rendering it with
// placeholders. If that fails too, the step is taken to want no object of another's.
func (w *Workflow) guessWanted(ctx context.Context, s *step, wanted steps.Wanted, cause error) steps.Wanted {
	wanted.Unknown, wanted.IsGuess = w.runner.Masked(cause).Error(), true
	if resolved, err := w.resolveWhole(ctx, s, w.lenient()); err == nil {
		found, _ := w.runner.Silent().Wanted(ctx, resolved)
		wanted.Objects = sets.New(found.Objects...)
	}
	return wanted
}

// StepsOf implements steps.FileRun.
func (o *ownership) StepsOf(ctx context.Context, kind string) (found []spec.Step) {
	for _, s := range o.steps {
		if s.kind.Name != kind || s.isDisabled {
			continue
		}
		if s.leftOut == "" && len(s.prepared.Unknown) == 0 {
			found = append(found, s.prepared.Spec)
		} else if resolved, err := o.w.resolveWhole(ctx, s, o.w.lenient()); err == nil { // else its own run says why
			found = append(found, resolved.Spec)
		}
	}
	return found
}

// Standing implements steps.FileRun.
func (o *ownership) Standing(owner string) (standing steps.Standing) {
	if e, recorded := o.owned.find(owner); recorded {
		standing.Recorded, standing.Protected = true, e.Step.Protect
		kind := steps.KindOf(e.Step)
		// A step that names another release than it did, as after a wrong variable, must not strip the old one unasked.
		replaced := !o.w.Prune &&
			slices.ContainsFunc(o.steps, func(s *step) bool { return s.Name == e.Step.Name && s.kind.Name == kind.Name })
		standing.Holds = kind.SharesObjects && !kind.NamedAfterStep && (replaced || e.Step.Protect) &&
			!slices.ContainsFunc(o.steps, func(s *step) bool { return s.standsFor(e) })
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	standing.Leaving = o.leaving.Has(owner)
	return standing
}

// Installed implements steps.FileRun.
func (o *ownership) Installed(ctx context.Context) (map[string]steps.Installed, error) {
	others, err := o.w.otherRecords(ctx)
	installed := map[string]steps.Installed{}
	add := func(e entry, of string) {
		found := steps.Installed{Name: "the step " + e.Step.Name + of}
		if e.Step.Protect {
			found.Name = "the protected step " + e.Step.Name + of
		}
		if !steps.KindOf(e.Step).NamedAfterStep {
			found.Namespace = o.w.build(e, false).Namespace
		}
		installed[e.Owner] = found
	}
	for _, other := range others {
		for _, e := range other.Steps {
			add(e, " of the file "+other.file)
		}
	}
	for _, s := range o.steps {
		if s.leftOut == "" && s.owner != "" && !s.kind.NamedAfterStep {
			installed[s.owner] = steps.Installed{Name: "the step " + s.Name, Namespace: s.prepared.Namespace}
		}
	}
	own := o.owned.entries()
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for _, e := range own {
		if !o.removed.Has(e.Owner) {
			add(e, "")
		}
	}
	return installed, err
}

// Outcome implements steps.FileRun.
func (o *ownership) Outcome(ref object.Ref) (kept, gone bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.kept.Has(ref.Change("")), o.gone.Has(ref.Change(""))
}

// note takes in what a step has done, or would.
func (o *ownership) note(owner string, result report.Step) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.leaving.Has(owner) && isGone(&result) {
		o.removed.Insert(owner)
	}
	for _, kept := range result.Kept {
		o.kept.Insert(report.Change{Object: kept.Object, Namespace: kept.Namespace})
	}
	for _, change := range result.Changes {
		if change.Change == report.Deleted && o.w.runner.DryRun() {
			o.gone.Insert(report.Change{Object: change.Object, Namespace: change.Namespace})
		}
	}
}

// assumeDeleted takes what some previews delete for gone, until restore is called.
func (o *ownership) assumeDeleted(previews []report.Step) (restore func()) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	before := o.gone
	o.gone = before.Clone()
	for _, preview := range previews {
		for _, change := range preview.Changes {
			if change.Change == report.Deleted {
				o.gone.Insert(report.Change{Object: change.Object, Namespace: change.Namespace})
			}
		}
	}
	return func() {
		o.mutex.Lock()
		defer o.mutex.Unlock()
		o.gone = before
	}
}

// noteDone notes a step that has taken over all that it wants, or would have.
func (o *ownership) noteDone(owner string) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.done.Insert(owner)
}

// setLeaving says which entries the run is about to remove. The protected ones among them stay.
func (o *ownership) setLeaving(entries []entry) {
	stays := reasonsToKeep(entries)
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.leaving = sets.New[string]()
	for _, e := range entries {
		if stays[e.Owner] == "" {
			o.leaving.Insert(e.Owner)
		}
	}
}

// Postpone implements steps.FileRun.
func (o *ownership) Postpone(owner string) bool {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.postponed.Insert(owner)
	return !o.ended && !o.w.runner.DryRun()
}

// end notes that all steps have ended, and returns the Owners that have postponed something.
func (o *ownership) end() sets.Set[string] {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.ended = true
	return o.postponed.Clone()
}

// AllowEmptying implements steps.FileRun.
func (o *ownership) AllowEmptying(ctx context.Context, owner string, objects []object.Ref) (bool, error) {
	w := o.w
	if !w.Prune {
		return false, nil
	}
	o.asking.Lock()
	defer o.asking.Unlock()
	if w.Confirm == nil || w.runner.DryRun() || w.confirmed[owner] {
		return true, nil
	}
	lines := []string{"all that " + owner + " has installed"}
	for _, ref := range objects {
		lines = append(lines, "  "+ref.String())
	}
	err := w.ask(ctx, Question{Lines: lines, Objects: len(objects)})
	w.confirmed[owner] = err == nil
	return err == nil, err
}
