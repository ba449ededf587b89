package cmd

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// session is one run of a command that ends in a report.
type session struct {
	*app
	runOptions

	ui     *ui.Printer
	runner *engine.Runner
	report *report.Report
}

// run calls work, which fills in the report, and then prints that and chooses the exit code.
func (a *app) run(ctx context.Context, flags *runFlags, work func(context.Context, *session) error) error {
	options, err := flags.toOptions()
	if err != nil {
		return err
	}
	results := a.Streams.Out
	if options.printer != nil {
		results = a.Streams.ErrOut // stdout is the report's alone.
	}
	secrets := &redact.Redactor{}
	s := &session{app: a, runOptions: options, ui: ui.NewPrinter(results, a.Streams.ErrOut, options.Mode, secrets)}
	s.ui.Name = a.name
	s.runner = &engine.Runner{Options: options.Options, Listener: s.ui.Listen, Secrets: secrets, OmitLazyOutputs: options.printer == nil}
	s.report = s.runner.NewReport()

	err = s.runner.Masked(work(a.connection.verbosity.withLogger(progress.WithListener(ctx, s.ui.Listen)), s))
	s.ui.Close()
	if err != nil {
		s.report.Error = err.Error()
	}
	if s.printer != nil && (s.Mode != engine.Render || err != nil) {
		if printErr := s.printReport(); err == nil {
			err = printErr
		}
	}
	if err != nil {
		return err
	}
	return s.exitCode()
}

// connect reaches the cluster. A run that writes first says which one that is.
func (s *session) connect(ctx context.Context) (err error) {
	s.report.Context = s.connection.contextName()
	if s.runner.Cluster, err = s.connection.connect(ctx); err == nil && s.Mode == engine.Apply {
		s.ui.Say("Using context %q (%s)", s.report.Context, s.runner.Cluster.Config.Host)
	}
	return err
}

// install runs one step, and adds it to the report.
func (s *session) install(ctx context.Context, step *engine.Step) {
	result, _ := s.runner.Install(ctx, step)
	s.report.Steps = append(s.report.Steps, result)
}

func (s *session) exitCode() error {
	anyStep := func(is func(report.Step) bool) bool { return slices.ContainsFunc(s.report.Steps, is) }
	switch {
	case anyStep(func(step report.Step) bool { return step.Action == report.Failed }):
		return exitFailed
	case !s.detailedExitCode:
		return nil
	case s.Mode == engine.ShowStatus && anyStep(func(step report.Step) bool { return !step.Settled() }),
		s.Mode == engine.Preview && anyStep(func(step report.Step) bool { return step.Action != report.Unchanged && step.Action != report.Skipped }):
		return exitUnsettled
	default:
		return nil
	}
}

func (s *session) printReport() error {
	s.runner.Secrets.Report(s.report)
	s.report.Error = s.name.InHints(s.report.Error)
	for i, step := range s.report.Steps {
		s.report.Steps[i].Message = s.name.InHints(step.Message)
	}
	data, err := json.Marshal(s.report)
	printable := &unstructured.Unstructured{}
	if err == nil {
		err = printable.UnmarshalJSON(data)
	}
	if err == nil {
		err = s.printer.PrintObj(printable, s.Streams.Out)
	}
	if err != nil {
		return fmt.Errorf("printing the report: %w", err)
	}
	return nil
}

// printObjects is the output of --dry-run=client.
func (s *session) printObjects(objects []*object.Object) error {
	if s.printer == nil {
		_, err := io.WriteString(s.Streams.Out, object.Format(objects...))
		return err
	}
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}}
	for _, obj := range objects {
		list.Items = append(list.Items, *obj)
	}
	return s.printer.PrintObj(list, s.Streams.Out)
}
