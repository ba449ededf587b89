package kube

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
)

// Forward returns a loopback address that leads to a pod's port until stop is called.
func (c *Cluster) Forward(
	ctx context.Context,
	namespace, pod string,
	port int,
) (address string, stop func(), err error) {
	url := c.Typed.CoreV1().RESTClient().Post().Namespace(namespace).
		Resource("pods").
		Name(pod).
		SubResource("portforward").
		URL()
	transport, upgrader, err := spdy.RoundTripperFor(c.Config)
	if err != nil {
		return "", nil, err
	}
	websocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, c.Config)
	if err != nil {
		return "", nil, err
	}
	// As kubectl does: WebSockets pass more proxies, and SPDY reaches older servers.
	dialer := portforward.NewFallbackDialerForStreaming(
		websocket,
		spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, url),
		func(err error) bool { return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err) },
	)

	stopping, listening, failed := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	forwarder, err := portforward.NewOnAddressesForStreaming(dialer, []string{"127.0.0.1"},
		[]string{fmt.Sprintf("0:%d", port)}, stopping, listening, io.Discard, io.Discard)
	if err != nil {
		return "", nil, err
	}
	go func() { failed <- forwarder.ForwardPorts() }()
	select {
	case <-listening:
		var ports []portforward.ForwardedPort
		if ports, err = forwarder.GetPorts(); err == nil {
			return fmt.Sprintf("127.0.0.1:%d", ports[0].Local), func() { close(stopping) }, nil
		}
	case err = <-failed:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	close(stopping)
	return "", nil, fmt.Errorf("forwarding a port to pod/%s: %w", pod, err)
}
