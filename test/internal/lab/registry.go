package lab

import (
	"fmt"
	"net"
	"os/exec"
	"regexp"
)

// Registry is Debian's docker-registry, running for one test, without TLS.
type Registry struct {
	*Process
	// Host is its address and port.
	Host string
}

// Registry starts a registry that only this machine can reach.
func (e *Env) Registry() Registry {
	e.t.Helper()
	return e.startRegistry("127.0.0.1")
}

// ClusterRegistry starts a registry on the cluster's network, from which the node can pull.
func (e *Env) ClusterRegistry() Registry {
	e.t.Helper()
	node := e.Get(`{.items[0].status.addresses[?(@.type=="InternalIP")].address}`, "nodes")
	// This sends nothing. It has the system choose the address that this machine has on the node's network.
	route, err := net.Dial("udp", net.JoinHostPort(node, "9"))
	e.must("", err)
	defer func() { _ = route.Close() }()
	registry := e.startRegistry(route.LocalAddr().(*net.UDPAddr).IP.String())
	e.must(e.cluster.hack("cluster", "allow", registry.Host))
	return registry
}

func (e *Env) startRegistry(address string) Registry {
	e.t.Helper()
	if _, err := exec.LookPath("apt-get"); err != nil {
		e.t.Skip("docker-registry comes from apt-get, which this machine lacks")
	}
	data := e.t.TempDir()
	config := e.WriteFile("registry-"+address+".yaml",
		fmt.Sprintf("{version: 0.1, storage: {filesystem: {rootdirectory: %q}}, http: {addr: %q}}", data, address+":0"))
	process := e.Command(e.Tool("docker-registry"), "serve", config).Start()
	process.WaitFor("listening on")
	return Registry{process, regexp.MustCompile(`listening on ([\d.:]+)`).FindStringSubmatch(process.Output())[1]}
}
