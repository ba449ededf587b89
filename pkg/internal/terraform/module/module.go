// Package module reads a folder of Terraform files, and the values of its
// variables, without a Terraform program.
package module

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclparse"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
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
		twin := tofuTwin(name)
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

// tofuTwin returns the name of the file that OpenTofu reads in place of a .tf file, or "".
func tofuTwin(name string) string {
	for _, suffix := range []string{"", ".json"} {
		if base, found := strings.CutSuffix(name, ".tf"+suffix); found {
			return base + ".tofu" + suffix
		}
	}
	return ""
}

func parse(path string) (hcl.Body, error) {
	text, err := textfile.ReadFileBytes(path, textfile.MaxSize)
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
