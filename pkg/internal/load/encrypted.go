package load

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/sops"
)

// encryptedPart stands in a variable's value until that part is used, so that a run which needs no secrets needs no
// key.
type encryptedPart func(context.Context) (any, error)

func (l *layer) decrypt(ctx context.Context) error {
	if l.decrypted != nil {
		return nil
	}
	file, err := sops.Decrypt(ctx, l.name, l.encrypted)
	if err != nil {
		return err
	}
	found, err := parseLayer(l.name, l.into, file.Text)
	if err != nil {
		return fmt.Errorf("%s does not hold a map of variables once it is decrypted", l.name)
	}
	l.decrypted = found
	return nil
}

// withEncryptedParts puts an encryptedPart in place of each ciphertext. A list that has any is one part.
func withEncryptedParts(data any, keys []string, decrypt func(ctx context.Context, keys []string) (any, error)) any {
	entries, isMap := data.(map[string]any)
	switch {
	case !sops.HasCiphertext(data):
		return data
	case !isMap:
		return encryptedPart(func(ctx context.Context) (any, error) { return decrypt(ctx, keys) })
	}
	parts := map[string]any{}
	for key, item := range entries {
		parts[key] = withEncryptedParts(item, append(slices.Clip(keys), key), decrypt)
	}
	return parts
}

// concealChanged makes a Secret of each part of a value that its encrypted form has as ciphertext.
func concealChanged(plain, encrypted any) any {
	if !sops.HasCiphertext(encrypted) {
		return plain
	}
	switch plain := plain.(type) {
	case map[string]any:
		if others, isMap := encrypted.(map[string]any); isMap {
			concealed := map[string]any{}
			for key, item := range plain {
				concealed[key] = concealChanged(item, others[key])
			}
			return concealed
		}
	case []any:
		// SOPS turns a comment in a list into an item, and then it is not known which items match.
		if others, _ := encrypted.([]any); len(others) == len(plain) {
			concealed := make([]any, len(plain))
			for i, item := range plain {
				concealed[i] = concealChanged(item, others[i])
			}
			return concealed
		}
	}
	return reference.Conceal(plain)
}

// descend is reference.Descend for a variable's value. It decrypts what the keys lead through and to.
func descend(ctx context.Context, data any, keys []string) (found any, ok bool, err error) {
	for i := range keys {
		if part, isEncrypted := data.(encryptedPart); isEncrypted {
			if data, err = part(ctx); err != nil {
				return nil, false, err
			}
		}
		if data, ok = reference.Descend(data, keys[i:i+1]); !ok {
			return nil, false, nil
		}
	}
	found = reference.MapScalars(data, func(scalar any) any {
		if part, isEncrypted := scalar.(encryptedPart); isEncrypted && err == nil {
			scalar, err = part(ctx)
		}
		return scalar
	})
	return found, true, err
}
