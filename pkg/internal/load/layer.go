package load

import (
	"context"
	"errors"
	"fmt"
	"io"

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

	// name and encrypted are set for a file that SOPS has encrypted, and decrypted once it has been needed.
	name      string
	encrypted []byte
	decrypted *layer
}

func readLayer(path string, stdin io.Reader) (*layer, error) {
	var text []byte
	var err error
	if path == "-" && stdin != nil {
		path = "stdin"
		text, err = textfile.Read(path, stdin)
	} else {
		text, err = textfile.ReadFile(path)
	}
	if err != nil {
		return nil, fmt.Errorf("reading variables: %w", err)
	}
	found, err := parseLayer(path, text)
	if err == nil && sops.IsEncrypted(text) {
		found.name, found.encrypted = path, text
		delete(found.values, "sops")
	}
	return found, err
}

func parseLayer(name string, text []byte) (*layer, error) {
	found := &layer{}
	origin, mistakes, err := yamlfile.Read(name, text, &found.values, nil)
	found.origin = origin
	delete(found.values, "$schema")
	return found, errors.Join(append(mistakes, err)...)
}

// value returns what the layer has for a variable, whose default is the example. A file is decrypted only for a
// value that is encrypted, so that a run which needs no secrets needs no key.
func (l *layer) value(ctx context.Context, v *variable, example any) (any, error) {
	data, written := l.values[v.name], l.origin.Written(v.name)
	encrypted := l.encrypted != nil && hasCiphertext(data)
	if encrypted {
		if err := l.decrypt(ctx); err != nil {
			return nil, err
		}
		data, written = l.decrypted.values[v.name], l.decrypted.origin.Written(v.name)
	}
	if l.encrypted == nil && hasCiphertext(data) {
		sops.WarnOfCiphertext(ctx, "the variable "+v.name)
	}
	data = keepText(data, written, example, func(written *yamlfile.Node) bool {
		if !v.isSensitive() && !encrypted {
			progress.Warn(ctx, "%v", written.Errorf("YAML changes an unquoted value of %s, as it makes false of no "+
				"and 10 of 012; quote it to keep it as written", v.name))
		}
		return v.isSensitive() || encrypted
	})
	if encrypted {
		return concealChanged(data, l.values[v.name]), nil
	}
	return data, nil
}

func (l *layer) decrypt(ctx context.Context) error {
	if l.decrypted != nil {
		return nil
	}
	file, err := sops.Decrypt(ctx, l.name, l.encrypted)
	if err != nil {
		return err
	}
	found, err := parseLayer(l.name, file.Text)
	if err != nil {
		return fmt.Errorf("%s does not hold a map of variables once it is decrypted", l.name)
	}
	l.decrypted = found
	return nil
}

func hasCiphertext(data any) (found bool) {
	reference.MapScalars(data, func(scalar any) any {
		found = found || sops.IsCiphertext(scalar)
		return nil
	})
	return found
}

// concealChanged makes a Secret of each part of a value that its encrypted form has as ciphertext. A list is one part.
func concealChanged(plain, encrypted any) any {
	entries, isMap := plain.(map[string]any)
	others, _ := encrypted.(map[string]any)
	switch {
	case !hasCiphertext(encrypted):
		return plain
	case !isMap || others == nil:
		return reference.Conceal(plain)
	}
	concealed := map[string]any{}
	for key, item := range entries {
		concealed[key] = concealChanged(item, others[key])
	}
	return concealed
}
