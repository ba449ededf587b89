// Package textfile reads the text that users write, however their editor saved it.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxSize bounds every file. The largest sets of CRDs are about a third of it.
const maxSize = 32 << 20

// ReadFile returns the text of the file at path, as Read does.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return Read(path, file)
}

// Read returns UTF-8 text with Unix line ends and no byte-order mark, from
// UTF-8 or UTF-16. Errors call the source name.
func Read(name string, source io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(source, maxSize+1))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	if len(data) > maxSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, maxSize>>20)
	}
	text, _, err := transform.Bytes(decoderFor(data), data)
	if err != nil {
		return nil, fmt.Errorf("decoding %s: %w", name, err)
	}
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) {
			return nil, fmt.Errorf("%s:%d: the text is neither UTF-8 nor UTF-16; save the file as UTF-8", name, number)
		}
	}
	return text, nil
}

func decoderFor(data []byte) transform.Transformer {
	// Without a byte-order mark, UTF-16 shows in the zero half of its first character.
	switch {
	case len(data) > 1 && data[0] != 0 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case len(data) > 1 && data[0] == 0 && data[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	default:
		return unicode.BOMOverride(encoding.Nop.NewDecoder())
	}
}

// Value returns the value that a file or a command's output holds. One of a
// single line loses the line end that editors and echo add.
func Value(name string, content []byte) (string, error) {
	text, err := Read(name, bytes.NewReader(content))
	if line := bytes.TrimSuffix(text, []byte("\n")); !bytes.Contains(line, []byte("\n")) {
		text = line
	}
	return string(text), err
}
