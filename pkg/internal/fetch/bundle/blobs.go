package bundle

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

func isManifest(d v1.Descriptor) bool { return d.MediaType.IsImage() || d.MediaType.IsIndex() }

// walk visits all that a manifest or an index refers to, and then the manifest itself. That is the order in which a
// registry accepts them. It leaves out the layers that nodes get from elsewhere, as with some of Windows'.
func walk(root v1.Descriptor, read func(v1.Descriptor) ([]byte, error), visit func(v1.Descriptor) error) error {
	data, err := read(root)
	if err != nil {
		return err
	}
	var parts struct {
		Manifests, Layers []v1.Descriptor
		Config            *v1.Descriptor
	}
	if err := json.Unmarshal(data, &parts); err != nil {
		return fmt.Errorf("the manifest %s is not valid: %w", root.Digest, err)
	}
	if parts.Config != nil {
		parts.Layers = append(parts.Layers, *parts.Config)
	}
	for _, part := range append(parts.Manifests, parts.Layers...) {
		switch {
		case isManifest(part):
			err = walk(part, read, visit)
		case part.MediaType.IsDistributable():
			err = visit(part)
		}
		if err != nil {
			return err
		}
	}
	return visit(root)
}

// damagedError says that a blob's content is not what its digest says.
type damagedError struct{ wanted, got string }

func (e damagedError) Error() string {
	return fmt.Sprintf("%s is damaged: its content has the digest %s", e.wanted, e.got)
}

// checked returns a reader that fails in place of returning the last bytes of a blob, if the blob is damaged.
func checked(content io.Reader, blob v1.Descriptor) io.Reader {
	return &checkedReader{content: io.LimitedReader{R: content, N: blob.Size}, sum: sha256.New(), wanted: blob.Digest}
}

type checkedReader struct {
	content io.LimitedReader
	sum     hash.Hash
	wanted  v1.Hash
}

func (r *checkedReader) Read(p []byte) (int, error) {
	n, err := r.content.Read(p)
	r.sum.Write(p[:n])
	switch {
	case r.content.N > 0 && errors.Is(err, io.EOF):
		return n, io.ErrUnexpectedEOF
	case r.content.N > 0:
		return n, err
	}
	if got := fmt.Sprintf("sha256:%x", r.sum.Sum(nil)); got != r.wanted.String() {
		return 0, damagedError{r.wanted.String(), got}
	}
	return n, io.EOF
}
