package steps

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/manifests"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/release"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/staged"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// FileRun is what the run of a bootstrap file knows about its components, which are named by their owners.
type FileRun interface {
	// Wanted returns what the file's steps want: all of them, or only the one that stands for owner.
	Wanted(ctx context.Context, owner string) []Wanted
	// StepsOf returns the file's enabled steps of a kind as far as they are known, whether this run selects them or not.
	StepsOf(ctx context.Context, kind string) []spec.Step
	Standing(owner string) Standing
	// Installed returns the components of every file's record that this run has not removed, and those that this file is
	// to have.
	Installed(ctx context.Context) (map[string]Installed, error)
	// Outcome reports whether an earlier step of the run has kept an object, or would have deleted it in a preview.
	Outcome(object.Ref) (kept, gone bool)

	AllowEmptying(ctx context.Context, owner string, objects []object.Ref) (bool, error)
	Postpone(owner string) (willRetry bool)
}

// Wanted is what one step wants.
type Wanted struct {
	// Owner is "" while it is not known which component the step is.
	Step, Owner string
	Objects     sets.Set[object.Ref]
	// Unknown, if set, is why the objects are not known.
	Unknown string
	// IsGuess says that an apply will know them once outputs have come, and that a preview goes by Objects until then.
	// So it lists the deletions which the apply may make.
	IsGuess bool
	// Done says that the step has run and succeeded, so that it has its objects. In a preview, that it will run.
	Done bool
}

// Standing is what a file's record and its run say of a component.
type Standing struct {
	Recorded, Protected bool
	// Leaving says that this run removes it.
	Leaving bool
	// Holds says that no step may take its objects, although none stands for it any more.
	Holds bool
}

// Installed is a component in a file's record.
type Installed struct {
	// Name is such as "the protected step db".
	Name string
	// Namespace is the one that the component lives in. A manifests step has none.
	Namespace string
}

// others implements remove.Others for one step, from the cluster's inventories and, in a file, from its other steps.
type others struct {
	// file is nil for a command on one component.
	file   FileRun
	runner *engine.Runner
	// home is the namespace of the file's inventories, or else the component's own.
	home string
}

// inventories returns those of every manifests step but owner's, by their owners, as far as the user may see them.
func (o others) inventories(ctx context.Context, owner string) (map[string]*staged.Inventory, error) {
	found, err := manifests.Inventories(ctx, o.runner.Cluster, metav1.NamespaceAll)
	if apierrors.IsForbidden(err) {
		found, err = manifests.Inventories(ctx, o.runner.Cluster, o.home)
	}
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("reading the other steps' inventories: %w", err)
	}
	delete(found, owner)
	return found, nil
}

func (o others) standing(owner string) Standing {
	if o.file == nil {
		return Standing{}
	}
	return o.file.Standing(owner)
}

func (o others) wanted(ctx context.Context, owner string) []Wanted {
	if o.file == nil {
		return nil
	}
	return o.file.Wanted(ctx, owner)
}

// releaseOf returns the owner of the release whose marks an object has, or "".
func releaseOf(obj *object.Object) string {
	if name := obj.GetAnnotations()[object.ReleaseNameAnnotation]; name != "" {
		return path.Join("release", obj.GetAnnotations()[object.ReleaseNamespaceAnnotation], name)
	}
	return ""
}

// UsesOf implements remove.Others.
func (o others) UsesOf(ctx context.Context, owner string, live []*object.Object) ([]remove.Use, error) {
	// Before the inventories, so that an object that is taken over meanwhile is seen in one or the other.
	steps := slices.DeleteFunc(o.wanted(ctx, ""), func(step Wanted) bool { return step.Owner == owner })
	inventories, err := o.inventories(ctx, owner)
	if err != nil {
		return nil, err
	}
	holders := holdersOf(inventories)
	found := make([]remove.Use, len(live))
	for i, obj := range live {
		found[i] = o.useOf(obj, owner, steps, holders[object.RefOf(obj)])
	}
	return found, nil
}

func holdersOf(inventories map[string]*staged.Inventory) map[object.Ref][]string {
	holders := map[object.Ref][]string{}
	for _, owner := range slices.Sorted(maps.Keys(inventories)) {
		for _, ref := range inventories[owner].Refs() {
			holders[ref] = append(holders[ref], owner)
		}
	}
	return holders
}

func (o others) useOf(obj *object.Object, owner string, steps []Wanted, holders []string) remove.Use {
	ref := object.RefOf(obj)
	wanting := slices.IndexFunc(steps, func(step Wanted) bool { return step.Objects.Has(ref) })
	moves := wanting >= 0
	for _, holder := range holders {
		// Two steps that both let go of an object must not each leave it to the other.
		standing := o.standing(holder)
		dropsIt := slices.ContainsFunc(steps, func(step Wanted) bool {
			return step.Owner == holder && step.Unknown == "" && !step.Objects.Has(ref)
		})
		switch {
		case standing.Leaving, dropsIt && !standing.Protected:
		case standing.Recorded:
			return remove.Use{Kind: remove.InInventory, Moves: moves}
		default:
			return remove.Use{Kind: remove.InInventory, Moves: moves, Reason: manifests.Describe(holder) + " has it too"}
		}
	}
	if release := releaseOf(obj); release != "" && release != owner && strings.HasPrefix(owner, "manifests/") {
		if o.standing(release).Recorded {
			return remove.Use{Kind: remove.InRelease, Moves: moves}
		}
		return remove.Use{Kind: remove.InRelease, Moves: moves, Reason: "it belongs to the release " + path.Base(release)}
	}
	switch unknown := slices.IndexFunc(steps, func(step Wanted) bool { return step.Unknown != "" && !step.IsGuess }); {
	case moves && steps[wanting].Done:
		return remove.Use{Kind: remove.InInventory, Moves: true}
	case moves:
		return remove.Use{
			Kind:   remove.Wanted,
			Moves:  true,
			Reason: "it is in the step " + steps[wanting].Step + ", which has not taken it over yet",
		}
	case unknown >= 0:
		reason := fmt.Sprintf("it may have moved to the step %s, and is deleted as soon as it is known that it has not: %s",
			steps[unknown].Step, steps[unknown].Unknown)
		return remove.Use{Kind: remove.Wanted, Reason: reason}
	default:
		return remove.Use{}
	}
}

