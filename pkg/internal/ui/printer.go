// Package ui shows a run to a person or a log: results on stdout, all else on stderr.
package ui

import (
	"fmt"
	"io"
	"os"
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

	mode                   engine.Mode
	secrets                *redact.Redactor
	out, errOut            io.Writer
	outColours, errColours palette

	mutex sync.Mutex
	board board
	// sharedScreen says that results go to the terminal on which the board draws.
	sharedScreen bool
}

// NewPrinter returns a Printer, which must be closed.
func NewPrinter(out, errOut io.Writer, mode engine.Mode, secrets *redact.Redactor) *Printer {
	p := &Printer{
		mode:       mode,
		secrets:    secrets,
		out:        out,
		errOut:     errOut,
		outColours: paletteFor(out),
		errColours: paletteFor(errOut),
	}
	if IsTerminal(errOut) && os.Getenv("TERM") != "dumb" {
		p.board, p.sharedScreen = &liveBoard{out: errOut}, IsTerminal(out)
	} else {
		p.board = newLogBoard(errOut, heartbeat)
	}
	return p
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
			p.board.start(Plain(event.Step))
		}
	case progress.KindWaiting:
		p.board.wait(Plain(event.Step), oneLine(message))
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
		p.board.finish(Plain(event.Step))
		p.finished(event.Result)
	}
}

// tell prints on stderr.
func (p *Printer) tell(text string) { p.board.print(p.Name.InHints(text)) }

func (p *Printer) result(text string) {
	if p.sharedScreen || p.out == p.errOut {
		p.board.print(text)
	} else {
		_, _ = io.WriteString(p.out, text)
	}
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

// Error prints why a command failed.
func Error(errOut io.Writer, name Name, err error) {
	_, _ = io.WriteString(errOut, paletteFor(errOut).paint(red, "error:")+" "+hanging(name.InHints(Plain(err.Error()))))
}
