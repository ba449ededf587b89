// Package textfile reads what users give it, up to a limit, and decodes their text.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize bounds every text. The largest sets of CRDs are about a third of it.
const MaxSize = 32 << 20

// maxSecretSize is what a Secret can hold. Masking takes up to a few hundred times a secret's size in memory.
const maxSecretSize = 1 << 20

// ReadFile returns the text of the file at path, as Decode does.
func ReadFile(path string) ([]byte, error) {
	content, err := ReadFileBytes(path, MaxSize)
	if err != nil {
		return nil, err
	}
	return Decode(path, content)
}

// Read returns the text of a source, as Decode does.
func Read(name string, source io.Reader) ([]byte, error) {
	content, err := ReadBytes(name, source, MaxSize)
	if err != nil {
		return nil, err
	}
	return Decode(name, content)
}

// ReadFileBytes is os.ReadFile with a limit.
func ReadFileBytes(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return ReadBytes(path, file, limit)
}

// ReadBytes is io.ReadAll with a limit. Errors call the source name.
func ReadBytes(name string, source io.Reader, limit int64) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(source, limit+1))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	if int64(len(content)) > limit {
		return nil, errTooLarge(name, limit)
	}
	return content, nil
}

func errTooLarge(name string, limit int64) error {
	return fmt.Errorf("%s is larger than the limit of %d MiB", name, limit>>20)
}

// Decode returns UTF-8 text with Unix line ends and no byte-order mark, from UTF-8, or from UTF-16 that has one.
func Decode(name string, content []byte) ([]byte, error) {
	text, badLine, err := decode(name, content)
	if badLine > 0 {
		return nil, fmt.Errorf("%s:%d: the text is %s; save the file as UTF-8", name, badLine, notText)
	}
	return text, err
}

const notText = "neither UTF-8 nor UTF-16 with a byte-order mark"

// decode also returns the number of the first line that is not text, or 0.
func decode(name string, content []byte) (text []byte, badLine int, err error) {
	text, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), content)
	if err != nil {
		return nil, 0, fmt.Errorf("decoding %s: %w", name, err)
	}
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, number, nil
		}
	}
	return text, 0, nil
}

// Value returns the value that a file or a command's output holds. One of a
// single line loses the line end that editors and echo add.
func Value(name string, content []byte) (string, error) {
	text, badLine, err := decode(name, content)
	if badLine > 0 {
		return "", fmt.Errorf("%s is not text: line %d is %s; save text as UTF-8, and give binary data in base64", name,
			badLine, notText)
	}
	if line := bytes.TrimSuffix(text, []byte("\n")); !bytes.Contains(line, []byte("\n")) {
		text = line
	}
	return string(text), err
}

// Secret is Value, except that UTF-8 text of several lines keeps every byte, as a key or a signed file must.
func Secret(name string, content []byte) (string, error) {
	if len(content) > maxSecretSize {
		return "", fmt.Errorf("%w for a sensitive value", errTooLarge(name, maxSecretSize))
	}
	value, err := Value(name, content)
	if err == nil && strings.Contains(value, "\n") && utf8.Valid(content) {
		return string(content), nil
	}
	return value, err
}
