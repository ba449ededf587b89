package ui

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// heartbeat is often enough that no CI system takes a waiting job for a dead one.
const heartbeat = 30 * time.Second

// board shows what the running steps are waiting for, around the lines that are printed meanwhile.
type board interface {
	start(step string)
	wait(step, what string)
	finish(step string)
	print(lines string)
	close()
}

// logBoard prints a line when a wait changes, and a heartbeat while it does not.
type logBoard struct {
	out      io.Writer
	interval time.Duration

	mutex sync.Mutex
	steps map[string]*loggedStep
}

type loggedStep struct {
	started time.Time
	doing   string
	pulse   *time.Timer
}

func newLogBoard(out io.Writer, interval time.Duration) *logBoard {
	return &logBoard{out: out, interval: interval, steps: map[string]*loggedStep{}}
}

func (b *logBoard) start(step string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	logged := &loggedStep{started: time.Now(), doing: "running"}
	logged.pulse = time.AfterFunc(b.interval, func() {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		if b.steps[step] == logged {
			_, _ = fmt.Fprintf(b.out, "%s: still %s, after %s\n", step, logged.doing,
				time.Since(logged.started).Round(time.Second))
			logged.pulse.Reset(b.interval)
		}
	})
	b.steps[step] = logged
}

func (b *logBoard) wait(step, what string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if logged := b.steps[step]; logged != nil {
		logged.doing = "waiting for " + what
		logged.pulse.Reset(b.interval)
	}
	_, _ = fmt.Fprintf(b.out, "%s: waiting for %s\n", step, what)
}

func (b *logBoard) finish(step string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	delete(b.steps, step)
}

func (b *logBoard) print(lines string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	_, _ = io.WriteString(b.out, lines)
}

func (b *logBoard) close() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	clear(b.steps)
}

// liveBoard keeps a spinning line for each running step at the foot of a terminal.
// It draws only while a step runs, so that a prompt in between has the screen to itself.
type liveBoard struct {
	out      io.Writer
	progress *mpb.Progress
	steps    map[string]*liveStep
}

type liveStep struct {
	bar   *mpb.Bar
	doing atomic.Pointer[string]
}

func (b *liveBoard) start(step string) {
	if b.steps[step] != nil {
		return
	}
	if b.progress == nil {
		b.progress, b.steps = mpb.New(mpb.WithOutput(b.out),
			mpb.WithRefreshRate(100*time.Millisecond)), map[string]*liveStep{}
	}
	live := &liveStep{}
	live.doing.Store(new(""))
	live.bar = b.progress.New(0, mpb.NopStyle(), mpb.BarFillerTrim(), mpb.PrependDecorators(
		decor.Spinner(nil, decor.WCSyncSpaceR),
		decor.Name(step, decor.WCSyncSpaceR),
		decor.Elapsed(decor.ET_STYLE_GO, decor.WCSyncSpaceR),
		decor.Any(func(decor.Statistics) string { return *live.doing.Load() }),
	))
	b.steps[step] = live
}

func (b *liveBoard) wait(step, what string) {
	b.start(step)
	b.steps[step].doing.Store(new("waiting for " + what))
}

func (b *liveBoard) finish(step string) {
	if live := b.steps[step]; live != nil {
		live.bar.Abort(true)
		delete(b.steps, step)
	}
	if len(b.steps) == 0 {
		b.close()
	}
}

func (b *liveBoard) print(lines string) {
	if b.progress == nil {
		_, _ = io.WriteString(b.out, lines)
	} else {
		_, _ = io.WriteString(b.progress, lines)
	}
}

func (b *liveBoard) close() {
	if b.progress == nil {
		return
	}
	for _, live := range b.steps {
		live.bar.Abort(true)
	}
	b.progress.Wait()
	b.progress, b.steps = nil, nil
}
