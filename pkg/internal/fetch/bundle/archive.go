package bundle

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
)

const (
	blockSize = 512
	// trailerSize is that of the zeros with which a tar ends.
	trailerSize = 2 * blockSize
)

var errTruncated = errors.New("it is cut short: copy it again")

// section is where a file's content is in the archive.
type section struct{ offset, size int64 }

// padded rounds up to whole blocks.
func padded(size int64) int64 { return (size + blockSize - 1) / blockSize * blockSize }

// sectionsOf lists the files of a tar. It reads only their headers.
func sectionsOf(file *os.File) (map[string]section, error) {
	sections := map[string]section{}
	var end int64
	for archive := tar.NewReader(file); ; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return sections, checkTrailer(file, end)
		case end == 0 && (errors.Is(err, tar.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF)):
			return nil, errors.New("it is not an uncompressed tar archive")
		case errors.Is(err, tar.ErrHeader):
			return nil, fmt.Errorf("it is damaged after byte %d: copy it again", end)
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, errTruncated
		case err != nil:
			return nil, err
		}
		offset, err := file.Seek(0, io.SeekCurrent)
		if err != nil {
			return nil, err
		}
		end = offset + padded(header.Size)

		name := path.Clean(header.Name)
		switch _, repeated := sections[name]; {
		case !fs.ValidPath(name) || strings.ContainsAny(name, `\:`):
			return nil, fmt.Errorf("the path %q leads out of the archive", header.Name)
		case header.Typeflag == tar.TypeDir:
		case header.Typeflag != tar.TypeReg:
			return nil, fmt.Errorf("%q is a link or a special file, which no bundle has", header.Name)
		case repeated:
			return nil, fmt.Errorf("it has %q twice", header.Name)
		default:
			sections[name] = section{offset, header.Size}
		}
	}
}

// checkTrailer notices a cut between two files, which archive/tar takes for the end.
func checkTrailer(file *os.File, offset int64) error {
	_, err := file.ReadAt(make([]byte, trailerSize), offset)
	if errors.Is(err, io.EOF) {
		return errTruncated
	}
	return err
}
