package load

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Variables reads each of a file's variables when it is first needed, and only once. It is not safe for concurrent use.
type Variables struct {
	file    *spec.Bootstrap
	secrets *redact.Redactor
	// given holds the values from flags and variable files.
	given map[string]any
	read  map[string]variable
	// size is that of all that have been read.
	size int
}

const maxVariablesSize = 4 * reference.MaxSize

type variable struct {
	value reference.Value
	err   error
}

// NewVariables reads the files of variables, and refuses a variable that the bootstrap file does not declare.
func NewVariables(
	ctx context.Context,
	file *spec.Bootstrap,
	given Given,
	secrets *redact.Redactor,
) (*Variables, error) {
	values, err := given.read(ctx, file.Vars)
	return &Variables{file: file, secrets: secrets, given: values, read: map[string]variable{}}, err
}

// Lookup returns the value of a reference to a variable.
func (v *Variables) Lookup(ctx context.Context, ref reference.Reference) (reference.Value, error) {
	name := ref.Keys[0]
	if _, known := v.read[name]; !known {
		v.read[name] = variable{err: fmt.Errorf("the variable %s depends on itself", name)}
		value, err := v.readOne(ctx, name)
		if v.size += reference.Size(value.Data); v.size > maxVariablesSize && err == nil {
			value, err = reference.Value{}, fmt.Errorf("with %s, the variables pass the limit of %d MiB", name,
				maxVariablesSize>>20)
		}
		if value.Sensitive {
			v.secrets.Declare(value.Data)
		}
		v.read[name] = variable{value, err}
	}
	found := v.read[name]
	if found.err != nil {
		return reference.Value{}, found.err
	}
	var ok bool
	if found.value.Data, ok = reference.Descend(found.value.Data, ref.Keys[1:]); !ok {
		return reference.Value{}, fmt.Errorf("%s: the variable has no such key", ref)
	}
	return found.value, nil
}

// NeedsCommand reports whether reading a variable would run a command, its own or that of one that it uses.
func (v *Variables) NeedsCommand(name string) bool { return v.needsCommand(name, map[string]bool{}) }

func (v *Variables) needsCommand(name string, seen map[string]bool) bool {
	_, given := v.given[name]
	if _, read := v.read[name]; given || read || seen[name] {
		return false
	}
	seen[name] = true
	uses, _ := reference.Find(v.file.Vars[name])
	return len(v.file.Vars[name].Command) > 0 || slices.ContainsFunc(uses, func(ref reference.Reference) bool {
		return v.needsCommand(ref.Keys[0], seen)
	})
}

func (v *Variables) readOne(ctx context.Context, name string) (value reference.Value, err error) {
	declared := v.file.Vars[name]
	value.Sensitive = declared.Sensitive
	data, given := v.given[name]
	if !given {
		declared, err = reference.Resolve(declared, func(ref reference.Reference) (reference.Value, error) {
			return v.Lookup(ctx, ref)
		}, v.secrets)
		if err != nil {
			return value, err
		}
		var text string
		if text, given, err = v.fromSource(ctx, declared); err != nil {
			return value, fmt.Errorf("reading the variable %s: %w", name, err)
		}
		data = text
	}
	switch text, isText := data.(string); {
	case !given && declared.Default == nil:
		return value, missing(name, declared)
	case !given:
		value.Data = declared.Default
	case isText:
		if value.Data, err = likeDefault(text, declared.Default); err != nil {
			return value, fmt.Errorf("the variable %s %w", name, err)
		}
	default:
		value.Data = data
	}
	return value, nil
}

// likeDefault reads text as the type of a variable's default, so that --var operators=false is not the text "false".
func likeDefault(text string, example any) (any, error) {
	if _, isText := example.(string); isText || example == nil {
		return text, nil
	}
	var parsed any
	_, mistakes, err := yamlfile.Read("", []byte(text), &parsed, nil)
	if err != nil || len(mistakes) > 0 || typeName(parsed) != typeName(example) {
		return nil, fmt.Errorf("must be %s, as its default is", typeName(example))
	}
	return parsed, nil
}

func typeName(value any) string {
	if _, isText := value.(string); isText || value == nil {
		return "text"
	}
	switch reflect.TypeOf(value).Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.Map:
		return "a map"
	case reflect.Slice:
		return "a list"
	default:
		return "a number"
	}
}

func missing(name string, declared spec.Variable) error {
	described, how := name, fmt.Sprintf("use --var %s=VALUE or --var-file", name)
	if declared.Description != "" {
		described += " (" + declared.Description + ")"
	}
	if declared.Env != "" {
		how = "set " + declared.Env + " in the environment, or " + how
	}
	return fmt.Errorf("the variable %s has no value: %s", described, how)
}
