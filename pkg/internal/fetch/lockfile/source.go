// Package lockfile is bootstrap.lock: the version and the digest of each source of a bootstrap file.
//
// Code that gets a chart, a URL, a git commit or one of OLM's files describes it as a Source and calls Get. The
// Resolver in the context then decides which version that is, and whether a request is needed at all.
package lockfile

import (
	"context"
	"path"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
)

// Kind is what a source is.
type Kind string

// The kinds of source.
const (
	Chart Kind = "chart"
	// Signature is the provenance file of a chart.
	Signature Kind = "signature"
	URL       Kind = "url"
	Git       Kind = "git"
	OLM       Kind = "olm"
)

// Source is something that a step asks for, and the way to get it.
type Source struct {
	Kind Kind
	// Name and Wanted are the same on every mirror. Wanted is a version, a constraint or a git ref, and may be empty.
	Name, Wanted string
	// From is the URL or the name of the place that has it. Folder takes its place for one on this machine.
	From, Folder string
	// Optional says that the step goes on if the server answers 404.
	Optional bool

	// Get returns the given version, or for "" the one that Wanted stands for now.
	Get func(ctx context.Context, version string) (Content, error)
	// Versions, if set, lists all that the place has.
	Versions func(context.Context) ([]string, error)
}

// Content is what a Source has given.
type Content struct {
	// Version is a git source's commit, and may be empty for a URL.
	Version string
	Data    []byte
}

func (c Content) digest() string { return fetch.File{Data: c.Data}.Digest() }

// Resolver is a Lock that a run obeys, or the Update of one.
type Resolver interface {
	get(context.Context, Source) (Content, error)
	notCovered(ctx context.Context, what string) error
}

type resolverKey struct{}

// With returns a context in which Get goes through a resolver. With nil it goes straight to the source.
func With(ctx context.Context, resolver Resolver) context.Context {
	return context.WithValue(ctx, resolverKey{}, resolver)
}

// InForce reports whether the context has a Resolver.
func InForce(ctx context.Context) bool { return ctx.Value(resolverKey{}) != nil }

// Get returns the content of a source.
func Get(ctx context.Context, source Source) (Content, error) {
	if resolver, inForce := ctx.Value(resolverKey{}).(Resolver); inForce {
		return resolver.get(ctx, source)
	}
	return source.Get(ctx, "")
}

// NotCovered is for something that a library downloads by itself. It warns under a lock, and fails under a bundle.
func NotCovered(ctx context.Context, what string) error {
	if resolver, inForce := ctx.Value(resolverKey{}).(Resolver); inForce {
		return resolver.notCovered(ctx, what)
	}
	return nil
}

func warnOfNotCovered(ctx context.Context, what string) {
	progress.Warn(ctx, "%s is downloaded in every run; neither the lock nor a bundle covers it", what)
}

// OfURL describes one file on a server, and leaves Get to the caller. Its mirrors are the URLs that end in its name.
func OfURL(address string) Source {
	return Source{Kind: URL, Name: path.Base(fetch.Redacted(address)), From: address}
}
