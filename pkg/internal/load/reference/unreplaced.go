package reference

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"reflect"
	"regexp"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
)

// nearMiss matches an escape, and what looks like a reference: ${vars.x}, ${ var.x }, ${{ var.x }}, ${upper(var.x)},
// $(var.x), or one that is not closed.
var nearMiss = regexp.MustCompile(`(?i)\$\$\{|\$\((?:var|step)s?\.[\w.-]+\)|` +
	`\$\{\{?(?:[^{}\n]*[^\w.{}\n-])?(?:vars?|variables?|steps?|environment|each|self)\s*[.[][^{}\n]*\}*`)

func nearMissesIn(text string) (warnings []string) {
	for _, found := range nearMiss.FindAllString(text, -1) {
		// A reference may be followed by the braces of a JSON text.
		if at := pattern.FindStringIndex(found); at == nil || at[0] > 0 {
			warnings = append(warnings, found+" is not replaced; a reference is written ${var.NAME}, ${var.LIST.0} or "+
				"${step.STEP.OUTPUT}, and logic goes into a variable's expr. To keep it as text, write $${")
		}
	}
	return warnings
}

// NearMisses returns a warning, with its file and line, for each text in a struct that looks like a reference and is
// none.
func NearMisses[T any, P holder[T]](original T) (warnings []error) {
	origin := *yamlfile.OriginOf(P(&original))
	r := resolver{origin: origin, lookup: func(Reference) (Value, error) { return Value{Unknown: true}, nil }}
	r.visit = func(text, path string) {
		for _, warning := range nearMissesIn(text) {
			warnings = append(warnings, origin.Errorf(path, "%s", warning))
		}
	}
	r.walk(reflect.ValueOf(&original).Elem(), "")
	return warnings
}

// WarnOfUnreplaced warns of the first use of each reference that has a meaning, in a file that is read as it is.
func WarnOfUnreplaced(ctx context.Context, name string, text []byte) {
	step, inFile := ctx.Value(stepKey{}).(InStep)
	if !inFile {
		return
	}
	for line, ref := range InText(text) {
		if step.IsDefined(ref) {
			progress.Warn(ctx, "%s:%d: %s stays as it is, since references in a file are replaced only with substitute: true",
				name, line, ref)
		}
	}
}

// InText returns the first use of each reference in a file that has not been parsed, with its line.
// It passes over the lines that are comments.
func InText(text []byte) iter.Seq2[int, Reference] {
	return func(yield func(int, Reference) bool) {
		seen, number := map[string]bool{escape: true}, 0
		for line := range bytes.Lines(text) {
			if number++; !bytes.Contains(line, []byte("${")) || bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) {
				continue
			}
			for _, found := range pattern.FindAllString(string(line), -1) {
				if !seen[found] && !yield(number, parse(found)) {
					return
				}
				seen[found] = true
			}
		}
	}
}

// WarningOfUndefined returns what to say of a reference that means nothing where it is. That is "" unless it has one of
// the forms that are likelier a slip than another program's use of the same words.
func WarningOfUndefined(ref Reference) string {
	field := map[string]string{
		"environment name": "environments", "each key": "forEach",
		"each value": "forEach",
	}[string(ref.Root)+" "+ref.Keys[0]]
	if field == "" {
		return ""
	}
	return fmt.Sprintf("%s stays as it is, since it counts only with %s; to say that this is meant, write $${", ref, field)
}
