package cmd

import (
	"bufio"
	"context"
	"errors"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/workflow"
)

// confirmUnless returns a workflow.Options.Confirm, which is nil if the user has agreed already.
func (s *session) confirmUnless(agreed bool) func(context.Context, workflow.Question) error {
	if agreed {
		return nil
	}
	return s.consent
}

// consent shows what is about to go, and returns nil if the user agrees.
func (s *session) consent(ctx context.Context, question workflow.Question) error {
	s.Printer.Say("This removes, in context %q:\n  %s", question.Context, strings.Join(question.Lines, "\n  "))
	// The start of a long list has scrolled away by now.
	what := ui.Count(question.Objects, "object")
	if question.Steps > 0 {
		what = ui.Count(question.Steps, "step") + " with " + what
	}
	s.Printer.Say("Remove %s from context %q (%s)?", what, question.Context, question.Server)
	if !ui.IsTerminal(s.Streams.In) {
		return errors.New("there is no terminal to ask on, so nothing was removed; pass --yes to go ahead")
	}
	s.Printer.Say("Type yes to go ahead:")
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(s.Streams.In).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case answer := <-answers:
		if answer != "yes" {
			return errors.New("nothing was removed")
		}
		return nil
	}
}
