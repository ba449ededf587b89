package kube

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Offline describes a cluster that is not contacted.
type Offline struct {
	// KubeVersion is its version, or "" for the one that the plugin was built for.
	KubeVersion string
	// APIVersions are those that it has besides Kubernetes' own, as "group/v1" or "group/v1/Kind".
	APIVersions []string
	// Installed holds objects that it has by now. Only those that add an API count.
	Installed []*object.Object
}

// With returns the cluster as it is once it has the objects too.
func (o Offline) With(objects []*object.Object) Offline {
	o.Installed = slices.Clip(o.Installed)
	for _, obj := range objects {
		if kind := object.KindOf(obj); kind == object.CRD || kind == object.APIService {
			o.Installed = append(o.Installed, obj)
		}
	}
	return o
}

// Names returns what a chart finds in .Capabilities.APIVersions besides Kubernetes' own.
func (o Offline) Names() []string {
	names := newAPIs(nil, nil).With(o.Installed).Names()
	for _, obj := range o.Installed {
		if object.KindOf(obj) == object.APIService {
			names = append(names, object.String(obj, "spec", "group")+"/"+object.String(obj, "spec", "version"))
		}
	}
	return slices.Concat(o.APIVersions, names)
}

// APIs returns enough to tell which kinds have no namespace.
func (o Offline) APIs() *APIs {
	apis := newAPIs(nil, nil)
	for group, kinds := range clusterScoped() {
		for kind := range strings.FieldsSeq(kinds) {
			apis.add(Resource{GroupVersionResource: schema.GroupVersionResource{Group: group, Version: "v1"}, Kind: kind})
		}
	}
	return apis.With(o.Installed)
}

// clusterScoped returns Kubernetes' own kinds that have no namespace, by group. A test holds it to client-go, which
// has this only in the signatures of its methods.
func clusterScoped() map[string]string {
	return map[string]string{
		"": "ComponentStatus Namespace Node PersistentVolume",
		"admissionregistration.k8s.io": "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding " +
			"MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding " +
			"ValidatingWebhookConfiguration",
		"apiextensions.k8s.io":         "CustomResourceDefinition",
		"apiregistration.k8s.io":       "APIService",
		"authentication.k8s.io":        "SelfSubjectReview TokenReview",
		"authorization.k8s.io":         "SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview",
		"certificates.k8s.io":          "CertificateSigningRequest ClusterTrustBundle",
		"flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
		"internal.apiserver.k8s.io":    "StorageVersion",
		"networking.k8s.io":            "IngressClass IPAddress ServiceCIDR",
		"node.k8s.io":                  "RuntimeClass",
		"policy":                       "PodSecurityPolicy",
		"rbac.authorization.k8s.io":    "ClusterRole ClusterRoleBinding",
		"resource.k8s.io":              "DeviceClass DeviceTaintRule ResourcePoolStatusRequest ResourceSlice",
		"scheduling.k8s.io":            "PriorityClass",
		"storage.k8s.io":               "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
		"storagemigration.k8s.io":      "StorageVersionMigration",
	}
}
