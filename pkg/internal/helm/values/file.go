package values

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Documents says how much of a values file counts.
type Documents bool

// Helm 3 reads a file's first YAML document, and Helm 4 merges them all.
const (
	FirstDocument Documents = false
	AllDocuments  Documents = true
)

func parse(name string, text []byte, documents Documents) (values map[string]any, err error) {
	line := 1
	if documents == FirstDocument {
		err = yaml.Unmarshal(text, &values)
	} else if values, err = loader.LoadValues(bytes.NewReader(text)); err != nil {
		line, err = firstMistake(text, err)
	}
	if notAMap, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("%s:%d: values must be a map of keys, and this is a YAML %s", name, line, notAMap.Value)
	} else if err != nil {
		return nil, object.AtLine(name, 1, text, err)
	}
	return values, nil
}

// firstMistake gives an error of Helm 4's its place, since Helm counts the lines of each document anew.
func firstMistake(text []byte, fromHelm error) (line int, err error) {
	for decoder := yamlv3.NewDecoder(bytes.NewReader(text)); ; {
		var document yamlv3.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return 1, fromHelm
		} else if err != nil {
			return 1, err
		}
		if root := document.Content[0]; root.Kind != yamlv3.MappingNode && root.Tag != "!!null" {
			return root.Line, fromHelm
		}
	}
}

// LaterDocument returns the line of the first YAML document that is not empty and that Helm 3 does not read, or 0.
func LaterDocument(text []byte) int {
	last := bytes.LastIndex(text, []byte("\n---"))
	if last < 0 {
		return 0
	}
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	for isFirst := true; ; isFirst = false {
		var document yamlv3.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF), err != nil && isFirst:
			return 0
		case err != nil:
			return bytes.Count(text[:last], []byte("\n")) + 2
		case !isFirst && document.Content[0].Tag != "!!null":
			return document.Line
		}
	}
}

// endsInOpenBlock reports whether a text ends in a block scalar that lacks its line end. Helm 4 adds that, and Helm 3
// does not.
func endsInOpenBlock(text []byte) bool {
	if len(withLineEnd(text)) == len(text) || !bytes.ContainsAny(text, "|>") {
		return false
	}
	// A mistake is reported when the values are read.
	asItIs, _ := yaml.YAMLToJSON(text)
	ended, _ := yaml.YAMLToJSON(withLineEnd(text))
	return !bytes.Equal(asItIs, ended)
}

func withLineEnd(text []byte) []byte {
	if bytes.HasSuffix(text, []byte("\n")) {
		return text
	}
	return slices.Concat(text, []byte("\n"))
}

// warnOfChangedNumbers reports what Helm silently makes something else of.
func warnOfChangedNumbers(ctx context.Context, source string, text []byte) {
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	var visit func(node *yamlv3.Node)
	visit = func(node *yamlv3.Node) {
		var number float64
		// A short number with a leading zero is a file mode, and meant to be octal.
		isMode := node.Tag == "!!int" && strings.HasPrefix(node.Value, "0") && len(node.Value) <= len("0o755")
		if (node.Tag == "!!int" || node.Tag == "!!float") && !isMode && node.Decode(&number) == nil {
			warnIfChanged(ctx, fmt.Sprintf("%s:%d", source, node.Line), node.Value, number)
		}
		for _, child := range node.Content {
			visit(child)
		}
	}
	for document := new(yamlv3.Node); decoder.Decode(document) == nil; document = new(yamlv3.Node) {
		visit(document)
	}
}

func warnIfChanged(ctx context.Context, where, written string, number float64) {
	if fmt.Sprint(number) != written {
		// The number may be on its way into a Secret.
		progress.Warn(
			ctx,
			"%s: Helm reads a number here that templates print in another way, as 1.1 for 1.10 or 1e+06 for 1000000; quote "+
				"it to keep it as written",
			where,
		)
	}
}

// asHelmReads returns a copy of inline values with the types that a values file would give them. A secret keeps its
// digits.
func asHelmReads(ctx context.Context, path string, tree any, secrets *redact.Redactor) any {
	return transform(tree, path, func(path string, leaf any) any {
		written, isNumber := leaf.(json.Number)
		if !isNumber {
			return leaf
		}
		number, _ := written.Float64()
		if fmt.Sprint(number) != written.String() && secrets.Taints(written) {
			if whole, err := written.Int64(); err == nil {
				return whole
			}
			return written.String()
		}
		warnIfChanged(ctx, path, written.String(), number)
		return number
	})
}
