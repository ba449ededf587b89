package reference

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
)

// Value is what a reference stands for.
type Value struct {
	// Data has a Secret in place of each scalar that is sensitive.
	Data any
	// Unknown says that there is no Data yet. After names the steps that it waits for, as far as they are known.
	Unknown bool
	After   []string
	// Files holds the paths of those that an expression may read to make it.
	Files []string
	// Undefined says that the reference means nothing here, and is plain text.
	Undefined bool
}

// Secret is a scalar that must not be shown.
type Secret struct{ Data any }

// NoValueError says that a variable, a key or an output has no value, which try and optional may pass over.
type NoValueError struct{ error }

// NoValue returns a NoValueError.
func NoValue(format string, args ...any) error { return NoValueError{fmt.Errorf(format, args...)} }

// IsNoValue reports whether an error is a NoValueError, and nothing else.
func IsNoValue(err error) bool {
	return err != nil && !slices.ContainsFunc(yamlfile.Split(err), func(part error) bool {
		return !errors.As(part, new(NoValueError)) || errors.As(part, new(definiteError))
	})
}

type definiteError struct{ error }

func (e definiteError) Unwrap() error { return e.error }

// Definite returns an error that nothing may pass over. A variable that is made from one without a value is a mistake,
// and does not itself lack a value.
func Definite(err error) error {
	parts := yamlfile.Split(err)
	for i, part := range parts {
		if IsNoValue(part) {
			parts[i] = definiteError{part}
		}
	}
	return errors.Join(parts...)
}

// Conceal returns a copy of a value in which every scalar is a Secret.
func Conceal(value any) any {
	return MapScalars(value, func(scalar any) any {
		if _, isSecret := scalar.(Secret); isSecret || scalar == nil {
			return scalar
		}
		return Secret{scalar}
	})
}

// Reveal returns a copy of a value with plain scalars, and those of them that are secret.
func Reveal(value any) (plain any, secrets []any) {
	plain = MapScalars(value, func(scalar any) any {
		if secret, isSecret := scalar.(Secret); isSecret {
			scalar, secrets = secret.Data, append(secrets, secret.Data)
		}
		return scalar
	})
	return plain, secrets
}

// MapScalars returns a copy of a tree of maps and lists with each scalar replaced.
func MapScalars(value any, replace func(any) any) any {
	switch value := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, item := range value {
			copied[key] = MapScalars(item, replace)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = MapScalars(item, replace)
		}
		return copied
	default:
		return replace(value)
	}
}

// Descend returns what keys lead to within a value.
func Descend(value any, keys []string) (found any, ok bool) {
	for _, key := range keys {
		switch tree := value.(type) {
		case map[string]any:
			if value, ok = tree[key]; !ok {
				return nil, false
			}
		case []any:
			i, err := strconv.Atoi(key)
			if err != nil || i < 0 || i >= len(tree) {
				return nil, false
			}
			value = tree[i]
		default:
			return nil, false
		}
	}
	return value, true
}

// MaxSize bounds the values that go into one step or one variable.
const MaxSize = 32 << 20

// Size returns about how much memory a copy of a value takes.
func Size(value any) int {
	size := 32
	switch value := value.(type) {
	case string:
		size += len(value)
	case Secret:
		return Size(value.Data)
	case []any:
		for _, item := range value {
			size += Size(item)
		}
	case map[string]any:
		for key, item := range value {
			size += Size(key) + Size(item)
		}
	}
	return size
}
