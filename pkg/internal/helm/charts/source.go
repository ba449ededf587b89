package charts

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/git"
)

// Source says where a chart is and how to reach it.
type Source struct {
	// Chart is a folder, an archive, an archive's URL, an oci:// reference,
	// REPOSITORY/NAME, or a name in Repository.
	Chart string
	// Repository is a URL, an oci:// prefix, a folder, or a name from "helm repo list".
	Repository string
	// Version is a version or a constraint. Empty means the newest release.
	Version string
	// Git, if it has a URL, takes the place of the three fields above.
	Git git.Source
	// Resolved, if set, is the version or the commit that an earlier run has chosen. A lock wins over it.
	Resolved string
	// Devel lets an empty Version choose a pre-release.
	Devel bool

	// Verify requires a provenance file signed by a key in Keyring.
	Verify  bool
	Keyring string

	Username, Password        string
	CAFile, CertFile, KeyFile string
	InsecureSkipTLSVerify     bool
	// PlainHTTP reaches an OCI registry without TLS.
	PlainHTTP bool
	// PassCredentials sends Username and Password to other hosts than the repository's.
	PassCredentials bool

	// DependencyUpdate fetches the dependencies that charts/ lacks, or has in the wrong version. They are
	// kept in memory: the chart's folder is never written to.
	DependencyUpdate bool

	// Dir is what relative paths are relative to. Empty means the working directory.
	Dir string
}

func (s Source) normalized() Source {
	s.Chart = strings.TrimPrefix(strings.TrimSpace(s.Chart), "file://")
	s.Repository = strings.TrimPrefix(strings.TrimSpace(s.Repository), "file://")
	s.Version = strings.TrimSpace(s.Version)
	if s.Version == "" && s.Devel {
		s.Version = ">0.0.0-0"
	}
	return s
}

func (s Source) path(name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.Dir, name)
}

func (s Source) tlsFiles() fetch.TLS {
	return fetch.TLS{
		CA:       s.path(s.CAFile),
		Cert:     s.path(s.CertFile),
		Key:      s.path(s.KeyFile),
		Insecure: s.InsecureSkipTLSVerify,
	}
}

// keyring defaults as Helm's does.
func (s Source) keyring() string {
	if s.Keyring != "" {
		return s.path(s.Keyring)
	}
	if dir := os.Getenv("GNUPGHOME"); dir != "" {
		return filepath.Join(dir, "pubring.gpg")
	}
	home, _ := os.UserHomeDir()
	return filepath.Join(home, ".gnupg", "pubring.gpg")
}

func isOCI(text string) bool {
	return strings.HasPrefix(text, "oci://")
}

func isURL(text string) bool {
	return strings.Contains(text, "://")
}
