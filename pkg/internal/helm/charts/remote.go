package charts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"

	"helm.sh/helm/v3/pkg/helmpath"
	"helm.sh/helm/v3/pkg/repo"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
)

// remote is a server of charts, with what it takes to reach it.
type remote struct {
	url             string
	passCredentials bool
	// dir is where a Helm plugin runs, for a URL that holds a relative path.
	dir string
	fetch.Access
}

// remote fills what the source leaves out from the configured repository that
// the address belongs to. A URL alone is enough, so a broken list is ignored.
func (s Source) remote(address string) remote {
	configured, _ := configuredRepositories()
	owner := &repo.Entry{}
	for _, entry := range configured {
		if entry != nil && len(entry.URL) > len(owner.URL) &&
			strings.HasPrefix(address+"/", strings.TrimSuffix(entry.URL, "/")+"/") {
			owner = entry
		}
	}
	return s.remoteWith(address, owner)
}

func (s Source) remoteWith(address string, configured *repo.Entry) remote {
	r := remote{
		url:             address,
		passCredentials: s.PassCredentials,
		Access:          fetch.Access{Username: s.Username, Password: s.Password, TLS: s.tlsFiles()},
	}
	if parsed, err := url.Parse(address); err == nil && parsed.User != nil {
		if r.Username == "" && r.Password == "" {
			r.Username = parsed.User.Username()
			r.Password, _ = parsed.User.Password()
		}
		parsed.User = nil
		r.url = parsed.String()
	}
	if r.Username == "" && r.Password == "" {
		r.Username, r.Password = configured.Username, configured.Password
		r.passCredentials = r.passCredentials || configured.PassCredentialsAll
	}
	r.TLS.CA = cmp.Or(r.TLS.CA, configured.CAFile)
	r.TLS.Cert = cmp.Or(r.TLS.Cert, configured.CertFile)
	r.TLS.Key = cmp.Or(r.TLS.Key, configured.KeyFile)
	r.TLS.Insecure = r.TLS.Insecure || configured.InsecureSkipTLSverify
	return r
}

// configuredRepository finds a repository that "helm repo add" named.
func configuredRepository(source Source, name string) (remote, error) {
	configured, err := configuredRepositories()
	if err != nil {
		return remote{}, fmt.Errorf("the list of Helm repositories cannot be read: %w", err)
	}
	var names []string
	for _, entry := range configured {
		if entry == nil {
			continue
		}
		if entry.Name == name {
			return source.remoteWith(entry.URL, entry), nil
		}
		names = append(names, entry.Name)
	}
	return remote{}, fmt.Errorf("no Helm repository is named %q (configured: %s): give the repository's URL", name,
		list(nearestFirst(names, name)))
}

func configuredRepositories() ([]*repo.Entry, error) {
	file, err := repo.LoadFile(cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml")))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return file.Repositories, err
}
