package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-openapi/jsonpointer"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// The ways in which the server can accept a write and not carry it out.
var (
	errDropped   = errors.New("the server accepts the write, but drops")
	errUnchanged = errors.New("the server accepts the write, but keeps the old value of")
	errHeadless  = fmt.Errorf("%w /spec/clusterIP; a headless Service must be deleted to get an address", errUnchanged)
)

// verify compares the server's reply with the input. sent is what the request had.
// Admission may rewrite a value, as it would on any cluster that it guards; that is worth a warning.
func (u *update) verify(ctx context.Context, sent, reply *object.Object) error {
	var dropped, rewritten []difference
	for _, found := range u.differencesIn(sent, reply) {
		if found.found == nil {
			dropped = append(dropped, found)
		} else {
			rewritten = append(rewritten, found)
		}
	}
	hint := "If that is meant, list the field in " + settings.Name(ctx, "ignoreDrift")
	if stuck := u.stillPrevious(rewritten); len(stuck) > 0 {
		return fmt.Errorf("%w %s; an admission webhook or policy may set it back\n%s", errUnchanged, pointersOf(stuck), hint)
	}
	if u.staysHeadless(reply) {
		return errHeadless
	}
	if added := slices.DeleteFunc(slices.Clone(dropped), u.wasAskedBefore); len(added) > 0 && !u.DropUnknownFields {
		return fmt.Errorf("%w %s; a feature gate may be off, or admission may remove it\n%s", errDropped, pointersOf(added),
			hint)
	}
	if len(dropped) > 0 {
		progress.Warn(ctx, "%s: the server drops %s", object.RefOf(reply), pointersOf(dropped))
	}
	if len(rewritten) > 0 {
		progress.Warn(ctx, "%s: the server or its admission control rewrites %s", object.RefOf(reply), pointersOf(rewritten))
	}
	return nil
}

// warnOfUnrepairedDrift names the edits that survive a repair. That is no error,
// since it looks the same when admission rewrites the input's value to the one that was there.
func (u *update) warnOfUnrepairedDrift(ctx context.Context, sent, reply *object.Object) {
	surviving := slices.DeleteFunc(u.differencesIn(sent, reply), func(found difference) bool {
		live, _, _ := u.locate(found.pointer)
		return !live.takenFrom(u.Manager) || !contains(live.value, found.found)
	})
	if len(surviving) > 0 {
		progress.Warn(ctx, "%s: someone else has set %s, and the server keeps their value", object.RefOf(reply),
			pointersOf(surviving))
	}
}

// differencesIn returns what a reply lacks of the input, apart from the fields that were left to others.
func (u *update) differencesIn(sent, reply *object.Object) []difference {
	if contains(u.input.Object, reply.Object) {
		return nil
	}
	exempt := slices.Clone(u.ignored)
	for _, kept := range differences(u.input.Object, sent.Object, "") {
		exempt = append(exempt, kept.pointer)
	}
	return slices.DeleteFunc(differences(u.input.Object, reply.Object, ""), func(found difference) bool {
		// The server defaults "", and in built-in kinds some zeros, as it does a field that is missing.
		asked := valueAt(u.input.Object, found.pointer)
		return isEmpty(asked) || asked == int64(0) || slices.ContainsFunc(exempt, func(pointer string) bool {
			return strings.HasPrefix(found.pointer+"/", pointer+"/")
		})
	})
}

// stillPrevious returns those of the differences at which the reply has what an earlier input said.
func (u *update) stillPrevious(rewritten []difference) []difference {
	if u.edit.IsPrevious != nil && len(rewritten) > 0 {
		reverted := u.edit.Desired.DeepCopy()
		for _, found := range rewritten {
			pointer, _ := jsonpointer.New(found.pointer)
			// Where the input spells the field in another way, the result is merely not the earlier input.
			_, _ = pointer.Set(reverted.Object, found.found)
		}
		if u.edit.IsPrevious(reverted) {
			return rewritten
		}
	}
	return slices.DeleteFunc(slices.Clone(rewritten), func(found difference) bool {
		return !slices.ContainsFunc(u.previous, func(previous *object.Object) bool {
			earlier := valueAt(previous.Object, found.pointer)
			return earlier != nil && len(differences(earlier, found.found, "")) == 0
		})
	})
}

// wasAskedBefore reports whether the server has dropped the same field from the oldest earlier input too.
func (u *update) wasAskedBefore(dropped difference) bool {
	return len(u.previous) > 0 && valueAt(u.previous[0].Object, dropped.pointer) != nil &&
		valueAt(u.live.Object, dropped.pointer) == nil
}

func pointersOf(all []difference) string {
	pointers := make([]string, len(all))
	for i, found := range all {
		pointers[i] = found.pointer
	}
	return listOf(pointers)
}
