// Package localonly keeps a check of a file to what is on disk. The code that downloads, decrypts or runs a program
// asks here first, so that no step can go round it.
package localonly

import (
	"context"
	"fmt"
	"strings"
)

// mark ends the reason in a refusal. It is looked for in the text, since masking and libraries keep only that.
const mark = ", which validate does without"

type key struct{}

// With returns a context in which nothing is downloaded, decrypted or run.
func With(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, true) }

// Is reports whether a context comes from With.
func Is(ctx context.Context) bool { return ctx.Value(key{}) != nil }

// Refuse returns a Refusal in a context from With, and else nil.
func Refuse(ctx context.Context, needed string) error {
	if !Is(ctx) {
		return nil
	}
	return Refusal(needed)
}

// Refusal returns the error for what cannot be checked, and need not be wrong. needed is what that would take.
func Refusal(needed string) error { return fmt.Errorf("it needs %s%s", needed, mark) }

// IsRefusal reports whether an error comes from a Refusal.
func IsRefusal(err error) bool { return err != nil && strings.Contains(err.Error(), mark) }

// Reason returns the text of an error up to the end of its Refusal. What follows is advice for a real failure.
func Reason(err error) string {
	reason, _, _ := strings.Cut(err.Error(), mark)
	return reason
}
