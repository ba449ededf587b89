package manifests

import (
	"bytes"
	"errors"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/kustomize"
)

// withoutContent returns the message of Kustomize's error, less what it quotes of the files that it has read.
// The build has failed, so which of that would have gone into a Secret is not known.
func withoutContent(err error, files [][]byte) string {
	message := err.Error()
	// These quote values that are too short to be searched for, or write them in another way.
	for _, rule := range [][2]string{
		{"(?s) with config: `\n.*?\n`", ""},
		{`(?s)literal sources \[.*`, "a generator has a literal that is not KEY=VALUE"},
		{`(?s)line \[[\d ]*\] has invalid utf8 bytes.*`, "a line is not UTF-8; save the file as UTF-8"},
		{`\[patch: "(?:[^"\\]|\\.)*"\]`, "an inline patch"},
		{`(?s)(patch and path(?: can't be set at the same time)?)(?: in)?\n.*`, "$1"},
		{`(?s)decoding [\[{"].*: (json: |invalid character)`, "decoding a JSON patch: $1"},
		{`(?s)(must specify a target for patch|patch appears to be empty).*`, "$1"},
		{`(?s)(is out of bounds) for value .*`, "$1"},
		{`(?s)(expected 1 resource, found \d+) in \[.*`, "$1"},
	} {
		message = regexp.MustCompile(rule[0]).ReplaceAllString(message, rule[1])
	}
	var secrets redact.Redactor
	for _, content := range files {
		for stream := yaml.NewDecoder(bytes.NewReader(content)); ; {
			var document yaml.Node
			if stream.Decode(&document) != nil {
				break // The file has ended, or is not YAML.
			}
			addContent(&secrets, &document, false)
		}
	}
	return secrets.String(object.WithoutInput(errors.New(message)))
}

// addContent makes secret an object's data, and each text that is a document of its own, such as an inline patch.
func addContent(secrets *redact.Redactor, node *yaml.Node, isData bool) {
	if isData || kustomize.IsInline(node.Value) {
		secrets.Add(node.Value)
	}
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode {
			addContent(secrets, child, isData)
		} else if i%2 == 1 {
			key := node.Content[i-1].Value
			addContent(secrets, child, isData || key == "data" || key == "stringData" || key == "literals")
		}
	}
}
