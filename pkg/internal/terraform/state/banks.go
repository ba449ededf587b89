package state

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applyv1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// A large state, and the backup of any, is compressed and cut into the chunks
// of a bank. There are three banks, so that a save always has one to write to
// that neither the current state nor the backup is in. The names are fixed
// because a Role cannot match names by pattern.
//
// Chunks are ConfigMaps, encrypted with a key that only the head holds. A pod
// that may create Secrets could have one filled with another account's token.
const (
	banks         = "abc"
	chunksPerBank = 32
	chunkSize     = 1 << 20
	chunkKey      = "chunk"

	// maxSize is the most that a state may take when compressed.
	maxSize = chunksPerBank * chunkSize

	// splitNotice stands in place of a large state. It is not JSON, so that a
	// tool that does not know it fails rather than sees no resources.
	splitNotice = "kubectl-bootstrap/v1: this state is split; read it with: kubectl bootstrap terraform state pull\n"
)

// ErrTooLarge is returned for a state that passes maxSize.
var ErrTooLarge = fmt.Errorf("the state is larger than %d MiB when compressed", maxSize>>20)

// pointer says where a split state is.
type pointer struct {
	Bank   string `json:"bank"`
	Chunks int    `json:"chunks"`
	SHA256 string `json:"sha256"`
	Key    []byte `json:"key"`
}

// pointerIn returns the zero pointer if text is none.
func pointerIn(text []byte) (p pointer) {
	_ = json.Unmarshal(text, &p)
	return p
}

// cutPointer returns the pointer that a head's value holds in place of a state.
func cutPointer(value []byte) (text []byte, split bool) {
	if text, split = bytes.CutPrefix(value, []byte(splitNotice)); !split {
		return nil, false
	}
	return text, true
}

func (p pointer) cipher() (cipher.AEAD, error) {
	block, err := aes.NewCipher(p.Key)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func chunkName(name, bank string, i int) string {
	return fmt.Sprintf("%s-%s%d", name, bank, i)
}

// ChunkNames lists every ConfigMap that the state of this name can come to use.
func ChunkNames(name string) (names []string) {
	for _, bank := range banks {
		for i := range chunksPerBank {
			names = append(names, chunkName(name, string(bank), i))
		}
	}
	return names
}

// writeBank puts text into a bank that none of the used pointers names, and returns a pointer to it.
func (s *Store) writeBank(ctx context.Context, text []byte, used ...[]byte) ([]byte, error) {
	p := pointer{SHA256: checksum(text), Key: make([]byte, 32)}
	_, _ = rand.Read(p.Key) // it never fails
	sealer, err := p.cipher()
	if err != nil {
		return nil, err
	}
	sealed := sealer.Seal(nil, nil, compress(text), nil)
	if len(sealed) > maxSize {
		return nil, ErrTooLarge
	}
	for _, bank := range banks {
		if p.Bank == "" &&
			!slices.ContainsFunc(used, func(text []byte) bool { return pointerIn(text).Bank == string(bank) }) {
			p.Bank = string(bank)
		}
	}
	for data := range slices.Chunk(sealed, chunkSize) {
		// If someone else has saved, the bank may be free no longer.
		if _, err := s.head(ctx); err != nil {
			return nil, err
		}
		// Applied, since a Role that lists names allows no plain create.
		chunk := applyv1.ConfigMap(chunkName(s.name, p.Bank, p.Chunks), s.namespace).
			WithAnnotations(map[string]string{object.FormatKey: format}).
			WithBinaryData(map[string][]byte{chunkKey: data})
		if _, err := s.client.ConfigMaps(s.namespace).
			Apply(ctx, chunk, metav1.ApplyOptions{FieldManager: kube.FieldManager, Force: true}); err != nil {
			return nil, err
		}
		p.Chunks++
	}
	return json.Marshal(p)
}

func (s *Store) readBank(ctx context.Context, p pointer) ([]byte, error) {
	opener, err := p.cipher()
	if err != nil {
		return nil, err
	}
	var sealed []byte
	for i := range p.Chunks {
		chunk, err := s.client.ConfigMaps(s.namespace).Get(ctx, chunkName(s.name, p.Bank, i), metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("%w: %w", errDamaged, err)
		} else if err != nil {
			return nil, err
		}
		sealed = append(sealed, chunk.BinaryData[chunkKey]...)
	}
	packed, err := opener.Open(nil, nil, sealed, nil)
	if err != nil {
		return nil, fmt.Errorf("%w: its chunks have changed", errDamaged)
	}
	return decompress(packed, p.SHA256)
}

// deleteBanks goes from each bank's last chunk to its first, so that what a
// crash leaves can still be found by counting up.
func (s *Store) deleteBanks(ctx context.Context) error {
	chunks := s.client.ConfigMaps(s.namespace)
	for bank := range slices.Chunk(ChunkNames(s.name), chunksPerBank) {
		for i, name := range bank {
			if _, err := chunks.Get(ctx, name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
				bank = bank[:i]
				break
			} else if err != nil {
				return err
			}
		}
		for _, name := range slices.Backward(bank) {
			if err := chunks.Delete(ctx, name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
				return err
			}
		}
	}
	return nil
}
