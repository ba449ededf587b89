package cmd

import (
	"bufio"
	"context"
	"errors"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
)

// consent shows what is about to go, and returns nil if the user agrees.
func (s *session) consent(ctx context.Context, doomed []string) error {
	s.ui.Say("This removes, in context %q:\n  %s", s.report.Context, strings.Join(doomed, "\n  "))
	if !ui.IsTerminal(s.Streams.In) {
		return errors.New("there is no terminal to ask on, so nothing was removed; pass --yes to go ahead")
	}
	s.ui.Say("Type yes to go ahead:")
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
