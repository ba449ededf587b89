package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/lockfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// sourceUser is a step that may have sources, in one environment.
type sourceUser struct {
	*step

	w *Workflow
}

// sourceUsers returns those of the environment that the options name, or else of all.
func (s *Session) sourceUsers(
	ctx context.Context,
	file *spec.Bootstrap,
	options Options,
) (all []sourceUser, err error) {
	if options.Variables, err = options.Variables.Buffered(); err != nil {
		return nil, err
	}
	for _, options.Environment = range environmentsOf(file, options) {
		loaded, err := load.Open(ctx, file, options.Options, s.Runner.Secrets)
		if err != nil {
			return nil, inEnvironment(err, options.Environment)
		}
		w := s.ofLoaded(loaded, options, s.factoryFor(file, loaded))
		if err := w.checkListsSteps(); err != nil {
			return nil, err
		}
		for _, one := range w.steps {
			bare, _ := w.resolveField(ctx, one, spec.Step{Enabled: one.Enabled}, "enabled", w.lenient())
			_ = w.readAbsent(ctx, one, w.lenient()) // An apply says what is wrong with these two.
			one.isDisabled = bare.Enabled != nil && !*bare.Enabled
			all = append(all, sourceUser{one, w})
		}
	}
	return all, nil
}

// environmentsOf returns the one that the options name, or else all. A file without any has one, whose name is empty.
func environmentsOf(file *spec.Bootstrap, options Options) []string {
	if options.Environment != "" || len(file.Environments) == 0 {
		return []string{options.Environment}
	}
	return slices.Sorted(maps.Keys(file.Environments))
}

// downloadAll gets the sources of steps side by side, and returns the error of each.
func (s *Session) downloadAll(
	ctx context.Context,
	users []sourceUser,
	lockFor func(sourceUser) lockfile.Resolver,
	found *findings,
) []error {
	errs, _ := parallel.Map(users, func(user sourceUser) (failure, _ error) {
		if user.isAbsent {
			return nil, nil
		}
		runner := *s.Runner
		runner.Lock, runner.Listener = lockFor(user), func(event progress.Event) {
			if event.Kind == progress.KindNote {
				event.Kind = progress.KindWarning
			}
			found.hear(event)
		}
		unknown, err := user.w.download(ctx, user.step, &runner)
		for _, field := range unknown {
			found.note(Finding{Severity: Warning, Step: user.Name, Err: user.errorf(
				field,
				"step %s: %s depends on an output, so it cannot be locked; an apply fails if it names a download",
				user.Name,
				field,
			)})
		}
		if _, isLocated := errors.AsType[*yamlfile.LineError](err); err != nil && !isLocated {
			err = user.errorf("", "step %s: %w", user.Name, err)
		}
		return err, nil
	})
	return errs
}

// concludeDownloads prints the warnings, and returns the errors, each once for all environments. A disabled step only
// warns, since it may lack its variables.
func concludeDownloads(ctx context.Context, users []sourceUser, errs []error, found *findings) error {
	var all Validation
	all.add("", nil, found.all)
	for i, err := range errs {
		if err == nil {
			continue
		}
		one := Finding{Severity: Mistake, Step: users[i].Name, Err: err}
		if users[i].isDisabled {
			one.Severity, one.Err = Warning, fmt.Errorf("leaving out a disabled step: %w", err)
		}
		all.add(users[i].w.Environment, nil, []Finding{one})
	}
	for _, warning := range all.Findings(Warning) {
		progress.Warn(ctx, "%s", warning)
	}
	return cmp.Or(context.Cause(ctx), all.Err())
}

func inEnvironment(err error, environment string) error {
	if environment == "" {
		return err
	}
	return errors.New(Finding{Err: err, Environments: []string{environment}}.String())
}

// downloadTwice tries the steps that have failed once more, after calling between. A mirror that cannot be reached from
// here passes once another environment has fetched the same.
func (s *Session) downloadTwice(
	ctx context.Context,
	users []sourceUser,
	lockFor func(sourceUser) lockfile.Resolver,
	found *findings,
	between func(),
) []error {
	errs := s.downloadAll(ctx, users, lockFor, found)
	between()
	var again []sourceUser
	var places []int
	for i, err := range errs {
		if err != nil {
			again, places = append(again, users[i]), append(places, i)
		}
	}
	for i, err := range s.downloadAll(ctx, again, lockFor, found) {
		errs[places[i]] = err
	}
	return errs
}
