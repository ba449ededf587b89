package main

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The collections that the stand-in uses: an API version's path, a space, and the resource.
const (
	namespaces          = "/api/v1 namespaces"
	pods                = "/api/v1 pods"
	secrets             = "/api/v1 secrets"
	services            = "/api/v1 services"
	deployments         = "/apis/apps/v1 deployments"
	clusterRoles        = "/apis/rbac.authorization.k8s.io/v1 clusterroles"
	clusterRoleBindings = "/apis/rbac.authorization.k8s.io/v1 clusterrolebindings"
	roleBindings        = "/apis/rbac.authorization.k8s.io/v1 rolebindings"
	crds                = "/apis/apiextensions.k8s.io/v1 customresourcedefinitions"
	apiServices         = "/apis/apiregistration.k8s.io/v1 apiservices"
	operatorGroups      = "/apis/operators.coreos.com/v1 operatorgroups"
	catalogSources      = "/apis/operators.coreos.com/v1alpha1 catalogsources"
	csvs                = "/apis/operators.coreos.com/v1alpha1 clusterserviceversions"
	installPlans        = "/apis/operators.coreos.com/v1alpha1 installplans"
	subscriptions       = "/apis/operators.coreos.com/v1alpha1 subscriptions"
)

// fields is a piece of JSON.
type fields = map[string]any

type object struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
}

func (o object) asOwner() []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: o.APIVersion, Kind: o.Kind, Name: o.Name, UID: o.UID}}
}

// ownerLabels mark what an owner reference cannot: objects outside the owner's namespace.
func (o object) ownerLabels() map[string]string {
	return map[string]string{"olm.owner": o.Name, "olm.owner.kind": o.Kind, "olm.owner.namespace": o.Namespace}
}

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

type csv struct {
	object
	Spec   csvSpec `json:"spec"`
	Status struct {
		Phase, Reason, Message string
	} `json:"status,omitzero"`
}

type csvSpec struct {
	DisplayName  string        `json:"displayName"`
	Version      string        `json:"version"`
	Replaces     string        `json:"replaces,omitempty"`
	InstallModes []installMode `json:"installModes"`
	CRDs         definitions   `json:"customresourcedefinitions"`
	APIServices  definitions   `json:"apiservicedefinitions"`
	Install      struct {
		Strategy string `json:"strategy"`
		Spec     struct {
			Deployments []namedDeployment `json:"deployments"`
		} `json:"spec"`
	} `json:"install"`
}

type installMode struct {
	Type      string `json:"type"`
	Supported bool   `json:"supported"`
}

type definitions struct {
	Owned    []definition `json:"owned,omitempty"`
	Required []definition `json:"required,omitempty"`
}

type definition struct {
	Name    string `json:"name"`
	Group   string `json:"group,omitempty"`
	Version string `json:"version"`
	Kind    string `json:"kind"`
}

type namedDeployment struct {
	Name  string                `json:"name"`
	Label map[string]string     `json:"label,omitempty"`
	Spec  appsv1.DeploymentSpec `json:"spec"`
}

type operatorGroup struct {
	object
	Spec   struct{ TargetNamespaces []string }
	Status struct{ Namespaces []string }
}

type catalogSource struct {
	object
	Spec   struct{ Image string }
	Status struct {
		ConnectionState struct{ Address, LastObservedState string }
	}
}

type subscription struct {
	object
	Spec struct {
		Name, Channel, Source, SourceNamespace, StartingCSV, InstallPlanApproval string
	}
	Status subscriptionStatus
}

type subscriptionStatus struct {
	State          string      `json:"state,omitempty"`
	CurrentCSV     string      `json:"currentCSV,omitempty"`
	InstalledCSV   string      `json:"installedCSV,omitempty"`
	InstallPlanRef planRef     `json:"installPlanRef,omitzero"`
	Conditions     []condition `json:"conditions"`
}

type planRef struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

type installPlan struct {
	object
	Spec struct {
		Approval   string   `json:"approval"`
		Approved   bool     `json:"approved"`
		CSVNames   []string `json:"clusterServiceVersionNames"`
		Generation int      `json:"generation"`
	} `json:"spec"`
	Status struct {
		Phase string
		Steps []step `json:"plan"`
	} `json:"status,omitzero"`
}

type step struct {
	Resolving string       `json:"resolving"`
	Resource  stepResource `json:"resource"`
	Status    string       `json:"status"`
}

type stepResource struct {
	Group           string `json:"group"`
	Version         string `json:"version"`
	Kind            string `json:"kind"`
	Name            string `json:"name"`
	Manifest        string `json:"manifest"`
	SourceName      string `json:"sourceName"`
	SourceNamespace string `json:"sourceNamespace"`
}
