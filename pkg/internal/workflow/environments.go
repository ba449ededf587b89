package workflow

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// DefaultMaxParallel is how many environments run at once unless Many says otherwise.
const DefaultMaxParallel = 8

// Many are the choices about a run on several environments.
type Many struct {
	// Names holds the environments, and is empty for all.
	Names       []string
	MaxParallel int
	// Soak, unless 0, is how long an apply waits after each wave before it checks that the wave still works.
	Soak time.Duration
	// Connection returns a Setup whose UseContext and Connect are for one more cluster.
	Connection func() Setup
	// Do is what is done on each: Apply, or a status.
	Do func(context.Context, *Session, *Workflow) error
}

// environment is one of them, from its file to its result.
type environment struct {
	report.Environment

	session    *Session
	beforeSoak health
	// workflow is dropped once the environment has ended, since it holds the charts and the revisions of all steps.
	workflow *Workflow
	// cluster tells the clusters apart, once this one has answered.
	cluster string
}

// RunMany runs a file on several environments, and ends with their table. It writes to none before all have been loaded
// and checked. An apply goes wave by wave, and stops after one that fails.
func (s *Session) RunMany(ctx context.Context, file *spec.Bootstrap, options Options, many Many) error {
	all, err := s.openEnvironments(ctx, file, options, many)
	if err != nil {
		return err
	}
	switch err = checkEnvironments(ctx, all, many.MaxParallel); {
	case err != nil:
		skip(all, "nothing was started, since not all environments have passed their checks")
	case s.setup.Mode != engine.Apply:
		runEach(ctx, all, many)
	default:
		s.runWaves(ctx, all, many)
	}

	var failures []string
	for _, one := range all {
		one.session.Printer.Flush()
		for _, step := range one.session.Report.Steps {
			step.Environment, step.Context = one.Name, one.Context
			s.Add(step)
		}
		s.Report.Environments = append(s.Report.Environments, one.Environment)
		if one.Result != report.ResultSucceeded && one.Result != report.ResultSkipped {
			failures = append(failures, one.Name)
		}
	}
	s.Printer.Environments(*s.Report)
	if len(failures) > 0 {
		err = fmt.Errorf(
			"%d of %s failed: %s",
			len(failures),
			ui.Count(len(all), "environment"),
			strings.Join(failures, ", "),
		)
	}
	return cmp.Or(context.Cause(ctx), err)
}

// openEnvironments loads the file for each environment, and returns them in the order of their waves.
func (s *Session) openEnvironments(
	ctx context.Context,
	file *spec.Bootstrap,
	options Options,
	many Many,
) (all []*environment, err error) {
	names := slices.Compact(slices.Sorted(slices.Values(many.Names)))
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(file.Environments))
	}
	if len(names) == 0 {
		return nil, yamlfile.OriginOf(file).Errorf("", "the file has no environments")
	}
	if options.Variables, err = options.Variables.Buffered(); err != nil {
		return nil, err
	}
	if err := s.obeyLock(file, options); err != nil {
		return nil, err
	}
	if confirm := options.Confirm; confirm != nil {
		var asking sync.Mutex
		options.Confirm = func(ctx context.Context, question Question) error {
			asking.Lock()
			defer asking.Unlock()
			return confirm(ctx, question)
		}
	}
	s.Report.Name = file.Name
	var mistakes Validation
	for _, options.Environment = range names {
		setup, connection, secrets := s.setup, many.Connection(), &redact.Redactor{}
		setup.UseContext, setup.Connect = connection.UseContext, connection.Connect
		session := newSession(setup, s.Printer.For(options.Environment, secrets), secrets, s.charts)
		session.Runner.Lock = s.Runner.Lock
		w, err := session.OfFile(session.listening(ctx), file, options)
		if err != nil {
			mistakes.add(options.Environment, nil, []Finding{{Severity: Mistake, Err: session.Runner.Masked(err)}})
			continue
		}
		all = append(all, &environment{session: session, workflow: w, Environment: report.Environment{
			Name: options.Environment, Wave: w.loaded.Wave, Context: w.loaded.Context,
		}})
	}
	slices.SortStableFunc(all, func(a, b *environment) int { return cmp.Compare(a.Wave, b.Wave) })
	return all, cmp.Or(mistakes.Err(), checkContexts(all))
}

// checkContexts refuses an environment that would land on whichever context is current, beside others that name theirs.
func checkContexts(all []*environment) error {
	without := slices.IndexFunc(all, func(one *environment) bool { return one.Context == "" })
	with := slices.IndexFunc(all, func(one *environment) bool { return one.Context != "" })
	if without < 0 || with < 0 {
		return nil
	}
	return fmt.Errorf("the environment %s names its context and %s does not; in a run on several, all or none must",
		all[with].Name, all[without].Name)
}

// end takes an environment's result from its session, and prints an error that is no step's.
func (e *environment) end(result report.Result, err error) {
	if err = e.session.end(err); err != nil {
		e.Message = err.Error()
		e.session.Printer.Fail(err)
	}
	own := e.session.Report
	if e.Result = result; result == report.ResultSucceeded && (err != nil || slices.ContainsFunc(own.Steps, failed)) {
		e.Result = report.ResultFailed
	}
	e.Context, e.Server, e.Changes, e.Forgotten = cmp.Or(own.Context, e.Context), own.Server, own.Changes, own.Forgotten
}

// skip ends those of the environments that have not ended.
func skip(all []*environment, reason string) {
	for _, one := range all {
		if one.Result == "" {
			one.end(report.ResultSkipped, nil)
			one.Message, one.Changes, one.Forgotten = reason, nil, nil
		}
	}
}

// inParallel calls do for each environment, at most limit at a time and in their order.
func inParallel(ctx context.Context, all []*environment, limit int, do func(context.Context, *environment)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, one := range all {
		group.Go(func() error {
			do(one.session.listening(ctx), one)
			return nil
		})
	}
	_ = group.Wait() // None returns an error.
}
