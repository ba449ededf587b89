package state

import (
	"slices"
	"strings"
)

// noteProvider notes the provider of a resource if its address is one from before Terraform 0.13, which has no
// namespace. Terraform 0.11 may have left the address out, and then the resource's type begins with the name.
func (f *File) noteProvider(address, resourceType string) {
	name, _, _ := strings.Cut(resourceType, "_")
	if _, source, found := strings.Cut(address, `provider["`); found {
		source, _, _ = strings.Cut(source, `"`)
		_, name, _ = strings.Cut(source, "/-/")
	} else if _, rest, found := strings.Cut("."+address, ".provider."); found {
		name, _, _ = strings.Cut(rest, ".")
	}
	// The provider named terraform is built in.
	if name != "terraform" && name != "" && !slices.Contains(f.LegacyProviders, name) {
		f.LegacyProviders = append(f.LegacyProviders, name)
		slices.Sort(f.LegacyProviders)
	}
}
