// Package lab runs the built plugin and the real kubectl, Helm and OpenTofu against the throwaway
// cluster of hack/cluster, or against an API server alone. docs/development.md shows how a test uses it.
package lab

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Cluster is the cluster that all tests of a package share. Its zero value is ready for use: the
// first test that needs the cluster finds it running, or starts it.
type Cluster struct {
	// OnlyAPIServer makes it an API server and etcd of the tests' own, with no controllers and no node.
	OnlyAPIServer bool

	results sync.Map // name of a piece of work to its func() (string, error)
	// stop is set once the tests have started something.
	stop  func() error
	audit auditLog
}

// Run runs a package's tests from TestMain, and removes the cluster and any others if they started them.
func (c *Cluster) Run(m *testing.M, others ...*Cluster) int {
	code := m.Run()
	for _, one := range append(others, c) {
		if one.stop == nil {
			continue
		}
		if err := one.stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	return code
}

// once does a named piece of work the first time that any test asks for it.
func (c *Cluster) once(name string, work func() (string, error)) (string, error) {
	stored, _ := c.results.LoadOrStore(name, sync.OnceValues(work))
	return stored.(func() (string, error))()
}

func (c *Cluster) check() error {
	if c.OnlyAPIServer {
		return nil
	}
	_, err := c.once("check", func() (string, error) { return c.hack("cluster", "check") })
	return err
}

func (c *Cluster) kubeconfig() (string, error) {
	return c.once("kubeconfig", func() (string, error) {
		if c.OnlyAPIServer {
			return c.startAPIServer()
		}
		if path, err := c.hack("cluster", "kubeconfig"); err == nil {
			return path, nil
		}
		c.stop = func() error {
			_, err := c.hack("cluster", "down")
			return err
		}
		return c.hack("cluster", "up")
	})
}

func (c *Cluster) root() (string, error) {
	return c.once("root", func() (string, error) {
		goMod, err := output(exec.Command("go", "env", "GOMOD"))
		if filepath.Base(goMod) != "go.mod" && err == nil {
			err = fmt.Errorf("run the tests inside the checkout: go env GOMOD is %q", goMod)
		}
		return filepath.Dir(goMod), err
	})
}

func (c *Cluster) hack(script string, args ...string) (string, error) {
	root, err := c.root()
	if err != nil {
		return "", err
	}
	return output(exec.Command(filepath.Join(root, "hack", script), args...))
}

// plugin builds the plugin from the checkout.
func (c *Cluster) plugin() (string, error) {
	return c.once("plugin", func() (string, error) {
		root, err := c.root()
		if err != nil {
			return "", err
		}
		program := filepath.Join(root, "bin", "e2e", "kubectl-bootstrap")
		cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", program,
			"./cmd/kubectl-bootstrap")
		cmd.Dir = root
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		_, err = output(cmd)
		return program, err
	})
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}
