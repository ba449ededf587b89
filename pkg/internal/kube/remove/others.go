package remove

import (
	"context"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Others knows what other components have and want: the other steps of the run, and other files.
// A component is named by its owner, such as "release/shop/web".
type Others interface {
	// UsesOf returns the use that components other than owner have for each of the live objects.
	UsesOf(ctx context.Context, owner string, live []*object.Object) ([]Use, error)
	// Sources returns where each of the live objects, which owner wants and does not have, comes from.
	Sources(ctx context.Context, owner string, live []*object.Object) ([]Source, error)
	// Neighbours returns what a deletion by owner must know of the objects that it could take along.
	Neighbours(ctx context.Context, owner string) (Neighbours, error)
	// AllowEmptying reports whether owner's step may lose all of its objects. It fails if the user is asked and refuses.
	AllowEmptying(ctx context.Context, owner string, objects []object.Ref) (bool, error)
	// Postpone notes that owner cannot decide on some objects yet, and reports whether the run will come back to them.
	Postpone(owner string) (willRetry bool)
}

// Use is another component's interest in an object.
type Use struct {
	Kind UseKind
	// Reason says so to the user. It is empty where the object has merely moved within its file.
	Reason string
	// Moves says that another step of the file is known to want the object.
	Moves bool
}

// UseKind is how far another component has got with an object.
type UseKind int

// The kinds of use.
const (
	Unused UseKind = iota
	// Wanted objects are, or may be, in a step that has not taken them over yet.
	Wanted
	// InInventory objects are in the inventory of another step, or among the hooks or crds/ of one that has run.
	InInventory
	// InRelease objects have the marks of another Helm release.
	InRelease
)

// Source is the component that had an object before. Its zero value is none.
type Source struct {
	Origin Origin
	// Manager is set if the object moves within its file. It is the field manager of the step that it leaves.
	Manager string
	// Shared says that a step of another file has the object too.
	Shared bool
}

// Neighbours describes objects, of which only the metadata has been read.
type Neighbours struct {
	// MustStay returns why an object must not be lost even with --allow-data-loss, or "".
	MustStay func(*object.Object) string
	// IsGone reports whether an earlier step of a preview would have deleted an object.
	IsGone func(*object.Object) bool
}
