// Package sops has the sops program decrypt the files that it has encrypted. Nothing is written to disk.
package sops

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/localonly"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// marker begins every value that SOPS has encrypted.
const marker = "ENC[AES256_GCM,"

// The formats of SOPS. It keeps a file of no format as JSON, with the content under one key.
const (
	formatYAML   = "yaml"
	formatJSON   = "json"
	formatDotenv = "dotenv"
	formatINI    = "ini"
	formatBinary = "binary"
)

// File is a text, decrypted if it was encrypted.
type File struct {
	Text []byte
	// Secrets holds the values that were encrypted, as they are written.
	Secrets []string
}

// IsEncrypted reports whether SOPS has encrypted a text. A file that only quotes such a text is not, and nor is a
// SopsSecret, which an operator decrypts in the cluster.
func IsEncrypted(text []byte) bool { return formatOf("", text) != "" }

// HasCiphertext reports whether a tree of maps and lists has a value that is encrypted.
func HasCiphertext(tree any) bool {
	switch tree := tree.(type) {
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(tree)), HasCiphertext)
	case []any:
		return slices.ContainsFunc(tree, HasCiphertext)
	default:
		text, _ := tree.(string)
		return strings.HasPrefix(text, marker)
	}
}

// Decrypt returns a text that is not encrypted as it is. Of the file's name, only the extension counts.
func Decrypt(ctx context.Context, name string, text []byte) (File, error) {
	format := formatOf(name, text)
	if format == "" {
		return File{Text: text}, nil
	}
	if err := localonly.Refuse(ctx, "to decrypt "+name); err != nil {
		return File{}, err
	}
	command := exec.CommandContext(ctx, "sops", "decrypt", "--input-type", format, "--output-type", format)
	command.Stdin = bytes.NewReader(text)
	plain, stderr, err := textfile.Output(command)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return File{}, fmt.Errorf("%s is encrypted with SOPS, and the sops program, 3.10 or later, is not on PATH", name)
	case err != nil:
		return File{}, fmt.Errorf("%s: sops cannot decrypt it: %w%s", name, cmp.Or(context.Cause(ctx), err),
			strings.TrimRight("\n"+string(stderr), "\n"))
	}
	file := File{Text: plain}
	switch format {
	case formatBinary:
		file.Secrets = []string{string(plain)}
	case formatDotenv, formatINI:
		file.Secrets = secretLines(text, plain)
	default:
		file.Secrets = secretValues(text, plain)
	}
	return file, nil
}

// formatOf returns "" for a text that is not encrypted.
func formatOf(name string, text []byte) string {
	if !bytes.Contains(text, []byte(marker)) {
		return ""
	}
	for document := range documents(text) {
		var head struct {
			APIVersion string `yaml:"apiVersion"`
			SOPS       struct{ MAC string }
		}
		_ = document.Decode(&head) // A field of another type is as good as none.
		switch {
		case !strings.HasPrefix(head.SOPS.MAC, marker), strings.HasPrefix(head.APIVersion, "isindir.github.com/"):
		case !json.Valid(text):
			return formatYAML
		case len(document.Content) == 4 && document.Content[0].Value == "data" && !isStructured(name):
			return formatBinary
		default:
			return formatJSON
		}
	}
	switch {
	case bytes.Contains(text, []byte("\nsops_mac="+marker)):
		return formatDotenv
	case bytes.Contains(text, []byte("\n[sops]\n")):
		return formatINI
	default:
		return ""
	}
}

func isStructured(name string) bool { return strings.EqualFold(filepath.Ext(name), ".json") }

// documents ends at the first that is not YAML. Whoever parses the text reports that.
func documents(text []byte) iter.Seq[*yaml.Node] {
	return func(yield func(*yaml.Node) bool) {
		for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
			var document yaml.Node
			if decoder.Decode(&document) != nil || !yield(document.Content[0]) {
				return
			}
		}
	}
}

// scalar is a value with the keys that lead to it. Its place in a list does not count, since SOPS turns the comments
// there into items.
type scalar struct{ path, value string }

func scalars(text []byte) (found []scalar) {
	var visit func(node *yaml.Node, path string)
	visit = func(node *yaml.Node, path string) {
		for i, child := range node.Content {
			if node.Kind != yaml.MappingNode {
				visit(child, path)
			} else if i%2 == 1 {
				visit(child, path+"/"+node.Content[i-1].Value)
			}
		}
		if node.Kind == yaml.ScalarNode && node.Tag != "!!bool" && node.Tag != "!!null" {
			found = append(found, scalar{path, node.Value})
		}
	}
	for document := range documents(text) {
		visit(document, "")
	}
	return found
}

func secretValues(encrypted, plain []byte) (secrets []string) {
	public := sets.New(scalars(encrypted)...)
	for _, found := range scalars(plain) {
		// SOPS encrypts these too by default, and masking them would hide every object of the kind.
		if !public.Has(found) && found.path != "/apiVersion" && found.path != "/kind" {
			secrets = append(secrets, found.value)
		}
	}
	return secrets
}

func secretLines(encrypted, plain []byte) (secrets []string) {
	public := sets.New(strings.Split(string(encrypted), "\n")...)
	for _, line := range strings.Split(string(plain), "\n") {
		if _, value, assigns := strings.Cut(line, "="); assigns && !public.Has(line) {
			secrets = append(secrets, strings.TrimSpace(value))
		}
	}
	return secrets
}

// Open is Decrypt for a file whose values go to the cluster. It tells secrets of them.
func Open(ctx context.Context, name string, text []byte, secrets *redact.Redactor) ([]byte, error) {
	file, err := Decrypt(ctx, name, text)
	secrets.AddDecrypted(file.Secrets...)
	if bytes.Contains(file.Text, []byte(marker)) && !bytes.Contains(file.Text, []byte("SopsSecret")) {
		WarnOfCiphertext(ctx, name)
	}
	return file.Text, err
}

// WarnOfCiphertext is for a file that has encrypted values, and cannot be decrypted as a whole.
func WarnOfCiphertext(ctx context.Context, name string) {
	progress.Warn(ctx,
		"%s has values that SOPS has encrypted, and they stay so, since the file lacks the sops key at its top level", name)
}
