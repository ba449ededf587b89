package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/workflow"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// manyFlags are the flags of a command that can run on several environments.
type manyFlags struct {
	names       []string
	all         bool
	maxParallel int
	soak        spec.Duration
}

// environmentList is -e for such a command. It takes a list, and may be repeated.
type environmentList struct{ *fileFlags }

func (l environmentList) Set(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		// An unset variable in a script must not pass for a choice.
		if name = strings.TrimSpace(name); name == "" {
			return errors.New("it names no environment")
		}
		if !slices.Contains(l.many.names, name) {
			l.many.names = append(l.many.names, name)
		}
	}
	l.options.Environment = l.many.names[0]
	return nil
}

func (l environmentList) String() string { return strings.Join(l.many.names, ",") }
func (environmentList) Type() string     { return "strings" }

// addMany widens -e to several environments.
func (f *fileFlags) addMany(flags *pflag.FlagSet) {
	environment := flags.Lookup("environment")
	environment.Value, environment.Usage = environmentList{
		f,
	}, "Which of the file's environments to use, each on its context"
	flags.BoolVar(&f.many.all, "all-environments", false, "Use all of the file's environments")
	flags.IntVar(&f.many.maxParallel, "max-parallel", workflow.DefaultMaxParallel, "How many environments may run at once")
	group(flags, "Environments", "environment", "all-environments", "max-parallel")
}

func (f *fileFlags) addSoak(flags *pflag.FlagSet) {
	flags.Var(&f.many.soak, "soak", "Wait this long after each wave of environments, and go on only if it still works")
	group(flags, "Environments", "soak")
}

// isMany reports whether the run is one on several environments, even if they turn out to be one.
func (f *fileFlags) isMany() bool { return f.many.all || len(f.many.names) > 1 || f.many.soak > 0 }

// inEachEnvironment opens the file and calls do, for the one environment or for each of several.
func (s *session) inEachEnvironment(
	ctx context.Context,
	flags *fileFlags,
	do func(*session, context.Context, *workflow.Workflow) error,
) error {
	if flags.many.maxParallel < 1 {
		return fmt.Errorf("--max-parallel: must be at least 1, and is %d", flags.many.maxParallel)
	}
	if !flags.isMany() {
		file, err := s.open(ctx, flags)
		if err != nil {
			return err
		}
		return do(s, ctx, file)
	}
	switch {
	case flags.many.all && len(flags.many.names) > 0:
		return errors.New("-e cannot go with --all-environments")
	case !flags.many.all && len(flags.many.names) == 0:
		return errors.New("--soak is for waves of environments, so it needs -e or --all-environments")
	case s.Mode == engine.Render:
		return errors.New("--dry-run=client prints the objects of one environment, so it takes no more, and no --soak")
	case flags.options.PreviousEnvironment != "":
		return errors.New("--previous-environment is about one cluster, so it needs a run on one environment")
	}
	file, options, err := s.read(ctx, flags)
	if err != nil {
		return err
	}
	return s.RunMany(ctx, file, options, workflow.Many{
		Names: flags.many.names, MaxParallel: flags.many.maxParallel, Soak: time.Duration(flags.many.soak),
		Connection: func() workflow.Setup { return s.connection.clone().setup() },
		Do: func(ctx context.Context, one *workflow.Session, file *workflow.Workflow) error {
			return do(&session{app: s.app, Session: one, runOptions: s.runOptions}, ctx, file)
		},
	})
}
