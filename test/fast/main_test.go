// Package fast tests the built plugin on an API server and etcd alone. No controller runs there, so
// a test plays the part of any that it needs, and nothing is ever ready or collected by itself.
package fast

import (
	"os"
	"testing"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

//nolint:gochecknoglobals // TestMain has no other way to share them
var (
	cluster = lab.Cluster{OnlyAPIServer: true}
	// secondCluster is started only for the tests of several environments.
	secondCluster = lab.Cluster{OnlyAPIServer: true}
)

func TestMain(m *testing.M) { os.Exit(cluster.Run(m, &secondCluster)) }
