package charts

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
)

const maxDownload = 1 << 30

// readSized reads into a buffer of the expected size: one that had to grow would take twice the memory for an index.
func readSized(from io.Reader, expected int64) ([]byte, error) {
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(expected, 0), maxDownload)+bytes.MinRead))
	if _, err := buffer.ReadFrom(io.LimitReader(from, maxDownload+1)); err != nil {
		return nil, err
	}
	if buffer.Len() > maxDownload {
		return nil, errors.New("it is larger than 1 GiB")
	}
	return buffer.Bytes(), nil
}

// gunzip takes the size to expect from the last four bytes, which net/http's own unpacking cannot.
func gunzip(packed []byte) ([]byte, error) {
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return readSized(unpacker, int64(binary.LittleEndian.Uint32(packed[len(packed)-4:])))
}
