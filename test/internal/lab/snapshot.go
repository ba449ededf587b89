package lab

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Snapshot maps the names of objects to their content, less what differs between two equal installs.
type Snapshot map[string]string

// Scope says which objects a Snapshot holds.
type Scope int

// The scopes of a Snapshot.
const (
	// OwnNamespace is the test's namespace, and the cluster-wide objects that mention it.
	OwnNamespace Scope = iota
	// SharedObjects is all that belongs to no test's namespace.
	SharedObjects
)

func snapshotResources() []string {
	return []string{
		"namespaces.v1.",
		"configmaps.v1.",
		"secrets.v1.",
		"serviceaccounts.v1.",
		"services.v1.",
		"persistentvolumeclaims.v1.",
		"deployments.v1.apps",
		"statefulsets.v1.apps",
		"jobs.v1.batch",
		"roles.v1.rbac.authorization.k8s.io",
		"rolebindings.v1.rbac.authorization.k8s.io",
		"clusterroles.v1.rbac.authorization.k8s.io",
		"clusterrolebindings.v1.rbac.authorization.k8s.io",
		"customresourcedefinitions.v1.apiextensions.k8s.io",
		"apiservices.v1.apiregistration.k8s.io",
		"olmconfigs.v1.operators.coreos.com",
		"operatorgroups.v1.operators.coreos.com",
		"catalogsources.v1alpha1.operators.coreos.com",
		"subscriptions.v1alpha1.operators.coreos.com",
		"clusterserviceversions.v1alpha1.operators.coreos.com",
	}
}

// Snapshot reads the objects of a scope. Those of two tests are equal if they differ only in the namespace's name.
func (e *Env) Snapshot(scope Scope) Snapshot {
	e.t.Helper()
	snapshot := Snapshot{}
	for _, name := range snapshotResources() {
		resource, _ := schema.ParseResourceArg(name)
		if scope == OwnNamespace && resource.Resource == "customresourcedefinitions" {
			continue
		}
		list, err := e.Dynamic.Resource(*resource).List(context.Background(), metav1.ListOptions{})
		if apierrors.IsNotFound(err) {
			continue
		}
		require.NoError(e.t, err)
		for _, obj := range list.Items {
			if name, content := describe(&obj); name != "" && e.holds(scope, &obj) {
				name = path.Join(resource.Resource, obj.GetNamespace(), name)
				snapshot[strings.ReplaceAll(name, e.Namespace, "NAMESPACE")] = strings.ReplaceAll(content, e.Namespace, "NAMESPACE")
			}
		}
	}
	return snapshot
}

// SettledSnapshot is Snapshot once the controllers have stopped changing the scope.
func (e *Env) SettledSnapshot(scope Scope) Snapshot {
	e.t.Helper()
	last := e.Snapshot(scope)
	err := wait.PollUntilContextTimeout(
		context.Background(),
		time.Second,
		patience,
		false,
		func(context.Context) (bool, error) {
			before := last
			last = e.Snapshot(scope)
			return maps.Equal(before, last), nil
		},
	)
	require.NoError(e.t, err)
	return last
}

// Matches asserts that a scope comes to be as in a snapshot. Controllers may need a moment to follow.
func (e *Env) Matches(scope Scope, want Snapshot) {
	e.t.Helper()
	var got Snapshot
	_ = wait.PollUntilContextTimeout(
		context.Background(),
		300*time.Millisecond,
		30*time.Second,
		true,
		func(context.Context) (bool, error) {
			got = e.Snapshot(scope)
			return maps.Equal(want, got), nil
		},
	)
	without := func(all, others Snapshot) Snapshot {
		rest := maps.Clone(all)
		maps.DeleteFunc(rest, func(name, content string) bool { return others[name] == content })
		return rest
	}
	assert.Equal(e.t, without(want, got), without(got, want))
}

func (e *Env) holds(scope Scope, obj *unstructured.Unstructured) bool {
	whole, _ := obj.MarshalJSON()
	if scope == SharedObjects {
		return !regexp.MustCompile(`[":.]` + namespacePrefix + `[a-z0-9-]+-[a-z0-9]{5}\b`).Match(whole)
	}
	return obj.GetNamespace() == e.Namespace || (obj.GetNamespace() == "" && strings.Contains(string(whole), e.Namespace))
}

// describe returns no name for an object that does not count.
func describe(obj *unstructured.Unstructured) (name, content string) {
	name, labels := obj.GetName(), obj.GetLabels()
	switch {
	case name == "kube-root-ca.crt", obj.GetKind() == "ServiceAccount" && name == "default":
		return "", ""
	case labels["owner"] == "helm":
		// A run that was cut short may cost a revision, but leaves none pending.
		if status := labels["status"]; status != "failed" && status != "superseded" {
			return labels["name"] + "." + status, "a release record"
		}
		return "", ""
	case strings.HasPrefix(name, "olm.og."):
		return name[:strings.LastIndex(name, ".")], "OLM's, under a hashed name"
	case len(obj.GetOwnerReferences()) > 0, labels["olm.owner"] != "", obj.Object["aggregationRule"] != nil:
		return name, "a controller's"
	}

	obj = obj.DeepCopy()
	annotations := obj.GetAnnotations()
	delete(annotations, "deployment.kubernetes.io/revision")
	obj.Object["metadata"] = fmt.Sprint(labels, annotations, obj.GetDeletionTimestamp() != nil)
	for _, field := range []string{"status", "binaryData", "spec.clusterIP", "spec.clusterIPs"} {
		unstructured.RemoveNestedField(obj.Object, strings.Split(field, ".")...)
	}
	data, _ := json.Marshal(obj.Object)
	if obj.GetKind() == "CustomResourceDefinition" {
		return name, fmt.Sprintf("%x", sha256.Sum256(data))
	}
	// An inventory's digests cover the namespace's name.
	return name, regexp.MustCompile(`\b[0-9a-f]{16}\b`).ReplaceAllString(string(data), "DIGEST")
}
