package load

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/sops"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// layer is one source of values for variables.
type layer struct {
	values map[string]any
	origin yamlfile.Origin
	// replaces says that a map in it does not merge with those below.
	replaces bool
	// within, if set, holds the keys at which its value goes into the variable.
	within []string
	// writtenIn is set for values in a bootstrap file, which may hold references.
	writtenIn *scope

	// name is that of its file. into, if set, is the variable that has the file's whole content.
	name, into string
	// encrypted is set for a file that SOPS has encrypted, and decrypted once it has been needed.
	encrypted []byte
	decrypted *layer
}

func readLayer(path, into string) (*layer, error) {
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading variables: %w", err)
	}
	return parseLayer(path, into, text)
}

func parseLayer(name, into string, text []byte) (*layer, error) {
	found := &layer{name: name, into: into}
	origin, mistakes, err := yamlfile.Read(name, text, &found.values, nil)
	found.origin = origin
	delete(found.values, "$schema")
	if sops.IsEncrypted(text) {
		found.encrypted = text
		delete(found.values, "sops")
	}
	if into != "" && found.values != nil {
		found.values = map[string]any{into: found.values}
	}
	return found, errors.Join(append(mistakes, err)...)
}

// value returns what the layer has for a variable, whose default is the example.
func (l *layer) value(ctx context.Context, v *variable, example any) (any, error) {
	data := l.asWritten(v, example, func(written *yamlfile.Node) bool {
		if !v.isSensitive() {
			progress.Warn(ctx, "%v", written.Errorf("YAML changes an unquoted value of %s, as it makes false of no and 10 of "+
				"012; quote it to keep it as written", v.name))
		}
		return v.isSensitive()
	})
	if l.name != "" {
		l.warnOfUnreplaced(ctx, v, data)
	}
	if l.encrypted == nil {
		if sops.HasCiphertext(data) {
			sops.WarnOfCiphertext(ctx, "the variable "+v.name)
		}
		return data, nil
	}
	var plain any
	data = withEncryptedParts(data, nil, func(ctx context.Context, keys []string) (any, error) {
		if err := l.decrypt(ctx); err != nil {
			return nil, err
		}
		if plain == nil {
			plain = l.decrypted.asWritten(v, example, func(*yamlfile.Node) bool { return true })
		}
		part, _ := reference.Descend(plain, keys)
		encrypted, _ := reference.Descend(l.values[v.name], keys)
		return concealChanged(part, encrypted), nil
	})
	if whole, isEncrypted := data.(encryptedPart); isEncrypted {
		return whole(ctx)
	}
	return data, nil
}

func (l *layer) asWritten(v *variable, example any, isText func(*yamlfile.Node) bool) any {
	path := v.name
	if l.into != "" {
		path = ""
	}
	return keepText(l.values[v.name], l.origin.Written(path), example, isText)
}

func (l *layer) warnOfUnreplaced(ctx context.Context, v *variable, data any) {
	for _, ref := range reference.FindInData(data, "") {
		if v.scope.defines(ref.Root, nil) && ref.Root != reference.Output &&
			(ref.Root != reference.Variable || v.scope.variable(ref.Keys[0]) != nil) {
			progress.Warn(ctx, "%v",
				l.origin.Errorf(v.name, "%s stays as it is, since nothing is replaced in a file of variables", ref))
		}
	}
}
