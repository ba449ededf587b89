package state

import (
	"encoding/base64"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Every line of a dump starts with dumpPrefix, so that a reader that joins
// late still knows what not to show.
const (
	dumpPrefix = "kubectl-bootstrap/state/v1 "
	dumpBegin  = "begin"
	dumpData   = "data"
	dumpEnd    = "sha256"
	dumpLine   = 3 << 10
)

// Dump writes a state into a log, as the last resort when it cannot be saved.
func Dump(log io.Writer, text []byte) error {
	var lines strings.Builder
	lines.WriteString("\n" + dumpPrefix + dumpBegin + "\n")
	for part := range slices.Chunk(compress(text), dumpLine) {
		lines.WriteString(dumpPrefix + dumpData + " " + base64.StdEncoding.EncodeToString(part) + "\n")
	}
	lines.WriteString(dumpPrefix + dumpEnd + " " + checksum(text) + "\n")
	_, err := io.WriteString(log, lines.String())
	return err
}

// DumpReader picks a dump out of a log.
type DumpReader struct {
	found  bool
	packed []byte
	text   []byte
}

// Take consumes a line of the log if it belongs to a dump.
func (d *DumpReader) Take(line string) bool {
	rest, ok := strings.CutPrefix(line, dumpPrefix)
	if !ok || d.text != nil { // a log may be read twice
		return ok
	}
	d.found = true
	switch kind, value, _ := strings.Cut(strings.TrimSpace(rest), " "); kind {
	case dumpBegin:
		d.packed = nil
	case dumpData:
		d.packed, _ = base64.StdEncoding.AppendDecode(d.packed, []byte(value)) // the checksum tells
	case dumpEnd:
		d.text, _ = decompress(d.packed, value)
	}
	return true
}

// State returns the dumped state, or nil if the log had none.
func (d *DumpReader) State() ([]byte, error) {
	if d.found && d.text == nil {
		return nil, fmt.Errorf("%w: the log holds only part of it", errDamaged)
	}
	return d.text, nil
}
