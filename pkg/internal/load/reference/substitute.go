package reference

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// InStep is what references mean in the files that a step reads.
type InStep struct {
	IsDefined func(Reference) bool
	Lookup    Lookup
}

type stepKey struct{}

// WithStep returns the context in which a step of a bootstrap file reads its files.
func WithStep(ctx context.Context, step InStep) context.Context {
	return context.WithValue(ctx, stepKey{}, step)
}

// Substitute returns the YAML documents of a file with their references replaced, and without their comments.
// Those of them that are sensitive are told to secrets. A text that is not YAML is an error.
// A value that was encrypted stays as it is, since a password may look like a reference.
func Substitute(
	ctx context.Context,
	name string,
	text []byte,
	wasEncrypted bool,
	secrets *redact.Redactor,
) ([]byte, error) {
	step, inFile := ctx.Value(stepKey{}).(InStep)
	if !inFile || !bytes.Contains(text, []byte("${")) {
		return text, nil
	}
	if err := new(object.Budget).Spend(text); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	s := substitution{
		ctx:          ctx,
		step:         step,
		wasEncrypted: wasEncrypted,
		name:         name,
		resolver:     resolver{lookup: step.Lookup, secrets: secrets, keepsSecrets: true},
	}
	var result bytes.Buffer
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return result.Bytes(), yamlfile.InOrder(s.mistakes)
		} else if err != nil {
			return nil, object.AtLine(name, 1, text, err)
		}
		s.visit(&document, false)
		encoded, err := yaml.Marshal(&document)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		result.WriteString("---\n")
		result.Write(encoded)
	}
}

type substitution struct {
	resolver

	ctx          context.Context
	step         InStep
	wasEncrypted bool
	name         string
	mistakes     []error
}

func (s *substitution) fail(at *yaml.Node, err error) {
	if _, located := errors.AsType[*yamlfile.LineError](err); !located {
		err = &yamlfile.LineError{File: s.name, Line: at.Line, Err: err}
	}
	s.mistakes = append(s.mistakes, err)
}

func (s *substitution) visit(node *yaml.Node, isKey bool) {
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
	switch {
	case node.Kind != yaml.ScalarNode:
		keys := map[string]bool{}
		for i, child := range node.Content {
			isKey, written := node.Kind == yaml.MappingNode && i%2 == 0, child.Value
			s.visit(child, isKey)
			if !isKey || strings.Contains(child.Value, UnknownPrefix) {
				continue
			}
			if replaced, repeated := keys[child.Value]; repeated && (replaced || child.Value != written) {
				s.fail(child, fmt.Errorf("the key %q is there twice", child.Value))
			}
			keys[child.Value] = child.Value != written
		}
	case strings.Contains(node.Value, "${") && (!s.wasEncrypted || !s.secrets.Taints(node.Value)):
		s.warn(node)
		s.replace(node, isKey || (node.Style&yaml.TaggedStyle != 0 && node.Tag == "!!str"))
	// The encoder would write these two in ways that are read differently.
	case node.Style&(yaml.FoldedStyle|yaml.LiteralStyle) != 0:
		node.Style = yaml.DoubleQuotedStyle
	case node.Tag == "!!null":
		node.Value = "null"
	}
}

func (s *substitution) warn(node *yaml.Node) {
	warnings := nearMissesIn(node.Value)
	for _, ref := range FindInData(node.Value, "") {
		if warning := WarningOfUndefined(ref); warning != "" && !s.step.IsDefined(ref) {
			warnings = append(warnings, warning)
		}
	}
	for _, warning := range warnings {
		progress.Warn(s.ctx, "%s:%d: %s", s.name, node.Line, warning)
	}
}

func (s *substitution) replace(node *yaml.Node, asText bool) {
	var data any
	if asText {
		data = s.text(node.Value, "")
	} else {
		data = MapScalars(s.untyped(node.Value, ""), keepingDigits)
	}
	for _, err := range s.errs {
		s.fail(node, err)
	}
	s.errs = nil
	replacement := toNode(data)
	replacement.Anchor = node.Anchor
	*node = *replacement
}

// keepingDigits reveals a Secret. One that is a number stays one only if it survives being read as a float.
func keepingDigits(scalar any) any {
	secret, isSecret := scalar.(Secret)
	if !isSecret {
		return scalar
	}
	if written, isNumber := secret.Data.(json.Number); isNumber {
		if number, _ := written.Float64(); fmt.Sprint(number) != written.String() {
			return written.String()
		}
	}
	return secret.Data
}

// toNode quotes every text, since YAML 1.1 would take some for booleans.
func toNode(data any) *yaml.Node {
	switch data := data.(type) {
	case map[string]any:
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range slices.Sorted(maps.Keys(data)) {
			node.Content = append(node.Content, toNode(key), toNode(data[key]))
		}
		return node
	case []any:
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range data {
			node.Content = append(node.Content, toNode(item))
		}
		return node
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: data}
	default:
		text, _ := json.Marshal(data)
		return &yaml.Node{Kind: yaml.ScalarNode, Value: string(text)}
	}
}
