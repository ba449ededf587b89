package retry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// answer is an error, or else a reply.
type answer struct {
	err              error
	code             int
	body, retryAfter string
	// age, if set, makes the body an object that was created that long ago.
	age time.Duration
}

func status(code int, message string) answer {
	return answer{code: code, body: fmt.Sprintf(`{"message": %q}`, message)}
}

func failure(err error) answer { return answer{err: err} }

// script answers each attempt in turn, and every further one as the last.
type script struct {
	answers  []answer
	attempts int
}

func (s *script) RoundTrip(*http.Request) (*http.Response, error) {
	s.attempts++
	next := s.answers[min(s.attempts, len(s.answers))-1]
	if next.err != nil {
		return nil, next.err
	}
	if next.age != 0 {
		next.body = fmt.Sprintf(`{"metadata": {"creationTimestamp": %q}}`, time.Now().Add(-next.age).Format(time.RFC3339Nano))
	}
	header := http.Header{"Date": {time.Now().UTC().Format(http.TimeFormat)}, "Retry-After": {next.retryAfter}}
	return &http.Response{StatusCode: next.code, Header: header, Body: io.NopCloser(strings.NewReader(next.body))}, nil
}

// send runs on a fake clock. It returns the final status, which is 0 for an error.
func send(t *testing.T, method, path, body string, answers ...answer) (code, attempts int, took time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		base, started := &script{answers: answers}, time.Now()
		if resp, err := (&Transport{Base: base}).RoundTrip(
			httptest.NewRequestWithContext(ctx, method, path, strings.NewReader(body)),
		); err == nil {
			code = resp.StatusCode
			require.NoError(t, resp.Body.Close())
		}
		attempts, took = base.attempts, time.Since(started)
	})
	return code, attempts, took
}

func TestWhichFailuresAreRetried(t *testing.T) {
	const pods = "/api/v1/pods"
	for name, c := range map[string]struct {
		path   string
		answer answer
		want   int
	}{
		"refused":            {pods, failure(&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}), untilTimeout},
		"closed":             {pods, failure(io.ErrUnexpectedEOF), untilTimeout},
		"bad certificate":    {pods, failure(errors.New("x509: unknown authority")), once},
		"unavailable":        {pods, status(503, "starting"), untilTimeout},
		"leader change":      {pods, status(500, "etcdserver: leader changed"), untilTimeout},
		"webhook down":       {pods, status(500, `failed calling webhook "a": x509`), untilTimeout},
		"webhook in preview": {pods + "?dryRun=All", status(500, `failed calling webhook "a"`), once},
		"webhook denial":     {pods, status(500, `admission webhook "a" denied the request`), once},
		"wrong type":         {pods, status(500, "failed to create typed patch object"), once},
		"bad base64":         {pods, status(500, "failed to convert new object"), once},
		"unknown 500":        {pods, status(500, "oops"), aFewTimes},
		"broken aggregation": {"/apis/metrics.k8s.io/v1beta1", status(503, "service unavailable"), aFewTimes},
		"forbidden":          {pods, status(403, "no"), once},
		"invalid":            {pods, status(422, "no"), once},
	} {
		code, attempts, _ := send(t, http.MethodPatch, c.path, "{}", c.answer)
		if c.want == untilTimeout {
			assert.Zero(t, code, name)
			assert.Greater(t, attempts, 20, name)
		} else {
			assert.Equal(t, c.want, attempts, name)
		}
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	code, _, took := send(t, http.MethodGet, "/api/v1/pods", "", answer{code: 429, retryAfter: "7"}, answer{code: 200})
	assert.Equal(t, 200, code)
	assert.Equal(t, 7*time.Second, took)
}

func TestCreateWhoseReplyWasLost(t *testing.T) {
	const named, generated = `{"metadata": {"name": "a"}}`, `{"metadata": {"generateName": "a-"}}`
	code, _, _ := send(t, http.MethodPost, "/api/v1/pods", named, failure(io.EOF), status(409, "exists"),
		answer{code: 200, age: time.Millisecond})
	assert.Equal(t, http.StatusCreated, code)
	code, _, _ = send(t, http.MethodPost, "/api/v1/pods", named, failure(io.EOF), status(409, "exists"),
		answer{code: 200, age: time.Hour})
	assert.Equal(t, http.StatusConflict, code, "that object is someone else's")
	_, attempts, _ := send(t, http.MethodPost, "/api/v1/pods", generated, failure(io.EOF))
	assert.Equal(t, 1, attempts, "a second attempt could make a second object")
}
