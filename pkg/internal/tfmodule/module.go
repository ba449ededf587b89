// Package tfmodule reads a folder of Terraform files, and the values of its
// variables, without a Terraform program.
package tfmodule

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclparse"
	"github.com/zclconf/go-cty/cty"
)

// Module is the parsed, unevaluated content of one folder.
type Module struct {
	Dir       string
	Blocks    hcl.Blocks
	Variables map[string]*Variable
}

// Load reads a module's folder, or one file as if it were alone in its folder.
func Load(path string) (*Module, error) {
	dir, files, err := configurationFiles(path)
	if err != nil {
		return nil, err
	}
	module := &Module{Dir: dir, Variables: map[string]*Variable{}}
	var problems hcl.Diagnostics
	for _, file := range files {
		body, err := parse(file)
		if err != nil {
			return nil, err
		}
		content, _, diagnostics := body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
			{Type: "terraform"},
			{Type: "locals"},
			{Type: "variable", LabelNames: []string{"name"}},
			{Type: "output", LabelNames: []string{"name"}},
			{Type: "module", LabelNames: []string{"name"}},
			{Type: "provider", LabelNames: []string{"name"}},
			{Type: "resource", LabelNames: []string{"type", "name"}},
			{Type: "data", LabelNames: []string{"type", "name"}},
			{Type: "ephemeral", LabelNames: []string{"type", "name"}},
		}})
		problems = append(problems, diagnostics...)
		module.Blocks = append(module.Blocks, content.Blocks...)
	}
	for _, block := range module.Blocks.OfType("variable") {
		problems = append(problems, module.declare(block)...)
	}
	return module, Error(problems)
}

// IsConfiguration tells whether Terraform or OpenTofu would read a file of this name.
func IsConfiguration(name string) bool {
	extension := filepath.Ext(strings.TrimSuffix(name, ".json"))
	return (extension == ".tf" || extension == ".tofu") && !strings.HasPrefix(filepath.Base(name), ".")
}

// IsOverride tells whether a file's blocks amend those of the other files.
func IsOverride(path string) bool {
	name := strings.TrimSuffix(filepath.Base(path), ".json")
	return strings.HasSuffix("_"+strings.TrimSuffix(name, filepath.Ext(name)), "_override")
}

// configurationFiles returns override files last, as they apply.
func configurationFiles(path string) (dir string, files []string, err error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return filepath.Dir(path), []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return "", nil, err
	}
	var overrides []string
	for _, entry := range entries {
		name := entry.Name()
		twin := strings.NewReplacer(".tf.json\x00", ".tofu.json", ".tf\x00", ".tofu").Replace(name + "\x00")
		replaced := slices.ContainsFunc(entries, func(other os.DirEntry) bool { return other.Name() == twin })
		switch {
		case entry.IsDir() || !IsConfiguration(name) || replaced:
		case IsOverride(name):
			overrides = append(overrides, filepath.Join(path, name))
		default:
			files = append(files, filepath.Join(path, name))
		}
	}
	if len(files) == 0 {
		return "", nil, fmt.Errorf("%s holds no .tf file", path)
	}
	return path, append(files, overrides...), nil
}

func parse(path string) (hcl.Body, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	read := hclparse.NewParser().ParseHCL
	if strings.HasSuffix(path, ".json") {
		read = hclparse.NewParser().ParseJSON
	}
	file, diagnostics := read(text, path)
	if diagnostics.HasErrors() {
		return nil, Error(diagnostics[:1]) // the rest usually follow from the first
	}
	return file.Body, nil
}

// Attribute returns a block's argument, or nil.
func Attribute(body hcl.Body, name string) *hcl.Attribute {
	content, _, _ := body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: name}}})
	return content.Attributes[name]
}

// Literal returns an argument that is a constant string, or "".
func Literal(body hcl.Body, name string) string {
	if attribute := Attribute(body, name); attribute != nil {
		if value, _ := attribute.Expr.Value(nil); value.IsKnown() && !value.IsNull() && value.Type() == cty.String {
			return value.AsString()
		}
	}
	return ""
}

// IsTrue tells whether an argument is the constant true, which Terraform 0.11 let people quote.
func IsTrue(body hcl.Body, name string) bool {
	attribute := Attribute(body, name)
	if attribute == nil {
		return false
	}
	value, _ := attribute.Expr.Value(nil)
	return value.RawEquals(cty.True) || value.RawEquals(cty.StringVal("true"))
}

// IsLocalSource tells whether a module's source is a folder.
func IsLocalSource(source string) bool {
	return strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../")
}

// Position returns FILE:LINE.
func Position(r hcl.Range) string {
	return fmt.Sprintf("%s:%d", r.Filename, r.Start.Line)
}

// Error returns the errors among the diagnostics, a line each, or nil.
func Error(diagnostics hcl.Diagnostics) error {
	var lines []string
	for _, d := range diagnostics {
		line := strings.TrimSuffix(d.Summary+": "+d.Detail, ": ")
		if d.Subject != nil {
			line = Position(*d.Subject) + ": " + line
		}
		if d.Severity == hcl.DiagError && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return errors.New(strings.Join(lines, "\n"))
}
