package spec

import (
	"cmp"
	"path/filepath"
	"strings"
)

// Git is a file or a folder in a git repository. It is fetched by the user's own git, with that one's credentials.
type Git struct {
	URL  string `json:"url" help:"The repository, as git clone takes it. A path on this machine is absolute, or starts with a dot"`
	Ref  string `json:"ref,omitempty" help:"A branch, a tag or a whole commit. Without it, the default branch"`
	Path string `json:"path,omitempty" help:"The folder or the file in the repository. Without it, its root"`
}

func (c *checker) git(source *Git) {
	if source == nil {
		return
	}
	c.require(source.URL != "", "git.url", "is required")
	c.require(!strings.HasPrefix(source.URL, "-"), "git.url", "cannot start with a dash")
	// Git would take these for an option, or for a list of refs to store.
	c.require(!strings.ContainsAny(source.Ref, ":*^~ ") && strings.IndexAny(source.Ref, "-+") != 0, "git.ref",
		"%q is not a branch, a tag or a commit", source.Ref)
	c.require(filepath.IsLocal(cmp.Or(source.Path, ".")), "git.path", "%q is not a path from the repository's root",
		source.Path)
}
