package cmd

import (
	"net/http"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
)

// trafficFlags are Helm's flags about the requests to the cluster.
type trafficFlags struct {
	debug bool
	qps   float32
	burst int
}

func (f *trafficFlags) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&f.debug, "debug", false, "Print a line for each request to the cluster")
	flags.Float32Var(&f.qps, "qps", 0, "Send at most this many requests a second")
	flags.IntVar(&f.burst, "burst-limit", 100, "How many requests may go at once before --qps holds")
}

func (f *trafficFlags) wrap(next http.RoundTripper) http.RoundTripper {
	if f.debug {
		next = loggedTransport{next}
	}
	if f.qps > 0 {
		next = limitedTransport{next, flowcontrol.NewTokenBucketRateLimiter(f.qps, max(f.burst, 1))}
	}
	return next
}

// loggedTransport leaves out headers and bodies, which hold secrets.
type loggedTransport struct{ next http.RoundTripper }

func (t loggedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	started := time.Now()
	response, err := t.next.RoundTrip(request)
	var outcome any = err
	if err == nil {
		outcome = response.Status
	}
	progress.Note(request.Context(), "%s %s: %v in %s", request.Method, request.URL.RequestURI(), outcome, time.Since(started).Round(time.Millisecond))
	return response, err
}

type limitedTransport struct {
	next    http.RoundTripper
	limiter flowcontrol.RateLimiter
}

func (t limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.limiter.Wait(request.Context()); err != nil {
		return nil, err
	}
	return t.next.RoundTrip(request)
}
