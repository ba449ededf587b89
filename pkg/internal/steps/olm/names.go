package olm

import "github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"

// Namespace is where OLM runs. Like every name here, it is fixed in the release files.
const Namespace = "olm"

const (
	operatorsNamespace = "operators"
	olmOperator        = "olm-operator"
	packageServer      = "packageserver"
	subscriptionCRD    = "subscriptions." + object.OLMGroup

	clusterRole        = "ClusterRole.rbac.authorization.k8s.io"
	clusterRoleBinding = "ClusterRoleBinding.rbac.authorization.k8s.io"
	networkPolicy      = "NetworkPolicy.networking.k8s.io"
	roleBinding        = "RoleBinding.rbac.authorization.k8s.io"
)

func serverCSV() object.Ref        { return object.NewRef(object.CSV, Namespace, packageServer) }
func serverDeployment() object.Ref { return object.NewRef(object.Deployment, Namespace, packageServer) }
func serverAPI() object.Ref        { return object.NewRef(object.APIService, "", object.PackagesAPIService) }

func operatorDeployment() object.Ref { return object.NewRef(object.Deployment, Namespace, olmOperator) }

func operatorBinding() object.Ref {
	return object.NewRef(clusterRoleBinding, "", "olm-operator-binding-olm")
}

func defaultCatalog() object.Ref {
	return object.NewRef(object.CatalogSource, Namespace, "operatorhubio-catalog")
}

// essentials names what every release has, and OLM cannot work without.
func essentials() []object.Ref {
	refs := []object.Ref{
		object.NewRef("ServiceAccount", Namespace, "olm-operator-serviceaccount"),
		object.NewRef(clusterRole, "", "system:controller:operator-lifecycle-manager"),
		operatorBinding(),
		operatorDeployment(),
		object.NewRef(object.Deployment, Namespace, "catalog-operator"),
		object.NewRef(object.OperatorGroup, Namespace, "olm-operators"),
		serverCSV(),
	}
	return append(
		refs,
		crds("catalogsources", "clusterserviceversions", "installplans", "operatorgroups", "subscriptions")...)
}

// extras names the rest of a release, so that an OLM without an inventory can be found without its files.
func extras() []object.Ref {
	refs := []object.Ref{
		object.NewRef(object.Namespace, "", Namespace),
		object.NewRef(object.Namespace, "", operatorsNamespace),
		object.NewRef(clusterRole, "", "aggregate-olm-edit"),
		object.NewRef(clusterRole, "", "aggregate-olm-view"),
		object.NewRef("OLMConfig."+object.OLMGroup, "", "cluster"),
		object.NewRef(object.OperatorGroup, operatorsNamespace, "global-operators"),
		defaultCatalog(),
	}
	return append(refs, crds("olmconfigs", "operatorconditions", "operators")...)
}

// networkPolicies names those of a release. Another version's may be the user's own, so an unknown one has none.
func networkPolicies(version string) []object.Ref {
	var refs []object.Ref
	since := func(first, namespace string, names ...string) {
		for _, name := range names {
			if version != "" && !isNewer(first, version) {
				refs = append(refs, object.NewRef(networkPolicy, namespace, name))
			}
		}
	}
	since("v0.32.0", Namespace, "default-deny-all-traffic", olmOperator, "catalog-operator", packageServer)
	since("v0.32.0", operatorsNamespace, "default-allow-all")
	since("v0.46.0", Namespace, "olm-catalog-grpc-ingress", "bundle-unpack-egress")
	return refs
}

func crds(plurals ...string) []object.Ref {
	refs := make([]object.Ref, len(plurals))
	for i, plural := range plurals {
		refs[i] = object.NewRef(object.CRD, "", plural+"."+object.OLMGroup)
	}
	return refs
}
