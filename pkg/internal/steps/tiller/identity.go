package tiller

import (
	"context"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/staged"
)

// defaultAccount is the one ServiceAccount that is taken for Tiller's own, whoever made it.
const defaultAccount = "tiller"

func bindingRef(name string) object.Ref {
	return object.Ref{Group: rbacv1.GroupName, Kind: "ClusterRoleBinding", Name: name}
}

func (t *Tiller) accountRef(name string) object.Ref {
	return object.Ref{Kind: "ServiceAccount", Namespace: t.spec.Namespace, Name: name}
}

// newBindingName names a binding after its account. Only kube-system's Tiller
// takes the bare name, so that two Tillers never compete for one binding.
func (t *Tiller) newBindingName(bareNameTaken bool) string {
	if t.spec.Namespace == metav1.NamespaceSystem && !bareNameTaken {
		return t.spec.ServiceAccount
	}
	return t.spec.ServiceAccount + ":" + t.spec.Namespace
}

// chooseIdentity decides which binding is this Tiller's, and whether its account is.
func (t *Tiller) chooseIdentity(
	ctx context.Context,
	cluster *kube.Cluster,
	inventory *staged.Inventory,
) (choices, error) {
	account := t.spec.ServiceAccount
	live, err := cluster.Existing(ctx, []object.Ref{t.accountRef(account), bindingRef(account)})
	if err != nil {
		return choices{}, err
	}
	found := object.ByRef(live)
	chosen := choices{
		bindingName: t.newBindingName(found[bindingRef(account)] != nil),
		borrowedAccount: found[t.accountRef(account)] != nil && account != defaultAccount &&
			!inventory.Owns(t.accountRef(account)),
	}
	switch qualified := t.newBindingName(true); {
	case inventory.Owns(bindingRef(qualified)):
		chosen.bindingName = qualified
	case inventory.Owns(bindingRef(account)), !chosen.borrowedAccount && t.bindsOnly(found[bindingRef(account)], account):
		chosen.bindingName = account
	}
	return chosen, nil
}

// bindsOnly reports whether a binding makes this account cluster-admin, and nobody else.
func (t *Tiller) bindsOnly(obj *object.Object, account string) bool {
	if obj == nil {
		return false
	}
	binding := object.As[rbacv1.ClusterRoleBinding](obj)
	return binding.RoleRef.Name == clusterAdmin && len(binding.Subjects) == 1 && binding.Subjects[0] == t.subject(account)
}

func (t *Tiller) isClusterAdmin(ctx context.Context, cluster *kube.Cluster, account string) (bool, error) {
	review, err := cluster.Typed.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:" + t.spec.Namespace + ":" + account,
			Groups: []string{
				"system:serviceaccounts",
				"system:serviceaccounts:" + t.spec.Namespace,
				"system:authenticated",
			},
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "*", Group: "*", Resource: "*"},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("asking what the running Tiller may do: %w", err)
	}
	return review.Status.Allowed, nil
}
