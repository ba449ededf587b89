package cmd

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// releaseFlags are the flags that do not map onto one setting of a release.
type releaseFlags struct {
	list, sensitive, sensitiveEnv, sensitiveFile []string
	passwordEnv, passwordFile                    string
	passwordStdin                                bool
	postrender                                   spec.Postrender
}

func (f *releaseFlags) add(flags *pflag.FlagSet, settings *spec.Release, helm *values.Flags) {
	flags.StringSliceVarP(&settings.ValuesFiles, "values", "f", nil,
		"A values file, a URL, or - for stdin; later ones win")
	group(flags, "Values", "values")
	for _, flag := range []struct {
		target            *[]string
		name, value, help string
	}{
		{&helm.Set, "set", "KEY=VALUE", "Set a value, or several with commas, as in Helm"},
		{&helm.String, "set-string", "KEY=VALUE", "Set a string"},
		{&helm.JSON, "set-json", "KEY=JSON", "Set a value of any type, or merge a whole JSON object"},
		{&helm.File, "set-file", "KEY=FILE", "Set a string to a file's content"},
		{&helm.Literal, "set-literal", "KEY=VALUE", "Set a string exactly as written"},
		{&f.list, "set-list", "KEY=A,B", "Set a list"},
		{&f.sensitive, "set-sensitive", "KEY=VALUE", "Set a value that is never shown, and never split on commas"},
		{&f.sensitiveEnv, "set-sensitive-env", "KEY=VARIABLE", "Set a sensitive string from the environment"},
		{&f.sensitiveFile, "set-sensitive-file", "KEY=FILE", "Set a sensitive string from a file, or from stdin with -"},
	} {
		flags.StringArrayVar(flag.target, flag.name, nil, flag.help)
		group(flags, "Values", flag.name)
		nameValue(flags, flag.name, flag.value)
	}

	flags.StringVar(&f.passwordEnv, "repository-password-env", "", "Read the password from this environment variable")
	flags.StringVar(&f.passwordFile, "repository-password-file", "", "Read the password from this file")
	flags.BoolVar(&f.passwordStdin, "repository-password-stdin", false, "Read the password from stdin")
	for _, source := range []string{"env", "file", "stdin"} {
		group(flags, "Repository", "repository-password-"+source)
		alias(flags, "repository-password-"+source, "password-"+source)
	}

	flags.StringVar(&f.postrender.BinaryPath, "postrender", "",
		"A program that rewrites the rendered manifest; with Helm 4, also the name of a Helm plugin")
	flags.StringArrayVar(&f.postrender.Args, "postrender-args", nil, "An argument for that program; repeat it for more")
	alias(flags, "postrender", "post-renderer")
	alias(flags, "postrender-args", "post-renderer-args")
}

// resolve reads what the flags point to, and puts it in settings.
func (f *releaseFlags) resolve(settings *spec.Release, stdin func() ([]byte, error)) error {
	if f.postrender.BinaryPath != "" || len(f.postrender.Args) > 0 {
		settings.Postrender = &f.postrender
	}
	fromFile := func(path string) (string, error) { return readSecret(path, stdin) }
	for _, source := range []struct {
		flag, kind string
		uses       []string
		read       func(string) (string, error)
	}{
		{"--set-sensitive", "auto", f.sensitive, func(value string) (string, error) { return value, nil }},
		{"--set-sensitive-env", "string", f.sensitiveEnv, readVariable},
		{"--set-sensitive-file", "string", f.sensitiveFile, fromFile},
	} {
		for _, use := range source.uses {
			key, from, found := cutKey(use)
			if !found {
				return fmt.Errorf("%s needs KEY=..., and got no equals sign", source.flag)
			}
			value, err := source.read(from)
			if err != nil {
				return fmt.Errorf("%s %s: %w", source.flag, key, err)
			}
			settings.SetSensitive = append(settings.SetSensitive, spec.Value{Name: key, Value: value, Type: source.kind})
		}
	}
	for _, use := range f.list {
		key, items, found := cutKey(use)
		if !found {
			return fmt.Errorf("--set-list %s: write KEY=A,B", use)
		}
		settings.SetList = append(settings.SetList,
			spec.ListValue{Name: key, Value: strings.FieldsFunc(items, func(r rune) bool { return r == ',' })})
	}
	return f.resolvePassword(settings, fromFile)
}

func (f *releaseFlags) resolvePassword(settings *spec.Release, fromFile func(string) (string, error)) (err error) {
	var sources int
	for _, given := range []bool{
		settings.RepositoryPassword != "", f.passwordEnv != "", f.passwordFile != "",
		f.passwordStdin,
	} {
		if given {
			sources++
		}
	}
	switch {
	case sources > 1:
		err = errors.New("it is given in more than one way")
	case f.passwordEnv != "":
		settings.RepositoryPassword, err = readVariable(f.passwordEnv)
	case f.passwordFile != "":
		settings.RepositoryPassword, err = fromFile(f.passwordFile)
	case f.passwordStdin:
		settings.RepositoryPassword, err = fromFile("-")
	}
	if err != nil {
		return fmt.Errorf("the repository's password: %w", err)
	}
	return nil
}

// cutKey splits KEY=VALUE at the first equals sign that no backslash escapes.
func cutKey(text string) (key, value string, found bool) {
	at := strings.Index(strings.ReplaceAll(text, `\=`, "  "), "=")
	if at < 0 {
		return "", "", false
	}
	return text[:at], text[at+1:], true
}

func readVariable(name string) (string, error) {
	value, set := os.LookupEnv(name)
	if !set {
		return "", fmt.Errorf("the environment variable %s is not set", name)
	}
	return value, nil
}

func readSecret(path string, stdin func() ([]byte, error)) (string, error) {
	read := func() ([]byte, error) { return textfile.ReadFileBytes(path, textfile.MaxSize) }
	if path == "-" {
		read = stdin
	}
	content, err := read()
	if err != nil {
		return "", err
	}
	return textfile.Secret(path, content)
}

// readStdinOnce returns a function that reads stdin, and refuses to a second time, when it would find nothing.
func (a *app) readStdinOnce() func() ([]byte, error) {
	var used bool
	return func() ([]byte, error) {
		if used {
			return nil, errors.New("stdin can be read only once, and two flags name it")
		}
		used = true
		return textfile.ReadBytes("stdin", a.Streams.In, textfile.MaxSize)
	}
}
