package cmd

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/workflow"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// session is one run of a command that ends in a report.
type session struct {
	*app
	*workflow.Session
	runOptions
}

// run calls work, which fills in the report, and then prints that and chooses the exit code.
func (a *app) run(ctx context.Context, flags *runFlags, work func(context.Context, *session) error) error {
	options, err := flags.toOptions()
	if err != nil {
		return err
	}
	setup := workflow.Setup{
		Options:         options.Options,
		Results:         a.Streams.Out,
		Log:             a.Streams.ErrOut,
		Name:            a.name,
		Detail:          options.detail,
		OmitLazyOutputs: options.printer == nil,
		UseContext:      a.connection.useContext,
		Connect: func(ctx context.Context) (string, *kube.Cluster, error) {
			cluster, err := a.connection.connect(ctx)
			return a.connection.contextName(), cluster, err
		},
	}
	if options.printer != nil || options.markdown {
		setup.Results = a.Streams.ErrOut // stdout is the report's alone.
	}
	s := &session{app: a, runOptions: options}
	_, err = workflow.Run(ctx, setup, func(ctx context.Context, started *workflow.Session) error {
		s.Session = started
		return work(a.connection.verbosity.withLogger(ctx), s)
	})
	if s.markdown {
		_, _ = io.WriteString(a.Streams.Out, ui.Markdown(*s.Report, s.detail)) // Program.Run reports a failed write.
	}
	if s.printer != nil && (s.Mode != engine.Render || flags.reportsOffline || err != nil) {
		err = cmp.Or(err, s.printReport())
	}
	if err != nil {
		return err
	}
	return s.exitCode()
}

// apply installs a workflow's steps, previews that, or prints their objects.
func (s *session) apply(ctx context.Context, flow *workflow.Workflow) error {
	if s.Mode != engine.Render {
		return flow.Apply(ctx)
	}
	objects, err := flow.Render(ctx)
	if err != nil {
		return err
	}
	return s.printObjects(objects)
}

func (s *session) exitCode() error {
	anyStep := func(is func(report.Step) bool) bool { return slices.ContainsFunc(s.Report.Steps, is) }
	switch {
	case anyStep(func(step report.Step) bool { return step.Action == report.Failed }):
		return exitFailed
	case !s.detailedExitCode:
		return nil
	case s.Mode == engine.ShowStatus && anyStep(func(step report.Step) bool { return !step.Settled() }),
		s.Mode == engine.Preview && anyStep(func(step report.Step) bool {
			return step.Action != report.Unchanged &&
				step.Action != report.Skipped
		}):
		return exitUnsettled
	default:
		return nil
	}
}

func (s *session) printReport() error {
	s.Report.Error = s.name.InHints(s.Report.Error)
	for i, step := range s.Report.Steps {
		s.Report.Steps[i].Message = s.name.InHints(step.Message)
	}
	data, err := json.Marshal(s.Report)
	printable := &unstructured.Unstructured{}
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		err = decoder.Decode(&printable.Object)
		object.WithGoNumbers(printable.Object)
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
