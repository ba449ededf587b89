package object

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
)

// longestFileName leaves room for a number and an extension within the 143 bytes that eCryptfs allows.
const longestFileName = 128

// FileName returns KIND.GROUP_NAMESPACE_NAME, without an extension. It is the same on every platform, and differs
// for any two objects, also where case does not count. One that has only a generateName is named after that.
func FileName(obj *Object) string {
	parts := []string{FilePart(strings.ToLower(KindOf(obj)))}
	if namespace := obj.GetNamespace(); namespace != "" {
		parts = append(parts, FilePart(namespace))
	}
	name := strings.Join(append(parts, FilePart(cmp.Or(obj.GetName(), obj.GetGenerateName()))), "_")
	if len(name) <= longestFileName {
		return name
	}
	digest := fmt.Sprintf("~%.8x", sha256.Sum256([]byte(name)))
	return name[:longestFileName-len(digest)] + digest
}

// FilePart escapes, as in a URL, each byte that a DNS name cannot have at its place.
func FilePart(text string) string {
	var part strings.Builder
	for i, c := range []byte(text) {
		if (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (i > 0 && (c == '-' || c == '.')) {
			part.WriteByte(c)
		} else {
			fmt.Fprintf(&part, "%%%02x", c)
		}
	}
	return part.String()
}
