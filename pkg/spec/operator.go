package spec

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Operator is a package that OLM installs from a catalog.
type Operator struct {
	Package          string   `json:"package" flag:"-" help:"The package's name in its catalog"`
	Namespace        string   `json:"namespace,omitempty" flag:"-" default:"operators" help:"Namespace that the operator runs in"`
	Channel          string   `json:"channel,omitempty" help:"Channel to follow. Without it: the one that is followed now, or the package's default"`
	Version          string   `json:"version,omitempty" help:"Pin the operator to this version. Without it, OLM upgrades the operator as its channel moves on"`
	Catalog          string   `json:"catalog,omitempty" help:"CatalogSource, as NAMESPACE/NAME. Without it: the one that offers the package"`
	CatalogImage     string   `json:"catalogImage,omitempty" help:"Create the CatalogSource, from this image"`
	TargetNamespaces []string `json:"targetNamespaces,omitempty" help:"Namespaces that the operator manages. Without it: its own if it can, or else all"`
	CreateNamespace  bool     `json:"createNamespace,omitempty" help:"Create the namespace if it is missing"`
}

func (o *Operator) validate(check *checker) {
	check.valid("package", o.Package, validation.IsDNS1123Subdomain)
	check.dnsLabel("namespace", o.Namespace)
	check.require(o.Version == "" || isVersion(o.Version), "version", "%q is not a version such as 1.2.0", o.Version)
	check.image("catalogImage", o.CatalogImage)
	if o.Catalog != "" {
		namespace, name, _ := strings.Cut(o.Catalog, "/")
		named := len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) == 0
		check.require(named, "catalog", "%q is not NAMESPACE/NAME, as in olm/operatorhubio-catalog", o.Catalog)
	}
	for _, namespace := range o.TargetNamespaces {
		check.valid("targetNamespaces", namespace, validation.IsDNS1123Label)
	}
}
