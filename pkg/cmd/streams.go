package cmd

import (
	"fmt"
	"io"
	"sync/atomic"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/utils/ptr"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
)

// checkedWriter remembers that a write failed. The run goes on, since stopping halfway would do more harm.
type checkedWriter struct {
	io.Writer
	name   string
	failed *atomic.Pointer[error]
}

func (w checkedWriter) Write(data []byte) (int, error) {
	n, err := w.Writer.Write(data)
	if err != nil {
		w.failed.CompareAndSwap(nil, new(fmt.Errorf("writing to %s: %w", w.name, err)))
	}
	return n, err
}

// checkWrites returns the streams to use, and a function that returns the first error in writing to them.
func checkWrites(streams genericiooptions.IOStreams) (genericiooptions.IOStreams, func() error) {
	var failed atomic.Pointer[error]
	check := func(name string, out io.Writer) io.Writer {
		// A terminal must stay recognizable as one.
		if ui.IsTerminal(out) {
			return out
		}
		return checkedWriter{out, name, &failed}
	}
	streams.Out, streams.ErrOut = check("stdout", streams.Out), check("stderr", streams.ErrOut)
	return streams, func() error { return ptr.Deref(failed.Load(), nil) }
}
