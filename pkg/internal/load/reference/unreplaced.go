package reference

import (
	"bytes"
	"context"
	"reflect"
	"regexp"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
)

// nearMiss matches an escape, and what looks like a reference: ${vars.x}, ${ var.x }, ${var.x[0]} or $(var.x).
var nearMiss = regexp.MustCompile(
	`(?i)\$\$\{|\$(?:\{\s*(?:var|variable|step)s?\s*\.[^{}\n]*\}|\((?:var|step)s?\.[\w.-]+\))`,
)

// NearMisses returns a warning, with its file and line, for each text in a struct that looks like a reference and is
// none.
func NearMisses[T any, P holder[T]](original T) (warnings []error) {
	origin := *yamlfile.OriginOf(P(&original))
	r := resolver{origin: origin, lookup: func(Reference) (Value, error) { return Value{Unknown: true}, nil }}
	r.visit = func(text, path string) {
		for _, found := range nearMiss.FindAllString(text, -1) {
			if found != escape && !Is(found) {
				warnings = append(warnings, origin.Errorf(path,
					"%s is not replaced; a reference is written ${var.NAME} or ${step.STEP.OUTPUT}, and $${ is plain text", found))
			}
		}
	}
	r.walk(reflect.ValueOf(&original).Elem(), "")
	return warnings
}

type declaredKey struct{}

// WithDeclared returns a context in which WarnOfUnreplaced knows which references have a meaning in the run's file.
func WithDeclared(ctx context.Context, isDeclared func(Reference) bool) context.Context {
	return context.WithValue(ctx, declaredKey{}, isDeclared)
}

// WarnOfUnreplaced warns of the first use of each declared variable or step in a file that is read as it is.
func WarnOfUnreplaced(ctx context.Context, name string, text []byte) {
	isDeclared, _ := ctx.Value(declaredKey{}).(func(Reference) bool)
	if isDeclared == nil || !bytes.Contains(text, []byte("${")) {
		return
	}
	warned, number := map[string]bool{}, 0
	for line := range bytes.Lines(text) {
		if number++; !bytes.Contains(line, []byte("${")) || bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) {
			continue
		}
		for _, found := range pattern.FindAllString(string(line), -1) {
			if found != escape && !warned[found] && isDeclared(parse(found)) {
				warned[found] = true
				progress.Warn(ctx, "%s:%d: %s stays as it is, since references are replaced only in the bootstrap file",
					name, number, found)
			}
		}
	}
}
