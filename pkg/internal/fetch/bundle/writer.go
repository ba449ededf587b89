package bundle

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// writer writes a tar whose files get their places before their content arrives. So several can arrive at once, and a
// run that is repeated finds in the same places what an earlier one has finished.
type writer struct {
	file   *os.File
	end    int64
	placed map[string]bool
}

// entry is the place of one file.
type entry struct {
	file   *os.File
	header []byte
	// offset is the header's.
	offset int64
	blob   v1.Descriptor
}

// place returns the next place, or nil if the file has one already.
func (w *writer) place(name string, blob v1.Descriptor) (*entry, error) {
	if w.placed[name] {
		return nil, nil
	}
	var header bytes.Buffer
	err := tar.NewWriter(&header).WriteHeader(&tar.Header{Name: name, Size: blob.Size, Mode: 0o644, Format: tar.FormatGNU})
	if err != nil {
		return nil, err
	}
	next := &entry{file: w.file, header: header.Bytes(), offset: w.end, blob: blob}
	w.placed[name], w.end = true, next.start()+padded(blob.Size)
	return next, nil
}

// add writes a file that is in memory, unless the archive has it.
func (w *writer) add(name string, content []byte) error {
	next, err := w.place(name, describe("", content))
	if next == nil {
		return err
	}
	return next.write(bytes.NewReader(content))
}

// finish ends the archive, and drops what an earlier run has left after that.
func (w *writer) finish() error {
	_, err := w.file.WriteAt(make([]byte, trailerSize), w.end)
	return errors.Join(err, w.file.Truncate(w.end+trailerSize), w.file.Sync(), w.file.Close())
}

func (e *entry) start() int64 { return e.offset + int64(len(e.header)) }

// write writes the header last, so that isWritten need not read a content that was never finished.
func (e *entry) write(content io.Reader) error {
	padding := bytes.NewReader(make([]byte, padded(e.blob.Size)-e.blob.Size))
	_, err := io.Copy(io.NewOffsetWriter(e.file, e.start()), io.MultiReader(checked(content, e.blob), padding))
	if err == nil {
		_, err = e.file.WriteAt(e.header, e.offset)
	}
	return err
}

func (e *entry) isWritten() bool {
	header := make([]byte, len(e.header))
	if _, err := e.file.ReadAt(header, e.offset); err != nil || !bytes.Equal(header, e.header) {
		return false
	}
	_, err := io.Copy(io.Discard, checked(io.NewSectionReader(e.file, e.start(), e.blob.Size), e.blob))
	return err == nil
}
