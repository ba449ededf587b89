package fetch

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/cache"
)

func TestAResetStreamIsTriedAgain(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		if requests.Add(1) == 1 {
			panic(http.ErrAbortHandler)
		}
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()

	_, err := new(Client).Get(t.Context(), Request{URL: server.URL, Access: Access{TLS: TLS{Insecure: true}}})
	require.NoError(t, err)
	assert.EqualValues(t, 2, requests.Load())
}

func TestGet(t *testing.T) {
	cut := func(w http.ResponseWriter) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "half")
	}
	endless := func(w http.ResponseWriter) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 1<<20))
		}
	}
	bomb := func(w http.ResponseWriter) {
		w.Header().Set("Content-Encoding", "gzip")
		packer, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		_, _ = packer.Write(make([]byte, Text.Limit()+1))
		_ = packer.Close()
	}
	status := func(code int) func(http.ResponseWriter) { return func(w http.ResponseWriter) { w.WriteHeader(code) } }
	for name, test := range map[string]struct {
		first    func(http.ResponseWriter)
		requests int32
		err      string
	}{
		"a reply that breaks off is fetched again": {first: cut, requests: 2},
		"a server error is tried again":            {first: status(http.StatusBadGateway), requests: 2},
		"an endless reply is refused": {
			first: endless, requests: 1,
			err: "/file: it is larger than the limit of 32 MiB",
		},
		"so is one that unpacks to too much": {
			first: bomb, requests: 1,
			err: "/file: it is larger than the limit of 32 MiB",
		},
		"a refusal is final": {
			first: status(http.StatusForbidden), requests: 1,
			err: "/file: 403 Forbidden",
		},
		"a missing file is final": {
			first: status(http.StatusNotFound), requests: 1,
			err: "/file: 404 Not Found",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if requests.Add(1) == 1 {
					test.first(w)
					return
				}
				_, _ = io.WriteString(w, "whole\r\n")
			}))
			defer server.Close()

			file, err := new(Client).
				Get(t.Context(), Request{URL: strings.Replace(server.URL, "://", "://me:secret@", 1) + "/file?signature=secret"})

			assert.Equal(t, test.requests, requests.Load())
			if test.err == "" {
				require.NoError(t, err)
				assert.Equal(t, File{URL: server.URL + "/file", Data: []byte("whole\r\n")}, file)
				return
			}
			require.EqualError(t, err, "downloading "+server.URL+test.err)
			assert.Equal(t, strings.Contains(test.err, "404"), errors.Is(err, fs.ErrNotExist))
		})
	}
}

func TestASilentServerEndsTheAttempt(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, http.NoBody)
	require.NoError(t, err)
	_, err = wholeReplies{server.Client().Transport, 0}.RoundTrip(request) //nolint:bodyclose // There is no reply.
	require.ErrorIs(t, err, errSilent)
	assert.True(t, mayPass(err))
}

func TestOnlyAFileOfTheRightDigestIsUsedAndCached(t *testing.T) {
	t.Setenv(cache.DirVariable, t.TempDir())
	digest := File{Data: []byte("right")}.Digest()
	get := func(served string) (File, error) {
		return ByDigest("", digest, func() ([]byte, error) { return []byte(served), nil })
	}
	_, err := get("wrong")
	require.ErrorContains(t, err, "should be "+digest)
	for _, served := range []string{"right", "wrong"} {
		file, err := get(served)
		require.NoError(t, err)
		assert.Equal(t, "right", string(file.Data))
	}
}

func TestATimeoutNamesWhatWasBeingRetried(t *testing.T) {
	for want, first := range map[string]http.HandlerFunc{
		"timed out while retrying: 429 Too Many Requests": func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusTooManyRequests)
		},
		"timed out while retrying: the reply broke off: unexpected EOF": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, "half")
		},
		"timed out": http.RedirectHandler("/elsewhere", http.StatusFound).ServeHTTP,
	} {
		ctx, end := context.WithCancelCause(t.Context())
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1) == 1 {
				first(w, r)
				return
			}
			end(errors.New("timed out"))
			<-r.Context().Done()
		}))
		_, err := new(Client).Get(ctx, Request{URL: server.URL})
		assert.EqualError(t, err, "downloading "+server.URL+": "+want)
		server.Close()
	}
}

func TestAnOriginIsTheSameWithItsDefaultPort(t *testing.T) {
	assert.True(t, SameOrigin("https://example.test/charts", "https://Example.test:443/a.tgz"))
	assert.False(t, SameOrigin("https://example.test", "https://example.test:80"))
	assert.False(t, SameOrigin("https://example.test", "http://example.test:443"))
}
