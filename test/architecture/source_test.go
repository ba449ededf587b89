// Package architecture holds the source to docs/architecture.md, and the Go API to what has been released.
package architecture

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/kubectl-bootstrap/kubectl-bootstrap/"

// source is a Go file, whatever platform it is for.
type source struct {
	*ast.File

	// path and pkg start at the repository's root.
	path, pkg string
	isTest    bool
}

func sources(t *testing.T) (all []source) {
	t.Helper()
	root := os.DirFS("../..")
	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case path.Ext(name) != ".go":
			return nil
		}
		text, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
		all = append(all, source{File: file, path: name, pkg: path.Dir(name), isTest: strings.HasSuffix(name, "_test.go")})
		return err
	}))
	require.NotEmpty(t, all)
	return all
}

func pathOf(spec *ast.ImportSpec) string {
	imported, _ := strconv.Unquote(spec.Path.Value)
	return imported
}

// matches takes patterns as the go command does: a/... is a and all below it.
func matches(pattern, pkg string) bool {
	tree, isTree := strings.CutSuffix(pattern, "/...")
	return pkg == tree || isTree && strings.HasPrefix(pkg, tree+"/")
}
