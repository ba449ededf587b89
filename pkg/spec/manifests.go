package spec

// Manifests is a set of plain objects. Those that leave it are pruned.
type Manifests struct {
	Paths      []string         `json:"paths,omitempty" path:"true" help:"Files, folders, URLs and kustomizations"`
	Git        *Git             `json:"git,omitempty" help:"A file, a folder or a kustomization in a git repository, read before the paths"`
	Objects    []map[string]any `json:"objects,omitempty" help:"Objects written in place, which can use references"`
	Substitute bool             `json:"substitute,omitempty" help:"Replace the references in the files too"`
	Namespace  string           `json:"namespace,omitempty" help:"Namespace for the objects that name none"`

	RepositoryUsername              string `json:"repositoryUsername,omitempty" help:"User name for the host of the first URL"`
	RepositoryPassword              string `json:"repositoryPassword,omitempty" help:"Password for that host"`
	RepositoryCAFile                string `json:"repositoryCAFile,omitempty" path:"true" help:"Authority that signed the hosts' certificates"`
	RepositoryCertFile              string `json:"repositoryCertFile,omitempty" path:"true" help:"Client certificate for the hosts"`
	RepositoryKeyFile               string `json:"repositoryKeyFile,omitempty" path:"true" help:"Client key for the hosts"`
	RepositoryInsecureSkipTLSVerify bool   `json:"repositoryInsecureSkipTLSVerify,omitempty" help:"Do not check the hosts' certificates"`
	PassCredentials                 bool   `json:"passCredentials,omitempty" help:"Send the credentials to the host of every URL"`

	Patches []Patch `json:"patches,omitempty" flag:"-" help:"Changes to the objects"`
}

func (m *Manifests) validate(check *checker) {
	check.dnsLabel("namespace", m.Namespace)
	check.git(m.Git)
	check.patches(m.Patches)
}
