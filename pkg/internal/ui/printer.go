// Package ui shows a run to a person or a log: results on stdout, all else on stderr.
package ui

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Printer shows events, with their secrets masked. It is safe for concurrent use.
type Printer struct {
	// Name, if set before the first event, goes into hints. Results are left as they are.
	Name Name
	// Detail and IsOfFile must be set before the first event too. In the run of a file each line names its step, and a
	// preview is printed by Plan.
	Detail   Detail
	IsOfFile bool

	*screen

	secrets *redact.Redactor
	// prefix starts each line about one of several environments. held, if set, gathers its results until Flush.
	prefix string
	held   *strings.Builder
}

// screen is what the Printers of one run share.
type screen struct {
	mode                   engine.Mode
	out, errOut            io.Writer
	outColours, errColours palette

	mutex sync.Mutex
	board board
	// sharedScreen says that results go to the terminal on which the board draws.
	sharedScreen bool
}

// NewPrinter returns a Printer, which must be closed.
func NewPrinter(out, errOut io.Writer, mode engine.Mode, secrets *redact.Redactor) *Printer {
	p := &Printer{secrets: secrets, screen: &screen{
		mode: mode, out: out, errOut: errOut, outColours: paletteFor(out), errColours: paletteFor(errOut),
	}}
	if IsTerminal(errOut) && os.Getenv("TERM") != "dumb" {
		p.board, p.sharedScreen = &liveBoard{out: errOut}, IsTerminal(out)
	} else {
		p.board = newLogBoard(errOut, heartbeat)
	}
	return p
}

// For returns the Printer for one of several environments, which needs no closing. Unless the run writes, it holds its
// results back until Flush, so that they come in the same order each time.
func (p *Printer) For(environment string, secrets *redact.Redactor) *Printer {
	one := &Printer{Name: p.Name, Detail: p.Detail, screen: p.screen, secrets: secrets}
	if one.prefix = "[" + oneLine(environment) + "] "; p.mode != engine.Apply {
		one.held = &strings.Builder{}
	}
	return one
}

// Flush prints the results that have been held back.
func (p *Printer) Flush() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if held := p.held; held != nil {
		p.held = nil
		p.result(held.String())
	}
}

// Close ends the progress display. The Printer can still print lines.
func (p *Printer) Close() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.board.close()
}

// Listen is the progress.Listener.
func (p *Printer) Listen(event progress.Event) {
	event.Result.Outputs = nil // They are long, and are not shown.
	p.show(p.secrets.Event(event))
}

func (p *Printer) show(event progress.Event) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	var prefix string
	if event.Step != "" {
		prefix = Plain(event.Step) + ": "
	}
	message, ofFile := Plain(event.Message), ""
	if p.IsOfFile {
		ofFile = prefix
	}
	switch event.Kind {
	case progress.KindStarted:
		if p.mode == engine.Apply || (p.mode == engine.Preview && p.IsOfFile) {
			p.board.start(p.prefix + Plain(event.Step))
		}
	case progress.KindWaiting:
		p.board.wait(p.prefix+Plain(event.Step), oneLine(message))
	case progress.KindNote:
		p.tell(hanging(prefix + message))
	case progress.KindOutput:
		p.tell(ofFile + message + "\n")
	case progress.KindWarning:
		p.tell(p.errColours.paint(yellow, "Warning:") + " " + hanging(prefix+message))
	case progress.KindProblem:
		problem := event.Problem
		p.tell(
			hanging(
				fmt.Sprintf("%s%s: %s: %s", prefix, subject(problem), p.errColours.paint(yellow, Plain(problem.Reason)),
					Plain(problem.Message)),
			),
		)
	case progress.KindChanged:
		p.result(ofFile + formatChange(event.Change) + "\n")
	case progress.KindKept:
		p.result(ofFile + formatKept(event.Kept))
	case progress.KindSecret:
		p.secrets.AddData(event.Secret)
	case progress.KindFinished:
		p.board.finish(p.prefix + Plain(event.Step))
		p.finished(event.Result)
	}
}

// tell prints on stderr.
func (p *Printer) tell(text string) { p.board.print(p.prefixed(p.Name.InHints(text))) }

func (p *Printer) result(text string) {
	switch {
	case p.held != nil:
		p.held.WriteString(text)
	case p.sharedScreen || p.out == p.errOut:
		p.board.print(p.prefixed(text))
	default:
		_, _ = io.WriteString(p.out, p.prefixed(text)) // The caller's stream notes a failed write.
	}
}

func (p *Printer) prefixed(text string) string {
	if p.prefix == "" || text == "" {
		return text
	}
	return strings.ReplaceAll(indent(p.prefix, text), p.prefix+"\n", strings.TrimSpace(p.prefix)+"\n")
}

func (p *Printer) finished(step report.Step) {
	var suffix string
	switch {
	case p.mode == engine.ShowStatus:
		return
	case step.Action == report.Failed:
		p.tell(
			p.errColours.paint(red, "error:") + " " + hanging(title(step)+": "+Plain(step.Message)) + formatProblems(
				p.errColours,
				step.Problems,
			),
		)
		return
	case p.mode == engine.Preview && p.IsOfFile:
		return
	case p.mode == engine.Preview:
		suffix = dryRun
		p.result(p.formatDryRun(step))
	}
	switch {
	case step.Message != "":
		suffix += ": " + p.Name.InHints(Plain(step.Message))
	case step.State == report.Absent && step.Action == report.Unchanged:
		suffix += ": not installed"
	}
	p.result(p.outColours.paint(bold, fmt.Sprintf("%s %s", title(step), done(step))) + suffix + "\n")
}

// Say prints a line of the plugin's own words, and of names, on stderr.
func (p *Printer) Say(format string, args ...any) {
	p.show(progress.Event{Kind: progress.KindOutput, Message: p.secrets.Name(fmt.Sprintf(format, args...))})
}

// Fail prints why the run on one of several environments has failed.
func (p *Printer) Fail(err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.tell(formatError(p.errColours, err))
}

func formatError(colours palette, err error) string {
	return colours.paint(red, "error:") + " " + hanging(Plain(err.Error()))
}

// Error prints why a command failed.
func Error(errOut io.Writer, name Name, err error) {
	_, _ = io.WriteString(errOut, name.InHints(formatError(paletteFor(errOut), err)))
}
