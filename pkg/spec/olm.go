package spec

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// DefaultOLMVersion is installed when no version is named and no newer OLM runs.
const DefaultOLMVersion = "v0.26.0"

// OLM is Operator Lifecycle Manager, from the files of one of its releases.
type OLM struct {
	Version         string `json:"version,omitempty" help:"OLM's release, or latest. Without it: v0.26.0, or the installed one if that is newer"`
	Source          string `json:"source,omitempty" path:"true" help:"Folder or URL of a mirror that holds VERSION/crds.yaml and VERSION/olm.yaml, in place of GitHub"`
	Image           string `json:"image,omitempty" help:"Image to use wherever the release names OLM's own"`
	ImagePullPolicy string `json:"imagePullPolicy,omitempty" help:"Pull policy of that image: Always, IfNotPresent or Never"`
	DefaultCatalog  *bool  `json:"defaultCatalog,omitempty" default:"true" help:"Install operatorhubio-catalog"`
}

func (o *OLM) validate(check *checker) {
	check.require(o.Version == "" || o.Version == "latest" || isVersion(o.Version), "version",
		"%q is neither a version such as %s nor latest", o.Version, DefaultOLMVersion)
	check.image("image", o.Image)
	if o.ImagePullPolicy != "" {
		check.oneOf("imagePullPolicy", o.ImagePullPolicy, "Always", "IfNotPresent", "Never")
	}
	if scheme, _, isURL := strings.Cut(o.Source, "://"); isURL {
		check.require(scheme == "http" || scheme == "https", "source",
			"must be a folder or an http or https URL, not a %s URL", scheme)
	}
}

func isVersion(text string) bool {
	_, err := version.ParseSemantic(text)
	return err == nil && text == strings.TrimSpace(text)
}
