package release

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	helm "helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
)

// refuseOversize fails if Helm's record would not fit in its Secret, and names what takes the room.
func refuseOversize(record *helm.Release) error {
	// The description and the hooks' times are filled in later.
	const limit = corev1.MaxSecretSize - 2<<10
	data, err := json.Marshal(record)
	if err != nil || base64.StdEncoding.EncodedLen(len(data)) < limit {
		return err
	}
	// Helm compresses as hard as it can, which takes far longer than this.
	if base64.StdEncoding.EncodedLen(compressedSizeAt(gzip.BestSpeed, data)) < limit*9/10 {
		return nil
	}
	size := base64.StdEncoding.EncodedLen(compressedSize(data))
	if size < limit {
		return nil
	}
	type part struct {
		name string
		size int
	}
	config, _ := json.Marshal(record.Config)
	parts := []part{
		{"the rendered manifest", compressedSize([]byte(record.Manifest))},
		{"the values", compressedSize(config)},
	}
	for _, file := range slices.Concat(record.Chart.Files, record.Chart.Templates) {
		parts = append(parts, part{file.Name, compressedSize(file.Data)})
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(b.size, a.size) })
	var largest strings.Builder
	for _, found := range parts[:min(len(parts), 3)] {
		fmt.Fprintf(&largest, "- %s, %d KiB compressed\n", found.name, found.size>>10)
	}
	return fmt.Errorf(
		"the release's record would take %d KiB, and its Secret holds 1024. The largest parts are:\n"+
			"%sList the files that the chart does not need in .helmignore",
		size>>10,
		&largest,
	)
}

func compressedSize(data []byte) int { return compressedSizeAt(gzip.BestCompression, data) }

func compressedSizeAt(level int, data []byte) int {
	var packed bytes.Buffer
	// Neither the level nor writing to memory can fail.
	writer, _ := gzip.NewWriterLevel(&packed, level)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return packed.Len()
}
