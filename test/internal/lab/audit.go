package lab

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	// auditedUser is an administrator whose writes the API server logs. Its token is the other's, and its name.
	auditedUser     = "audited"
	auditPolicyFile = "audit-policy.yaml"
	auditLogFile    = "audit.log"
)

// auditLog is the API server's own log of writes. One command at a time writes to it.
type auditLog struct {
	mutex sync.Mutex
	path  string
}

func (a *auditLog) setUp(dir string) error {
	a.path = filepath.Join(dir, auditLogFile)
	return os.WriteFile(filepath.Join(dir, auditPolicyFile), []byte(`apiVersion: audit.k8s.io/v1
kind: Policy
rules:
  - {level: Metadata, users: [`+auditedUser+`], verbs: [create, update, patch, delete, deletecollection]}
`), 0o600)
}

// Write is a request that the API server has logged, and that has changed something.
type Write struct {
	Verb                      string
	Resource, Namespace, Name string
}

// AuditedWrites runs a command, which must succeed, and returns its writes as the API server has logged them.
// It needs a Cluster with OnlyAPIServer.
func (e *Env) AuditedWrites(command *Command) (writes []Write) {
	e.t.Helper()
	audit := &e.cluster.audit
	audit.mutex.Lock()
	defer audit.mutex.Unlock()
	earlier, _ := os.ReadFile(audit.path) // The server makes the file with its first entry.
	command.Kubeconfig(e.KubeconfigWith(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
		user.Token += auditedUser
	})).OK()

	// The server logs that a request has come before it answers, and how it has ended only afterwards.
	var log []byte
	e.Eventually("the log has the end of every request", func() bool {
		whole, _ := os.ReadFile(audit.path)
		log = whole[len(earlier) : bytes.LastIndexByte(whole, '\n')+1]
		return bytes.Count(log, []byte(`"RequestReceived"`)) == bytes.Count(log, []byte(`"ResponseComplete"`))
	})
	for line := range bytes.Lines(log) {
		var event struct {
			Stage, Verb, RequestURI string
			ObjectRef               Write
			ResponseStatus          struct{ Code int }
		}
		require.NoError(e.t, json.Unmarshal(line, &event))
		if event.Stage == "ResponseComplete" && event.ResponseStatus.Code < http.StatusBadRequest &&
			!strings.Contains(event.RequestURI, "dryRun=") {
			event.ObjectRef.Verb = event.Verb
			writes = append(writes, event.ObjectRef)
		}
	}
	return writes
}
