package kube

import (
	"context"
	"net/http"
)

// Fence returns an error if the run may no longer write, as when it has lost its Lease.
type Fence func(context.Context) error

type fencesKey struct{}

// WithFence returns a context under which every attempt to write must first pass fence, and those that ctx has.
// They outlast the context's cancellation, so that they also stop the cleaning up after it.
func WithFence(ctx context.Context, fence Fence) context.Context {
	outer, _ := ctx.Value(fencesKey{}).([]Fence)
	return context.WithValue(ctx, fencesKey{}, append([]Fence{fence}, outer...))
}

// WithoutFences returns a context for writes that are safe without the run's Leases.
func WithoutFences(ctx context.Context) context.Context {
	return context.WithValue(ctx, fencesKey{}, []Fence(nil))
}

// fenced goes beneath the retries, since a run can stall between two attempts.
func fenced(base http.RoundTripper) http.RoundTripper {
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		if fences, _ := req.Context().Value(fencesKey{}).([]Fence); isWrite(req) {
			for _, fence := range fences {
				if err := fence(req.Context()); err != nil {
					return nil, err
				}
			}
		}
		return base.RoundTrip(req)
	})
}

func isWrite(req *http.Request) bool {
	return req.Method != http.MethodGet && !req.URL.Query().Has("dryRun")
}
