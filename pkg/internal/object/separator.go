package object

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
)

// checkSeparators refuses a document that is two objects whose "---" was lost.
// The parser would keep only one, and the other would be pruned.
func checkSeparators(document []byte) error {
	if !mayBeSeveral(document) {
		return nil
	}
	return parseForSeparators(document)
}

func parseForSeparators(document []byte) error {
	decoder := yaml.NewDecoder(bytes.NewReader(document))
	var first, second yaml.Node
	if decoder.Decode(&first) != nil || len(first.Content) == 0 {
		return nil //nolint:nilerr // The parser that counts has accepted it.
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		return errors.New(`there is more after the first object; is a "---" missing?`)
	}
	var found bool
	for i, key := range first.Content[0].Content {
		if i%2 == 0 && key.Value == "kind" {
			if found {
				return fmt.Errorf(`yaml: line %d: "kind" is there twice; is a "---" missing?`, key.Line)
			}
			found = true
		}
	}
	return nil
}

// mayBeSeveral spares most documents a second parsing: it looks for two outermost lines that could each belong to
// another object.
func mayBeSeveral(document []byte) bool {
	outermost, starts := len(document), 0
	for line := range bytes.Lines(document) {
		text := bytes.TrimLeft(line, " ")
		if indent := len(line) - len(text); indent <= outermost && len(bytes.TrimSpace(text)) > 0 && text[0] != '#' {
			if outermost = indent; text[0] == '{' || bytes.HasPrefix(bytes.TrimLeft(text, `"'`), []byte("kind")) {
				starts++
			}
		}
	}
	return starts > 1
}
