package helm

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// maxEncoded leaves room for the description and the hooks' times, which are filled in later.
const maxEncoded = corev1.MaxSecretSize - 2<<10

// CheckSize fails if the revision would not fit in its Secret, and names what takes the room.
func (r *Release) CheckSize() error {
	data, err := json.Marshal(r)
	if err != nil || base64.StdEncoding.EncodedLen(len(data)) < maxEncoded {
		return err
	}
	size := len(encode(data))
	if size < maxEncoded {
		return nil
	}
	type part struct {
		name string
		size int
	}
	config, _ := json.Marshal(r.Config)
	parts := []part{
		{"the rendered manifest", compressedSize([]byte(r.Manifest))},
		{"the values", compressedSize(config)},
	}
	for _, file := range slices.Concat(r.Chart.Files, r.Chart.Templates) {
		parts = append(parts, part{file.Name, compressedSize(file.Data)})
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(b.size, a.size) })
	var largest strings.Builder
	for _, found := range parts[:min(len(parts), 3)] {
		fmt.Fprintf(&largest, "- %s, %d KiB compressed\n", found.name, found.size>>10)
	}
	return fmt.Errorf(
		"the revision would take %d KiB, and its Secret holds 1024, of which 2 are needed later. The largest parts are:\n"+
			"%sList the files that the chart does not need in .helmignore",
		size>>10,
		&largest,
	)
}

func compressedSize(data []byte) int { return len(compressAsHelm(data)) }
