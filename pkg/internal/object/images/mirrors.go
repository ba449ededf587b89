package images

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Mirrors maps the start of an image's full name to what takes its place. Both pass CheckPrefix. It may be nil.
type Mirrors map[string]string

// Mirror is one entry of Mirrors.
type Mirror struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Rewrite returns the name that an image, which starts with From, has in the mirror.
func (m Mirror) Rewrite(ref Reference) string {
	return m.To + strings.TrimPrefix(ref.Name(), m.From) + ref.version()
}

// For returns the mirror with the longest prefix of an image. There is none if the image is in a mirror already.
func (m Mirrors) For(ref Reference) (found Mirror, ok bool) {
	for from, to := range m {
		if HasPrefix(ref.Name(), from) && len(from) > len(found.From) {
			found = Mirror{from, to}
		}
	}
	for _, to := range m {
		if HasPrefix(ref.Name(), to) && len(to) > len(found.From) {
			return Mirror{}, false
		}
	}
	return found, found.From != found.To
}

// Image returns the name of an image in its mirror, or else the text as it is.
func (m Mirrors) Image(text string) string {
	if ref, err := Parse(text); err == nil {
		if mirror, ok := m.For(ref); ok {
			return mirror.Rewrite(ref)
		}
	}
	return text
}

// Apply returns the objects with their images in the mirrors. It changes none of those that it is given, and returns
// the very ones that need no change.
func (m Mirrors) Apply(objects []*object.Object) []*object.Object {
	if len(m) == 0 || len(objects) == 0 {
		return objects
	}
	rewritten := make([]*object.Object, len(objects))
	for i, obj := range objects {
		rewritten[i] = visit(obj, func(found Found) string { return m.Image(found.Text) })
		if reflect.DeepEqual(rewritten[i], obj) {
			rewritten[i] = obj
		}
	}
	return rewritten
}

// Digest identifies the mirrors. It is empty if there are none.
func (m Mirrors) Digest() string {
	if len(m) == 0 {
		return ""
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", map[string]string(m)))) // fmt sorts the keys.
}
