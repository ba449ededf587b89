package state

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
)

// errDamaged is returned when the parts of a state do not add up to it.
var errDamaged = errors.New("the state is damaged")

func compress(text []byte) []byte {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	_, _ = zipped.Write(text) // a Buffer does not fail
	_ = zipped.Close()
	return packed.Bytes()
}

func decompress(packed []byte, sum string) ([]byte, error) {
	zipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	text, err := io.ReadAll(zipped)
	if err != nil || checksum(text) != sum {
		return nil, fmt.Errorf("%w: its checksum does not match", errDamaged)
	}
	return text, nil
}

func checksum(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}
