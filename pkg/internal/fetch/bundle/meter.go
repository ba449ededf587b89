package bundle

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8/decor"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
)

const meterInterval = 5 * time.Second

// Size spells a number of bytes for a person.
func Size(bytes int64) string { return fmt.Sprintf("% .1f", decor.SizeB1024(bytes)) }

// meter says at intervals how much of a transfer is done.
type meter struct {
	done atomic.Int64
	stop func()
}

func startMeter(ctx context.Context, total int64) *meter {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	m := &meter{stop: func() { cancel(); running.Wait() }}
	running.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(meterInterval):
				progress.Note(ctx, "%s of %s done", Size(m.done.Load()), Size(total))
			}
		}
	})
	return m
}

// part is one blob's share of a meter. It counts once, however often the blob is sent.
type part struct {
	meter *meter
	size  int64
	done  atomic.Int64
}

func (m *meter) part(size int64) *part { return &part{meter: m, size: size} }

func (p *part) set(done int64) { p.meter.done.Add(done - p.done.Swap(done)) }

func (p *part) finish() { p.set(p.size) }

// count starts the part anew, and counts what is read from the reader that it returns.
func (p *part) count(content io.Reader) io.Reader {
	p.set(0)
	return io.TeeReader(content, p)
}

func (p *part) Write(data []byte) (int, error) {
	p.set(p.done.Load() + int64(len(data)))
	return len(data), nil
}
