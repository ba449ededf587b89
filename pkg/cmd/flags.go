package cmd

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Annotations on flags.
const (
	groupAnnotation = "group" // the heading in help
	fieldAnnotation = "field" // the key of the setting
	valueAnnotation = "value" // what stands for the value in help
)

// bindSettings adds a flag for each setting of the spec struct that target
// points to, or only for those with the given keys.
func bindSettings(flags *pflag.FlagSet, target any, keys ...string) {
	settings.SetDefaults(target)
	value := reflect.ValueOf(target).Elem()
	for _, setting := range settings.Of(value.Type()) {
		if len(setting.Flags) == 0 || (len(keys) > 0 && !slices.Contains(keys, setting.Key)) {
			continue
		}
		field := value.FieldByIndex(setting.Index)
		if field.Kind() != reflect.Pointer {
			field = field.Addr()
		} else if field.IsNil() {
			field.Set(reflect.New(field.Type().Elem()))
		}
		name := setting.Flags[0]
		bindValue(flags, field.Interface(), name, setting.Help)
		_ = flags.SetAnnotation(name, fieldAnnotation, []string{setting.Key})
		group(flags, setting.Group, name)
		for _, other := range setting.Flags[1:] {
			alias(flags, name, other)
		}
	}
}

func bindValue(flags *pflag.FlagSet, pointer any, name, help string) {
	switch pointer := pointer.(type) {
	case pflag.Value:
		flags.Var(pointer, name, help)
	case *bool:
		flags.BoolVar(pointer, name, *pointer, help)
	case *int:
		flags.IntVar(pointer, name, *pointer, help)
	case *string:
		flags.StringVar(pointer, name, *pointer, help)
	case *[]string:
		flags.StringSliceVar(pointer, name, *pointer, help)
	case *map[string]string:
		flags.StringToStringVar(pointer, name, *pointer, help)
		nameValue(flags, name, "KEY=VALUE,...")
	default:
		panic(fmt.Sprintf("--%s: no flag can hold a %T", name, pointer))
	}
}

// group lists flags under a heading in help.
func group(flags *pflag.FlagSet, heading string, names ...string) {
	for _, name := range names {
		_ = flags.SetAnnotation(name, groupAnnotation, []string{heading})
	}
}

// nameValue says in help what a flag takes, in place of its type.
func nameValue(flags *pflag.FlagSet, name, value string) {
	_ = flags.SetAnnotation(name, valueAnnotation, []string{value})
}

// alias gives a flag a second name.
func alias(flags *pflag.FlagSet, name, other string) {
	flag := flags.Lookup(name)
	flag.Usage += " (also --" + other + ")"
	flags.AddFlag(
		&pflag.Flag{Name: other, Value: flag.Value, DefValue: flag.DefValue, NoOptDefVal: flag.NoOptDefVal, Hidden: true},
	)
}

// flagsByKey returns the names of the flags that are bound to settings.
func flagsByKey(flags *pflag.FlagSet) map[string]string {
	names := map[string]string{}
	flags.VisitAll(func(flag *pflag.Flag) {
		for _, key := range flag.Annotations[fieldAnnotation] {
			names[key] = flag.Name
		}
	})
	return names
}

// inFlagTerms rewrites the field names in a validation error as the flags that set them.
func inFlagTerms(flags *pflag.FlagSet, err error) error {
	var joined interface{ Unwrap() []error }
	if !errors.As(err, &joined) {
		return err
	}
	var errs []error
	for _, part := range joined.Unwrap() {
		var invalid *spec.FieldError
		if errors.As(part, &invalid) {
			_, name, isOfKind := strings.Cut(invalid.Field, ".")
			if !isOfKind {
				name, _, _ = strings.Cut(invalid.Field, "[")
			}
			if flag, found := flagsByKey(flags)[name]; found {
				name = "--" + flag
			}
			part = fmt.Errorf("%s: %s", name, invalid.Reason)
		}
		errs = append(errs, part)
	}
	return errors.Join(errs...)
}
