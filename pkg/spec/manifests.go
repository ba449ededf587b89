package spec

// Manifests is a set of plain objects. Those that leave it are pruned.
type Manifests struct {
	Paths     []string         `json:"paths,omitempty" path:"true" help:"Files, folders, URLs and kustomizations"`
	Objects   []map[string]any `json:"objects,omitempty" help:"Objects written in place, which can use references"`
	Namespace string           `json:"namespace,omitempty" help:"Namespace for the objects that name none"`
}

func (m *Manifests) validate(check *checker) {
	check.dnsLabel("namespace", m.Namespace)
}
