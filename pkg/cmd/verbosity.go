package cmd

import (
	"context"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/spf13/pflag"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
)

const (
	// requestsLevel is the level from which client-go logs each request.
	requestsLevel = 6
	// highestLevel keeps client-go from logging bodies, which hold Secrets that the run has not read yet.
	highestLevel = 7
)

// verbosity is kubectl's -v, and Helm's --debug.
type verbosity struct {
	level int
	debug bool
}

func (v *verbosity) addFlags(flags *pflag.FlagSet) {
	flags.IntVarP(&v.level, "v", "v", 0,
		"Print more: 2 for each step's decision, 4 for downloads, 6 for requests, 7 for their headers")
	nameValue(flags, "v", "level")
}

// withLogger returns a context whose log lines go to its progress listener, which masks them.
func (v *verbosity) withLogger(ctx context.Context) context.Context {
	level := min(v.level, highestLevel)
	if v.debug {
		level = max(level, requestsLevel)
	}
	if level <= 0 {
		return ctx
	}
	note := func(_, line string) { progress.Note(ctx, "%s", line) }
	return logr.NewContext(ctx, funcr.New(note, funcr.Options{Verbosity: level}))
}
