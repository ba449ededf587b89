// Package settings reads the struct tags with which pkg/spec declares each
// setting once, for its flag, file field, default and reference entry:
//
//	json     the field's name in a bootstrap file
//	help     one line on what it does
//	default  its value when unset
//	flag     its flag, then aliases, where not the kebab case of json; "-" for none
//	group    the heading under which help lists the flag
//	path     "true" for paths, which in a file are relative to that file
//	short    "true" on a struct's first field, if a plain text may stand for the struct and give that field
//	expr     "true" for an HCL expression, in which no reference is replaced, or "condition" for one
//	         that empties its struct if it is false
//	optional "true" for a field that stays unset if its reference has no value and the struct's "optional" is true
//	needs    on a kind of step, the kind that must be ready before it
package settings

import (
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"unicode"

	"sigs.k8s.io/yaml"
)

// Setting is one declared field of a struct.
type Setting struct {
	reflect.StructField

	Key     string
	Help    string
	Default string
	Group   string
	// Flags holds the flag's name and then its aliases. It is empty when there is no flag.
	Flags []string
}

// Of returns the settings of a struct type, in declaration order.
func Of(structType reflect.Type) []Setting {
	var all []Setting
	for field := range structType.Fields() {
		key := Key(field)
		if key == "" {
			continue
		}
		setting := Setting{
			StructField: field,
			Key:         key,
			Help:        field.Tag.Get("help"),
			Default:     field.Tag.Get("default"),
			Group:       field.Tag.Get("group"),
		}
		switch flag := field.Tag.Get("flag"); flag {
		case "-":
		case "":
			setting.Flags = []string{Kebab(key)}
		default:
			setting.Flags = strings.Split(flag, ",")
		}
		all = append(all, setting)
	}
	return all
}

// Key returns a field's name in a bootstrap file, or "" if it is no setting.
func Key(field reflect.StructField) string {
	if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "-" {
		return key
	}
	return ""
}

// Kebab turns a camel-case key into a flag's name: tlsCACert into tls-ca-cert.
func Kebab(key string) string {
	isUpper := func(i int) bool { return i >= len(key) || unicode.IsUpper(rune(key[i])) }
	var name strings.Builder
	for i, letter := range key {
		if i > 0 && isUpper(i) && (!isUpper(i-1) || !isUpper(i+1)) {
			name.WriteByte('-')
		}
		name.WriteRune(unicode.ToLower(letter))
	}
	return name.String()
}

// SetDefaults gives each unset field of the struct that target points to its declared default.
func SetDefaults(target any) {
	value := reflect.ValueOf(target).Elem()
	for declared, field := range value.Fields() {
		switch text := declared.Tag.Get("default"); {
		case text == "" || !field.IsZero():
		case field.Kind() == reflect.String:
			field.SetString(text)
		default:
			if err := yaml.Unmarshal([]byte(text), field.Addr().Interface()); err != nil {
				panic(fmt.Sprintf("the default tag of %s.%s does not fit its type: %v", value.Type(), declared.Name, err))
			}
		}
	}
}

// Field returns the field with a key, of the struct that target points to. It is not valid if there is none.
func Field(target reflect.Value, key string) reflect.Value {
	for declared, field := range target.Elem().Fields() {
		if key != "" && Key(declared) == key {
			return field
		}
	}
	return reflect.Value{}
}

// Anchored returns a path as seen from the working directory, given the folder at which it starts.
func Anchored(dir, path string) string {
	if filepath.IsAbs(path) || strings.Contains(path, "://") {
		return path
	}
	return filepath.Join(dir, path)
}

// AnchorPaths makes the relative paths start at a folder, in the struct that target points to and in those that it
// points to or lists. dirOf returns the folder for a field, such as "release.keyring".
func AnchorPaths(target any, dirOf func(field string) string) {
	for declared, field := range reflect.ValueOf(target).Elem().Fields() {
		if !declared.IsExported() || field.IsZero() {
			continue
		}
		anchor := func(value reflect.Value) {
			switch value = reflect.Indirect(value); {
			case value.Kind() == reflect.Struct:
				AnchorPaths(value.Addr().Interface(), func(inner string) string { return dirOf(Key(declared) + "." + inner) })
			case declared.Tag.Get("path") == "true" && value.String() != "":
				value.SetString(Anchored(dirOf(Key(declared)), value.String()))
			}
		}
		if field.Kind() != reflect.Slice {
			anchor(field)
			continue
		}
		for _, item := range field.Seq2() {
			anchor(item)
		}
	}
}
