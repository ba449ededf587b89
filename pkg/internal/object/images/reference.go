// Package images finds the container images that objects name, and points them at mirrors. One walk does both, so
// whatever is listed is also rewritten.
package images

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	dockerHub = "docker.io"

	hostPattern = `(?:[a-zA-Z0-9](?:[a-zA-Z0-9.-]*[a-zA-Z0-9])?|\[[0-9a-fA-F:]+\])(?::\d+)?`
	partPattern = `[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*`
)

var (
	hostSyntax = regexp.MustCompile(`^` + hostPattern + `$`)
	pathSyntax = regexp.MustCompile(`^(` + partPattern + `(?:/` + partPattern + `)*)(?::(\w[\w.-]*))?` +
		`(?:@(sha\d+:[0-9a-f]+))?$`)
)

// Reference is the name of an image, read as a node reads it.
type Reference struct {
	// Registry is docker.io for a name without one. Repository then has library/ where Docker Hub implies it.
	Registry, Repository string
	// Tag and Digest are as written, so either or both may be empty.
	Tag, Digest string
}

// Parse reads the name of an image.
func Parse(text string) (Reference, error) {
	host, rest := cutRegistry(text)
	parts := pathSyntax.FindStringSubmatch(rest)
	if parts == nil || (host != "" && !hostSyntax.MatchString(host)) {
		return Reference{}, fmt.Errorf("%q is not an image, such as registry.example/team/app:1.0", text)
	}
	ref := Reference{Registry: canonicalRegistry(host), Repository: parts[1], Tag: parts[2], Digest: parts[3]}
	if ref.Registry == dockerHub && !strings.Contains(ref.Repository, "/") {
		ref.Repository = "library/" + ref.Repository
	}
	return ref, nil
}

// cutRegistry follows Docker: the first part is a registry only if it could not be an account on Docker Hub.
func cutRegistry(text string) (host, rest string) {
	first, rest, hasSlash := strings.Cut(text, "/")
	if hasSlash && (strings.ContainsAny(first, ".:") || first == "localhost") {
		return first, rest
	}
	return "", text
}

func canonicalRegistry(host string) string {
	switch host = strings.ToLower(host); host {
	case "", "index.docker.io", "registry-1.docker.io":
		return dockerHub
	}
	return host
}

// Name returns the registry and the repository.
func (r Reference) Name() string { return r.Registry + "/" + r.Repository }

// HasVersion reports whether there is a tag or a digest.
func (r Reference) HasVersion() bool { return r.Tag != "" || r.Digest != "" }

// String returns the name in full. Without a tag or a digest, that has the tag latest.
func (r Reference) String() string {
	if !r.HasVersion() {
		r.Tag = "latest"
	}
	return r.Name() + r.version()
}

func (r Reference) version() (text string) {
	if r.Tag != "" {
		text = ":" + r.Tag
	}
	if r.Digest != "" {
		text += "@" + r.Digest
	}
	return text
}

// CheckPrefix refuses a text that is not a registry, or a registry and the start of a repository.
func CheckPrefix(prefix string) error {
	host, _ := cutRegistry(prefix + "/")
	ref, err := Parse(prefix + "/x")
	switch {
	case strings.Contains(prefix, "@"): // It may be a password, so it is not quoted.
		return errors.New("a registry is named without credentials and without a digest")
	case strings.Contains(prefix, "://"):
		return fmt.Errorf("%q has a scheme; a registry is named without one", prefix)
	case err != nil, host == "":
		return fmt.Errorf(
			"%q is not a registry with an optional path, such as docker.io or registry.example:5000/team",
			prefix,
		)
	case ref.Registry != host:
		return fmt.Errorf("write %s in place of %s", ref.Registry, host)
	}
	return nil
}

// HasPrefix reports whether a name is a prefix, or goes on from it after a slash.
func HasPrefix(name, prefix string) bool { return strings.HasPrefix(name+"/", prefix+"/") }
