package settings

import "context"

type flagsKey struct{}

// WithFlags returns a context in which hints name flags, and not the fields of a file.
// flags holds the name of the command's flag for each setting's key.
func WithFlags(ctx context.Context, flags map[string]string) context.Context {
	return context.WithValue(ctx, flagsKey{}, flags)
}

// Name returns what the user calls a setting: --catalog-image in a command, and catalogImage in a file.
func Name(ctx context.Context, key string) string {
	flags, inCommand := ctx.Value(flagsKey{}).(map[string]string)
	switch {
	case !inCommand:
		return key
	case flags[key] != "":
		return "--" + flags[key]
	default:
		return "--" + Kebab(key)
	}
}

// Enabled returns how the user turns a setting on: --create-namespace, or createNamespace: true.
func Enabled(ctx context.Context, key string) string {
	if name := Name(ctx, key); name != key {
		return name
	}
	return Assignment(ctx, key, "true")
}

// Assignment returns how the user gives a setting a value: --net-host=false, or netHost: false.
func Assignment(ctx context.Context, key, value string) string {
	if name := Name(ctx, key); name != key {
		return name + "=" + value
	}
	return key + ": " + value
}

// Either returns the hint that works where the user is.
func Either(ctx context.Context, inCommand, inFile string) string {
	if ctx.Value(flagsKey{}) != nil {
		return inCommand
	}
	return inFile
}
