package spec

import (
	"math"
	"path"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// DefaultTillerVersion is installed when no version is named and no newer Tiller runs.
const DefaultTillerVersion = "v2.14.1"

var imageTag = regexp.MustCompile(`^\w[\w.-]*$`)

// Tiller is Helm 2's server, with the RBAC that it needs.
type Tiller struct {
	Namespace      string            `json:"namespace,omitempty" flag:"-" default:"kube-system" help:"Namespace for Tiller and its release records, created if missing"`
	Replicas       *int              `json:"replicas,omitempty" default:"1" help:"Number of Tiller pods"`
	ServiceAccount string            `json:"serviceAccount,omitempty" default:"tiller" help:"ServiceAccount that Tiller runs as, bound to cluster-admin"`
	Image          string            `json:"image,omitempty" default:"ghcr.io/helm/tiller" help:"Tiller's image, without a tag"`
	Version        string            `json:"version,omitempty" help:"Tiller's version. Without it: v2.14.1, or the running one if that is newer"`
	History        int               `json:"history,omitempty" help:"Revisions kept per release; 0 for no limit"`
	NetHost        *bool             `json:"netHost,omitempty" default:"true" help:"Run on the node's network"`
	NodeSelector   map[string]string `json:"nodeSelector,omitempty" help:"Labels of the nodes that Tiller may run on"`
	Storage        string            `json:"storage,omitempty" default:"configmap" help:"Where release records are kept: configmap or secret"`

	ListenLocalhost bool   `json:"listenLocalhost,omitempty" group:"Security" help:"Listen on the loopback address only, which helm reaches by port-forward"`
	TLS             bool   `json:"tls,omitempty" group:"Security" help:"Serve TLS"`
	TLSVerify       bool   `json:"tlsVerify,omitempty" group:"Security" help:"Serve TLS and require a client certificate"`
	TLSCert         string `json:"tlsCert,omitempty" group:"Security" path:"true" help:"File with Tiller's certificate"`
	TLSKey          string `json:"tlsKey,omitempty" group:"Security" path:"true" help:"File with Tiller's private key"`
	TLSCACert       string `json:"tlsCACert,omitempty" group:"Security" path:"true" help:"File with the authority that signs client certificates"`
}

func (t *Tiller) validate(check *checker) {
	check.dnsLabel("namespace", t.Namespace)
	check.require(*t.Replicas >= 0, "replicas", "must not be negative, and is %d", *t.Replicas)
	// The API server would silently cut a larger number to its last 32 bits.
	check.require(*t.Replicas <= math.MaxInt32, "replicas", "%d is more than Kubernetes can count", *t.Replicas)
	check.require(t.History >= 0, "history", "must not be negative, and is %d", t.History)
	check.valid("serviceAccount", t.ServiceAccount, validation.IsDNS1123Subdomain)
	check.require(!strings.ContainsAny(path.Base(t.Image), ":@"), "image",
		"%q has a tag or digest; give the tag as the version", t.Image)
	check.image("image", t.Image)
	check.require(t.Version == "" || imageTag.MatchString(t.Version) && len(t.Version) <= 128, "version",
		"%q cannot be an image tag", t.Version)
	check.labels("nodeSelector", t.NodeSelector)
	check.oneOf("storage", t.Storage, "configmap", "secret")

	serves := t.TLS || t.TLSVerify
	check.require(serves || t.TLSCert+t.TLSKey == "", "tls", "is needed for the certificate and key to be used")
	check.require(!serves || t.TLSCert != "", "tlsCert", "TLS needs it")
	check.require(!serves || t.TLSKey != "", "tlsKey", "TLS needs it")
	check.require(!t.TLSVerify || t.TLSCACert != "", "tlsCACert", "is required to verify clients")
	check.require(t.TLSVerify || t.TLSCACert == "", "tlsVerify", "is needed for the authority to be used")
}
