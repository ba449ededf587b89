package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/savedplan"
)

// savePlan is plan --out.
func (a *app) savePlan(ctx context.Context, flags *fileFlags, path string) error {
	return a.run(ctx, &flags.runFlags, func(ctx context.Context, s *session) error {
		switch {
		case s.Mode != engine.Preview:
			return errors.New("--out needs the cluster, so it cannot go with --dry-run=client")
		case path == "-":
			return errors.New("--out needs a file, since stdout has the plan as it is shown")
		}
		if err := savedplan.CheckPath(path); err != nil {
			return fmt.Errorf("--out: %w", err)
		}
		file, err := s.open(ctx, flags)
		if err != nil {
			return err
		}
		plan, err := file.Save(ctx)
		if err != nil {
			return err
		}
		if plan == nil {
			return errors.New("the plan is not saved, since a step has failed")
		}
		plan.Flags.Filename = flags.path
		for _, flag := range flags.savedIn(&plan.Flags) {
			flag.saved.Set(flag.given)
		}
		return plan.Write(path)
	})
}

// applySaved is apply --plan.
func (a *app) applySaved(ctx context.Context, flags *fileFlags, path string) error {
	plan, err := savedplan.Read(path)
	if err == nil {
		err = flags.takeFrom(plan.Flags)
	}
	// The run is for the report, which scripts get however early it ends.
	return a.run(ctx, &flags.runFlags, func(ctx context.Context, s *session) error {
		if err != nil {
			return err
		}
		if s.Mode != engine.Apply {
			return errors.New("--plan cannot go with --dry-run; plan shows what would change now")
		}
		file, err := s.open(ctx, flags)
		if err != nil {
			return err
		}
		return file.ApplySaved(ctx, plan)
	})
}

// savedFlag is a flag that decides what a plan does, and its place in a saved one.
type savedFlag struct {
	name         string
	given, saved reflect.Value
}

func pairOf[T any](name string, given, saved *T) savedFlag {
	return savedFlag{name, reflect.ValueOf(given).Elem(), reflect.ValueOf(saved).Elem()}
}

func (f *fileFlags) savedIn(saved *savedplan.Flags) []savedFlag {
	return []savedFlag{
		pairOf("environment", &f.options.Environment, &saved.Environment),
		pairOf("previous-environment", &f.options.PreviousEnvironment, &saved.PreviousEnvironment),
		pairOf("only", &f.options.Only, &saved.Only),
		pairOf("selector", &f.options.Selectors, &saved.Selectors),
		pairOf("skip", &f.options.Skip, &saved.Skip),
		pairOf("forget", &f.options.Forget, &saved.Forget),
		pairOf("no-needs", &f.options.NoNeeds, &saved.NoNeeds),
		pairOf("prune", &f.options.Prune, &saved.Prune),
		pairOf("force", &f.force, &saved.Force),
		pairOf("allow-data-loss", &f.allowDataLoss, &saved.AllowDataLoss),
		pairOf("skip-unsupported", &f.skipUnsupported, &saved.SkipUnsupported),
	}
}

// takeFrom gives an apply the flags of its plan, and refuses others. Only the file may be elsewhere by now.
func (f *fileFlags) takeFrom(saved savedplan.Flags) error {
	var differing []string
	for _, flag := range f.savedIn(&saved) {
		if !flag.given.IsZero() && !reflect.DeepEqual(flag.given.Interface(), flag.saved.Interface()) {
			differing = append(differing, "--"+flag.name)
		}
		flag.given.Set(flag.saved)
	}
	if len(differing) > 0 {
		return fmt.Errorf("the saved plan was not made with this %s; apply --plan takes those flags from the plan",
			strings.Join(differing, " and "))
	}
	if f.path == "" && saved.Filename == "-" {
		return errors.New("the saved plan was made from stdin; give the same file with -f")
	}
	f.path = cmp.Or(f.path, saved.Filename)
	return nil
}
