package workflow

import (
	"context"
	"io"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/bundle"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/charts"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Setup is what a command, or a caller of the Go API, decides before anything runs.
type Setup struct {
	engine.Options

	// Results gets the lines that say what has changed, and Log all others.
	Results, Log io.Writer
	// Name is the program's, for hints.
	Name ui.Name
	// Detail is how much of a preview is printed.
	Detail ui.Detail
	// OmitLazyOutputs says that nobody will read the report's outputs.
	OmitLazyOutputs bool
	// UseContext has Connect use a context. If the user has chosen another, its error ends a sentence that says so.
	UseContext func(name string) error
	// Connect returns the name of the context, and the cluster once it has answered.
	// If it is the answer that fails, it returns the cluster beside the error.
	Connect func(context.Context) (contextName string, cluster *kube.Cluster, err error)
}

// Session is one run that ends in a report.
type Session struct {
	Runner  *engine.Runner
	Printer *ui.Printer
	Report  *report.Report

	setup  Setup
	charts *charts.Finder
	// bundle is the one that the run takes its sources from, or nil.
	bundle *bundle.Bundle
}

// Run calls work, which fills in the report. The error is one that no step is to blame for.
// Secrets are masked in both.
func Run(ctx context.Context, setup Setup, work func(context.Context, *Session) error) (*report.Report, error) {
	secrets := &redact.Redactor{}
	printer := ui.NewPrinter(setup.Results, setup.Log, setup.Mode, secrets)
	printer.Name, printer.Detail = setup.Name, setup.Detail
	s := newSession(setup, printer, secrets, charts.NewFinder())
	defer s.close()
	err := s.end(work(s.listening(ctx), s))
	return s.Report, err
}

func newSession(setup Setup, printer *ui.Printer, secrets *redact.Redactor, finder *charts.Finder) *Session {
	runner := &engine.Runner{
		Options: setup.Options, Listener: printer.Listen, Secrets: secrets, OmitLazyOutputs: setup.OmitLazyOutputs,
	}
	return &Session{Runner: runner, Printer: printer, Report: runner.NewReport(), setup: setup, charts: finder}
}

// listening returns a context whose events the session prints.
func (s *Session) listening(ctx context.Context) context.Context {
	return progress.WithListener(ctx, s.Printer.Listen)
}

// end masks the report and the error, which may be nil, and puts that into the report.
func (s *Session) end(err error) error {
	if err = s.Runner.Masked(err); err != nil {
		s.Report.Error = err.Error()
	}
	s.Runner.Secrets.Report(s.Report)
	return err
}

func (s *Session) close() {
	if s.Printer.Close(); s.bundle != nil {
		_ = s.bundle.Close() // It has only been read.
	}
}

// Connect reaches the cluster, unless it already has. A run that writes first says which cluster that is.
func (s *Session) Connect(ctx context.Context) (err error) {
	if s.Runner.Cluster != nil {
		return nil
	}
	s.Report.Context, s.Runner.Cluster, err = s.setup.Connect(ctx)
	if err != nil {
		return err
	}
	s.Report.Server = fetch.Redacted(s.Runner.Cluster.Config.Host)
	switch {
	case s.setup.Mode != engine.Apply:
	case s.Report.Context == "": // as in a pod
		s.Printer.Say("Using the cluster at %s", s.Report.Server)
	default:
		s.Printer.Say("Using context %q (%s)", s.Report.Context, s.Report.Server)
	}
	return nil
}

// Add puts results into the report.
func (s *Session) Add(results ...report.Step) { s.Report.Steps = append(s.Report.Steps, results...) }

// run connects, runs the steps, and adds their results to the session's report.
func (w *Workflow) run(ctx context.Context, operation func(context.Context) ([]report.Step, error)) error {
	if err := w.session.Connect(ctx); err != nil {
		return err
	}
	if err := w.requireCluster(ctx); err != nil {
		return err
	}
	results, err := operation(ctx)
	dropKeptIfDeleted(results)
	w.session.Add(results...)
	switch {
	case w.file == nil || w.runner.Mode == engine.ShowStatus || (err != nil && len(results) == 0):
	case w.runner.Mode == engine.Preview:
		w.session.Printer.Plan(*w.session.Report, err == nil)
	default:
		w.session.Printer.Summary(results, err == nil)
	}
	return err
}
