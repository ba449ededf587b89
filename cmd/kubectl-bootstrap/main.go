// Command kubectl-bootstrap takes a cluster from empty to ready.
package main

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/cmd"
)

// version is stamped by the linker.
var version string

func main() {
	postponeFirstCollection()
	// Libraries log what the plugin says in its own words, and Helm's lines can quote secret values.
	klog.SetLogger(logr.Discard())
	log.SetOutput(io.Discard)

	// A closed pipe then fails the write, and does not end the process among its changes.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	program := cmd.Program{
		Version: version,
		Streams: genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr},
	}
	os.Exit(program.Run(interruptible(), os.Args[1:]))
}

// postponeFirstCollection lets the heap grow to some 25 MiB before the garbage collector goes on as usual. A run that
// changes nothing needs no more, and would spend a fifth of its time in collections.
func postponeFirstCollection() {
	usual := debug.SetGCPercent(600)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

// interruptible returns a context that the first signal ends. A second signal ends the process.
func interruptible() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel(errors.New("interrupted"))
		<-signals
		os.Exit(1)
	}()
	return ctx
}