// Sources implements remove.Others.
func (o others) Sources(ctx context.Context, owner string, live []*object.Object) ([]remove.Source, error) {
	inventories, err := o.inventories(ctx, owner)
	if err != nil {
		return nil, err
	}
	holders, origins := holdersOf(inventories), map[string]func(*object.Object) remove.Origin{}
	sources := make([]remove.Source, len(live))
	for i, obj := range live {
		ref := object.RefOf(obj)
		// What Flux wants is not in the file, so nothing moves out of a release that it has.
		if from := releaseOf(obj); from != "" && from != owner && !release.IsFluxs(obj) && o.givesUp(ctx, from, ref) {
			if origins[from] == nil {
				if origins[from], err = release.Origins(ctx, o.runner, path.Base(path.Dir(from)), path.Base(from)); err != nil {
					return nil, err
				}
			}
			sources[i] = remove.Source{Origin: origins[from](obj), Manager: release.FieldManager}
			continue
		}
		for _, holder := range holders[ref] {
			// Only the inventory that it leaves knows which of its old values are secret.
			inventories[holder].Conceal(o.runner.Secrets, obj)
			source := remove.Source{Origin: manifests.OriginOf(holder, inventories[holder], obj)}
			if o.givesUp(ctx, holder, ref) {
				source.Manager = inventories[holder].ManagerOf(ref)
			}
			if sources[i].Manager == "" {
				sources[i] = source
			}
		}
		sources[i].Shared = slices.ContainsFunc(holders[ref], func(holder string) bool {
			return !o.standing(holder).Recorded
		})
	}
	return sources, nil
}

// givesUp reports whether a component is this file's, and is known not to want an object any more.
func (o others) givesUp(ctx context.Context, owner string, ref object.Ref) bool {
	standing := o.standing(owner)
	return standing.Recorded && !standing.Holds &&
		!slices.ContainsFunc(o.wanted(ctx, owner), func(step Wanted) bool {
			return step.Unknown != "" || step.Objects.Has(ref)
		})
}

// Neighbours implements remove.Others.
func (o others) Neighbours(ctx context.Context, owner string) (remove.Neighbours, error) {
	inventories, err := o.inventories(ctx, owner)
	if err != nil {
		return remove.Neighbours{}, err
	}
	installed, outcome := map[string]Installed{}, func(object.Ref) (kept, gone bool) { return false, false }
	if o.file != nil {
		if installed, err = o.file.Installed(ctx); err != nil {
			return remove.Neighbours{}, err
		}
		outcome = o.file.Outcome
	}
	delete(installed, owner)
	holders, residents := holdersOf(inventories), map[string]string{}
	for _, other := range slices.Sorted(maps.Keys(installed)) {
		residents[installed[other].Namespace] = installed[other].Name
	}
	mustStay := func(obj *object.Object) string {
		ref := object.RefOf(obj)
		if object.KindOf(obj) == object.Namespace {
			if resident := residents[ref.Name]; resident != "" {
				return resident + remove.InstalledIn
			}
			return ""
		}
		for _, holder := range append(slices.Clip(holders[ref]), releaseOf(obj)) {
			if other, found := installed[holder]; found {
				return "that belongs to " + other.Name
			} else if inventories[holder] != nil && !o.standing(holder).Leaving {
				return "that belongs to " + manifests.Describe(holder)
			}
		}
		if kept, _ := outcome(ref); kept {
			return "that is kept"
		}
		return ""
	}
	isGone := func(obj *object.Object) bool {
		_, gone := outcome(object.RefOf(obj))
		// A preview leaves the revisions of a release that it has removed.
		release := path.Join("release", obj.GetNamespace(), obj.GetLabels()["name"])
		_, stays := installed[release]
		return gone || (obj.GetLabels()["owner"] == "helm" && release != owner && !stays && o.standing(release).Leaving)
	}
	return remove.Neighbours{MustStay: mustStay, IsGone: isGone}, nil
}

// AllowEmptying implements remove.Others. A command on one component names its chart or its version itself.
func (o others) AllowEmptying(ctx context.Context, owner string, objects []object.Ref) (bool, error) {
	if o.file == nil {
		return true, nil
	}
	return o.file.AllowEmptying(ctx, owner, objects)
}

// Postpone implements remove.Others.
func (o others) Postpone(owner string) bool { return o.file != nil && o.file.Postpone(owner) }
