package lab

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Proxy stands between a command and the API server, on loopback, and records every request.
type Proxy struct {
	// Kubeconfig is the path of a kubeconfig that leads through the proxy, as an administrator.
	Kubeconfig string

	mu       sync.Mutex
	requests []Request
}

// Request is a request to the API server.
type Request struct {
	Method string
	Path   string
	Query  url.Values
}

// IsWrite tells whether the request would change the cluster. Dry runs and access reviews do not.
func (r Request) IsWrite() bool {
	return r.Method != http.MethodGet && !r.Query.Has("dryRun") && !strings.HasSuffix(r.Path, "reviews")
}

// IsWatch tells whether the request opens a watch.
func (r Request) IsWatch() bool { return r.Query.Get("watch") == "true" }

// Exchange is a request that a hook may interfere with. Left alone, it reaches the API server.
type Exchange struct {
	Request

	writer   http.ResponseWriter
	request  *http.Request
	upstream http.Handler
	answered bool
}

// Fail answers with an error of the API server's kind; the request does not reach the server.
func (x *Exchange) Fail(code int, message string) {
	err := apierrors.NewGenericServerResponse(code, x.Method, schema.GroupResource{}, "", message, 0, false)
	err.ErrStatus.Message = message
	x.FailWith(err)
}

// FailWith is Fail for an error with its reason and details.
func (x *Exchange) FailWith(err *apierrors.StatusError) {
	status := err.Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	x.Header().Set("Content-Type", "application/json")
	x.writer.WriteHeader(int(status.Code))
	_ = json.NewEncoder(x.writer).Encode(status) // the client may be gone
	x.answered = true
}

// Header returns the headers of the answer, to be set before Fail.
func (x *Exchange) Header() http.Header { return x.writer.Header() }

// Deliver lets the API server handle the request, and throws its reply away. Follow it with Drop or Fail.
func (x *Exchange) Deliver() { x.upstream.ServeHTTP(httptest.NewRecorder(), x.request) }

// Answer lets the API server handle the request now, and passes its reply on.
func (x *Exchange) Answer() {
	x.upstream.ServeHTTP(x.writer, x.request)
	x.answered = true
}

// AnswerFrom is Answer with what the API server has at another path.
func (x *Exchange) AnswerFrom(path string) {
	x.request.URL.Path = path
	x.Answer()
}

// Drop closes the connection without an answer. It does not return.
func (x *Exchange) Drop() { panic(http.ErrAbortHandler) }

// Proxy starts a proxy for the rest of the test. The hook, if not nil, sees each request first,
// and several at once.
func (e *Env) Proxy(hook func(*Exchange)) *Proxy {
	e.t.Helper()
	p, upstream := &Proxy{}, e.reverseProxy()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := &Exchange{Request: Request{r.Method, r.URL.Path, r.URL.Query()}, writer: w, request: r, upstream: upstream}
		p.mu.Lock()
		p.requests = append(p.requests, x.Request)
		p.mu.Unlock()
		if hook != nil {
			hook(x)
		}
		if !x.answered {
			upstream.ServeHTTP(w, r)
		}
	}))
	e.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	p.Kubeconfig = e.KubeconfigWith(func(cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
		*cluster, *user = clientcmdapi.Cluster{Server: server.URL}, clientcmdapi.AuthInfo{}
	})
	return p
}

func (e *Env) reverseProxy() http.Handler {
	config := rest.CopyConfig(e.Config)
	config.NextProtos = []string{"http/1.1"} // port-forwarding upgrades its connection
	transport, err := rest.TransportFor(config)
	require.NoError(e.t, err)
	target, err := url.Parse(config.Host)
	require.NoError(e.t, err)
	return &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		// A server that is away should look like one, not like a gateway's error.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
}

// Requests returns the requests so far, in the order of their arrival.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Writes returns those of the requests so far that would change the cluster.
func (p *Proxy) Writes() []Request {
	return slices.DeleteFunc(p.Requests(), func(r Request) bool { return !r.IsWrite() })
}
