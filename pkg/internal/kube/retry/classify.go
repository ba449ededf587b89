package retry

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// How often a failure is worth trying.
const (
	once         = 1
	twice        = 2
	aFewTimes    = 6
	untilTimeout = math.MaxInt
)

// verdict is what to do about one attempt.
type verdict struct {
	attempts int
	reason   string
	// maybeDone means that the server may have carried the request out.
	maybeDone  bool
	retryAfter time.Duration
}

func classifyError(err error) verdict {
	var netErr *net.OpError
	switch {
	case errors.As(err, &netErr) && netErr.Op == "remote error": // a TLS alert
		return verdict{attempts: once}
	case netErr != nil:
		return verdict{attempts: untilTimeout, reason: netErr.Err.Error(), maybeDone: netErr.Op != "dial"}
	case errors.Is(err, context.DeadlineExceeded), utilnet.IsTimeout(err):
		return verdict{attempts: untilTimeout, reason: "no reply in time", maybeDone: true}
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), utilnet.IsProbableEOF(err),
		containsAny(err.Error(), "http2:", "stream error"):
		return verdict{attempts: untilTimeout, reason: "the connection was closed", maybeDone: true}
	default:
		return verdict{attempts: once}
	}
}

func classifyResponse(req *http.Request, resp *http.Response, body []byte) verdict {
	if resp.StatusCode == http.StatusConflict || resp.StatusCode == http.StatusForbidden {
		return classifyQuota(req, messageOf(resp, body))
	}
	if resp.StatusCode != http.StatusTooManyRequests && resp.StatusCode < http.StatusInternalServerError {
		return verdict{attempts: once}
	}
	message := messageOf(resp, body)
	seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
	result := verdict{
		attempts:   untilTimeout,
		reason:     message,
		maybeDone:  true,
		retryAfter: time.Duration(seconds) * time.Second,
	}
	switch {
	case resp.StatusCode == http.StatusTooManyRequests:
		result.maybeDone = false
	case resp.StatusCode == http.StatusNotImplemented,
		containsAny(message, "denied the request", "failed to create typed", "failed to create manager",
			"failed to convert new object"):
		result.attempts = once
	case strings.Contains(message, "failed calling webhook"):
		result.maybeDone = false
		// The real write may be what brings the webhook up.
		if req.URL.Query().Has("dryRun") {
			result.attempts = once
		}
	case isGroupDiscovery(req.URL.Path), strings.HasSuffix(req.URL.Path, "/log"):
		// These are relayed to an aggregated API or a node, which may be down for good.
		result.attempts = aFewTimes
	case resp.StatusCode == http.StatusInternalServerError &&
		!containsAny(message, "etcd", "leader changed", "rpc error", "connection re", "timed out", "timeout",
			"deadline exceeded", "shutting down", "conversion webhook"):
		// The server also answers 500 to some requests that can never work.
		result.attempts = aFewTimes
	}
	if req.Context().Value(brieflyKey{}) != nil &&
		containsAny(message, "conversion webhook", "service unavailable", "unable to handle", "(re)initializing") {
		result.attempts = min(result.attempts, aFewTimes)
	}
	return result
}

// classifyQuota finds the refusals of the ResourceQuota admission that have nothing to do with the object:
// others were counted at the same moment, or the quota is so new that nothing has been counted yet.
func classifyQuota(req *http.Request, message string) verdict {
	contended := strings.Contains(message, "Operation cannot be fulfilled on resourcequotas") &&
		!strings.Contains(req.URL.Path, "/resourcequotas/")
	if contended || (strings.Contains(message, "status unknown for quota") && !req.URL.Query().Has("dryRun")) {
		return verdict{attempts: untilTimeout, reason: message}
	}
	return verdict{attempts: once}
}

func messageOf(resp *http.Response, body []byte) string {
	var status metav1.Status
	if json.Unmarshal(body, &status) == nil && status.Message != "" {
		return status.Message
	}
	return resp.Status
}

func isGroupDiscovery(path string) bool {
	return regexp.MustCompile(`/apis/[^/]+/[^/]+$`).MatchString(path)
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
