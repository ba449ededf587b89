package ui

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
)

func TestLogHasAHeartbeatWhileNothingChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pass := func() {
			ctx, cancel := context.WithTimeout(t.Context(), heartbeat*3/2)
			defer cancel()
			<-ctx.Done()
		}
		var log strings.Builder
		printer := NewPrinter(&log, &log, engine.ShowStatus, &redact.Redactor{})
		printer.board.start("web")
		printer.Listen(progress.Event{Kind: progress.KindWaiting, Step: "web", Message: "pod/web"})
		pass()
		printer.Listen(progress.Event{Kind: progress.KindFinished, Step: "web"})
		pass()
		assert.Equal(t, "web: waiting for pod/web\nweb: still waiting for pod/web, after 30s\n", log.String())
	})
}

func TestPlain(t *testing.T) {
	assert.Equal(t, "é\t\\x1b[2J\\r\\u009b\\u202e\n", Plain("é\t\x1b[2J\r\u009b\u202e\r\n"))
}
