package terraform

import (
	"crypto/sha256"
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/lease"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/lock"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/state"
)

const (
	// nameLabel holds the configuration's name.
	nameLabel = object.Prefix + "terraform"
	// launchAnnotation holds, on the stored configuration, how it was last run.
	launchAnnotation = object.Prefix + "launch"
	// pendingAnnotation marks a stored configuration whose last run has not been seen to succeed. It is
	// "destroy" for a destroy, and "true" for an apply.
	pendingAnnotation = object.Prefix + "pending"
	// runAnnotation identifies, on a Job or Pod, the command and everything given to it.
	runAnnotation = object.Prefix + "run"

	configSuffix  = ".tf-config"
	previewSuffix = "-preview"
)

// names are those of a configuration's objects. The first three are Gardener's.
type names struct {
	namespace, name string
}

func (n names) config() object.Ref    { return n.ref("", "ConfigMap", n.name+configSuffix) }
func (n names) variables() object.Ref { return n.ref("", "Secret", n.name+".tf-vars") }
func (n names) state() string         { return n.name + ".tf-state" }

func (n names) head(storage state.Storage) object.Ref {
	if storage == state.ConfigMap {
		return n.ref("", "ConfigMap", n.state())
	}
	return n.ref("", "Secret", n.state())
}

func (n names) stateLock() object.Ref {
	return n.ref(coordinationv1.GroupName, "Lease", lock.Name(n.state()))
}

// launcherLock admits one launcher, as the state's lock admits one runner.
func (n names) launcherLock() *lease.Key {
	return &lease.Key{Namespace: n.namespace, Name: "terraform." + n.name}
}

func (n names) account() object.Ref { return n.ref("", "ServiceAccount", n.name+".tf-runner") }
func (n names) role() object.Ref    { return n.ref(rbacv1.GroupName, "Role", n.account().Name) }
func (n names) binding() object.Ref { return n.ref(rbacv1.GroupName, "RoleBinding", n.account().Name) }
func (n names) job() object.Ref     { return n.ref(batchv1.GroupName, "Job", n.hostname()+"-tf-job") }
func (n names) pod() object.Ref     { return n.ref("", "Pod", n.hostname()+"-tf-pod") }

func (n names) ref(group, kind, name string) object.Ref {
	return object.Ref{Group: group, Kind: kind, Namespace: n.namespace, Name: name}
}

// hostname shortens the name to what a pod's may start with, keeping it unique.
func (n names) hostname() string {
	const longest = 40
	if len(n.name) <= longest && !strings.Contains(n.name, ".") {
		return n.name
	}
	return fmt.Sprintf("%.*s-%.4x", longest, strings.ReplaceAll(n.name, ".", "-"), sha256.Sum256([]byte(n.name)))
}

// previewCopy names the temporary copy of an object.
func previewCopy(ref object.Ref) object.Ref {
	ref.Name += previewSuffix
	return ref
}
