package download

import (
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

	protocol, err := Retrying(t.Context(), func() (string, error) {
		reply, err := server.Client().Get(server.URL)
		if err != nil {
			return "", err
		}
		return reply.Proto, reply.Body.Close()
	})
	require.NoError(t, err)
	assert.Equal(t, "HTTP/2.0", protocol)
}

func TestText(t *testing.T) {
	cut := func(w http.ResponseWriter) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "half")
	}
	status := func(code int) func(http.ResponseWriter) { return func(w http.ResponseWriter) { w.WriteHeader(code) } }
	for name, test := range map[string]struct {
		first    func(http.ResponseWriter)
		requests int32
		err      string
	}{
		"a reply that breaks off is fetched again": {first: cut, requests: 2},
		"a server error is tried again":            {first: status(http.StatusBadGateway), requests: 2},
		"a refusal is final":                       {first: status(http.StatusForbidden), requests: 1, err: "/file: 403 Forbidden"},
		"a missing file is final":                  {first: status(http.StatusNotFound), requests: 1, err: "/file: 404 Not Found"},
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

			text, err := Text(t.Context(), strings.Replace(server.URL, "://", "://me:secret@", 1)+"/file?signature=secret")

			assert.Equal(t, test.requests, requests.Load())
			if test.err == "" {
				require.NoError(t, err)
				assert.Equal(t, "whole\n", string(text))
				return
			}
			require.EqualError(t, err, "downloading "+server.URL+test.err)
			assert.Equal(t, strings.Contains(test.err, "404"), errors.Is(err, fs.ErrNotExist))
		})
	}
}
