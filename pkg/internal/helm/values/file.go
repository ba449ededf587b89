package values

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

func readFile(ctx context.Context, name string, read Reader) (map[string]any, error) {
	content, err := read(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("reading values: %w", err)
	}
	if name = fetch.Redacted(name); name == "-" {
		name = "stdin"
	}
	text, err := textfile.Decode(name, content)
	if err != nil {
		return nil, err
	}
	if err := new(object.Budget).Spend(text); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	values := map[string]any{}
	var notAMap *json.UnmarshalTypeError
	if err := yaml.Unmarshal(text, &values); errors.As(err, &notAMap) {
		return nil, fmt.Errorf("%s:1: values must be a map of keys, and this is a YAML %s", name, notAMap.Value)
	} else if err != nil {
		return nil, object.AtLine(name, 1, text, err)
	}
	warnOfChangedNumbers(ctx, name, text)
	return values, nil
}

// warnOfChangedNumbers reports what Helm silently makes something else of.
func warnOfChangedNumbers(ctx context.Context, source string, text []byte) {
	decoder := yamlv3.NewDecoder(bytes.NewReader(text))
	var first, second yamlv3.Node
	if decoder.Decode(&first) != nil {
		return
	}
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
	visit(&first)
	if decoder.Decode(&second) == nil && len(second.Content) > 0 && second.Content[0].Tag != "!!null" {
		progress.Warn(ctx, "%s:%d: Helm 3 reads only the first YAML document, so the rest is ignored", source, second.Line)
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
