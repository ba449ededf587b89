// Package e2e tests the built plugin on a real cluster. A test that calls t.Parallel keeps to its own
// namespace; one that does not has the cluster to itself.
package e2e

import (
	"os"
	"testing"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

var cluster lab.Cluster //nolint:gochecknoglobals // TestMain has no other way to share it

func TestMain(m *testing.M) { os.Exit(cluster.Run(m)) }
