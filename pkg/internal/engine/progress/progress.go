// Package progress carries news of a running step to whoever shows it.
//
// The listener travels in the context, so that code as deep as the HTTP
// transport can say what it is doing on behalf of the right step.
package progress

import (
	"context"
	"fmt"

	"github.com/go-logr/logr"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Kind says what an Event is about.
type Kind int

// The kinds of event.
const (
	KindStarted  Kind = iota // the step began
	KindWaiting              // Message replaces what the step was waiting for
	KindNote                 // Message is worth a line
	KindWarning              // Message deserves attention
	KindOutput               // Message is a line of another program's output
	KindProblem              // Problem holds the step up, for now
	KindChanged              // Change was written
	KindKept                 // Kept was spared
	KindSecret               // Secret must not be shown from now on
	KindFinished             // Result is the step's last word
)

// Event is one piece of news. Kind says which of the fields below Step is set.
type Event struct {
	Kind    Kind
	Step    string
	Message string
	Problem report.Problem
	Change  report.Change
	Kept    report.Kept
	Secret  string
	Result  report.Step
}

// Listener receives events, from any goroutine.
type Listener func(Event)

type listenerKey struct{}

// WithListener returns a context whose events go to listener.
func WithListener(ctx context.Context, listener Listener) context.Context {
	return context.WithValue(ctx, listenerKey{}, listener)
}

// Muted returns a context whose events go nowhere.
func Muted(ctx context.Context) context.Context { return WithListener(ctx, func(Event) {}) }

// Emit passes event to the context's listener, if it has one.
func Emit(ctx context.Context, event Event) {
	if listener, ok := ctx.Value(listenerKey{}).(Listener); ok {
		listener(event)
	}
}

// Waiting says what the step waits for. The text follows "waiting for".
func Waiting(ctx context.Context, format string, args ...any) {
	Emit(ctx, Event{Kind: KindWaiting, Message: fmt.Sprintf(format, args...)})
}

// Note says what the step is doing.
func Note(ctx context.Context, format string, args ...any) {
	Emit(ctx, Event{Kind: KindNote, Message: fmt.Sprintf(format, args...)})
}

// The levels of Verbose. They are those at which kubectl logs such things.
const (
	Decisions = 2
	Downloads = 4
)

// Verbose is Note for a user who has asked for at least this level with -v.
func Verbose(ctx context.Context, level int, format string, args ...any) {
	if logr.FromContextOrDiscard(ctx).V(level).Enabled() {
		Note(ctx, format, args...)
	}
}

// Warn reports something that does not stop the step. Repeats are dropped.
func Warn(ctx context.Context, format string, args ...any) {
	Emit(ctx, Event{Kind: KindWarning, Message: fmt.Sprintf(format, args...)})
}

// Output relays a line that another program printed.
func Output(ctx context.Context, line string) {
	Emit(ctx, Event{Kind: KindOutput, Message: line})
}

// Problem reports why the step is held up.
func Problem(ctx context.Context, problem report.Problem) {
	Emit(ctx, Event{Kind: KindProblem, Problem: problem})
}

// Changed records a write that has happened.
func Changed(ctx context.Context, change report.Change) {
	Emit(ctx, Event{Kind: KindChanged, Change: change})
}

// Kept records an object that was left in place on purpose.
func Kept(ctx context.Context, kept report.Kept) {
	Emit(ctx, Event{Kind: KindKept, Kept: kept})
}

// Secret tells the step of a Secret's value that may turn up in what it prints.
func Secret(ctx context.Context, value string) { Emit(ctx, Event{Kind: KindSecret, Secret: value}) }
