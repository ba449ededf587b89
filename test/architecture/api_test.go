package architecture

import (
	"fmt"
	"go/ast"
	"go/types"
	"os"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const promises = "testdata/api.txt"

// With GENERATE=true the test adds what is new to the listing. Nothing ever takes a line out of it.
func TestTheAPIOnlyGrows(t *testing.T) {
	var exported []string
	for _, file := range sources(t) {
		if matches("pkg/...", file.pkg) && !matches("pkg/internal/...", file.pkg) && !file.isTest {
			l := lister{t: t, source: file}
			for _, declaration := range file.Decls {
				l.declaration(declaration)
			}
			exported = append(exported, l.lines...)
		}
	}
	listing, err := os.ReadFile(promises)
	require.NoError(t, err)
	promised := strings.FieldsFunc(string(listing), func(r rune) bool { return r == '\n' || r == '\r' })
	if os.Getenv("GENERATE") == "true" {
		promised = slices.Compact(slices.Sorted(slices.Values(append(promised, exported...))))
		require.NoError(t, os.WriteFile(promises, []byte(strings.Join(promised, "\n")+"\n"), 0o644))
	}
	assert.Empty(t, without(promised, exported), "programs depend on these, which are gone or have changed")
	assert.Empty(t, without(exported, promised),
		"these would be promises for ever; if so, run GENERATE=true go test ./test/architecture")
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// lister writes a line for each thing that a file exports.
type lister struct {
	source

	t     *testing.T
	lines []string
}

func (l *lister) add(format string, args ...any) {
	l.lines = append(l.lines, l.pkg+": "+strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " "))
}

func (l *lister) declaration(declaration ast.Decl) {
	switch declaration := declaration.(type) {
	case *ast.FuncDecl:
		l.function(declaration)
	case *ast.GenDecl:
		for _, spec := range declaration.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				l.namedType(spec)
			case *ast.ValueSpec:
				l.values(declaration.Tok.String(), spec)
			}
		}
	}
}

func (l *lister) function(function *ast.FuncDecl) {
	name := function.Name.Name
	if function.Recv != nil {
		receiver := types.ExprString(function.Recv.List[0].Type)
		if !ast.IsExported(strings.TrimPrefix(receiver, "*")) {
			return
		}
		name = "(" + receiver + ") " + name
	}
	if function.Name.IsExported() {
		l.add("func %s(%s) (%s)", name, l.typesOf(function.Type.Params), l.typesOf(function.Type.Results))
	}
}

func (l *lister) values(keyword string, spec *ast.ValueSpec) {
	for i, name := range spec.Names {
		if name.IsExported() {
			require.Less(l.t, i, len(spec.Values), "%s: write out the value of %s", l.path, name)
			l.add("%s %s %s = %s", keyword, name, l.text(spec.Type), l.text(spec.Values[i]))
		}
	}
}

func (l *lister) namedType(spec *ast.TypeSpec) {
	if !spec.Name.IsExported() {
		return
	}
	structure, isStruct := spec.Type.(*ast.StructType)
	if !isStruct {
		l.add("type %s %s", spec.Name, l.text(spec.Type))
		return
	}
	l.add("type %s struct", spec.Name)
	for _, field := range structure.Fields.List {
		// An embedded type would export its methods. yamlfile tests that located has none.
		assert.True(l.t, len(field.Names) > 0 || types.ExprString(field.Type) == "located", "%s: %s embeds a type", l.path,
			spec.Name)
		for _, name := range field.Names {
			if name.IsExported() {
				l.add("field %s.%s %s %s", spec.Name, name, l.text(field.Type), promisedTags(field))
			}
		}
	}
}

// promisedTags are a field's name in files and reports, its default and its flags. Its help may change.
func promisedTags(field *ast.Field) (tags string) {
	if field.Tag == nil {
		return ""
	}
	all, _ := strconv.Unquote(field.Tag.Value)
	for _, key := range []string{"json", "default", "flag"} {
		if value := reflect.StructTag(all).Get(key); value != "" && value != "-" {
			tags += fmt.Sprintf(" %s:%q", key, value)
		}
	}
	return tags
}

// typesOf leaves out the names, which no caller depends on.
func (l *lister) typesOf(fields *ast.FieldList) string {
	if fields == nil {
		return ""
	}
	var all []string
	for _, field := range fields.List {
		all = append(all, slices.Repeat([]string{l.text(field.Type)}, max(1, len(field.Names)))...)
	}
	return strings.Join(all, ", ")
}

// text prints a part of an exported declaration, which must name nothing that a program cannot.
func (l *lister) text(expression ast.Expr) string {
	if expression == nil {
		return ""
	}
	for node := range ast.Preorder(expression) {
		if name, isName := node.(*ast.Ident); isName && !name.IsExported() {
			assert.True(l.t, types.Universe.Lookup(name.Name) != nil || l.isPublicImport(name.Name),
				"%s exports the internal %s", l.path, name)
		}
	}
	return types.ExprString(expression)
}

func (l *lister) isPublicImport(name string) bool {
	return slices.ContainsFunc(l.Imports, func(spec *ast.ImportSpec) bool {
		isNamed := spec.Name == nil && path.Base(pathOf(spec)) == name || spec.Name != nil && spec.Name.Name == name
		return isNamed && !strings.Contains(pathOf(spec), "/internal/")
	})
}
