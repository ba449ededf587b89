package object

// The marks by which Helm knows a release's objects.
const (
	ManagedByLabel             = "app.kubernetes.io/managed-by"
	ManagedByHelm              = "Helm"
	ReleaseNameAnnotation      = "meta.helm.sh/release-name"
	ReleaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
)

// MovedFromAnnotation names the release that has left an object to another step.
const MovedFromAnnotation = Prefix + "moved-from"
