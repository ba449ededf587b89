package olm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/cache"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/lockfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

const (
	upstream = "https://github.com/operator-framework/operator-lifecycle-manager/releases"
	latest   = "latest"
)

// mirror is where release files come from.
type mirror struct {
	// location is a folder, a URL, or empty for upstream.
	location     string
	needsCatalog bool
	// resolved, if set, is what an earlier run has taken latest for.
	resolved string
	files    *fetch.Client
}

// release loads a version, which may be latest.
func (m mirror) release(ctx context.Context, version string) (*release, error) {
	tag, exact := tagOf(version)
	if !exact {
		tag = latest
	}
	objects, tag, err := m.locked(ctx, tag, olmFile)
	if err != nil {
		return nil, err
	}
	crds, _, err := m.locked(ctx, tag, crdsFile)
	if err != nil {
		return nil, err
	}
	return &release{version: tag, objects: append(crds, objects...)}, nil
}

func (m mirror) isFolder() bool { return m.location != "" && !strings.Contains(m.location, "://") }

// tags returns the versions in a folder, oldest first.
func (m mirror) tags() []string {
	entries, _ := os.ReadDir(m.location) // reading a file from it gives the error
	var tags []string
	for _, entry := range entries {
		if tag, _ := tagOf(entry.Name()); tag == entry.Name() {
			tags = append(tags, tag)
		}
	}
	slices.SortFunc(tags, func(a, b string) int {
		if isNewer(a, b) {
			return 1
		}
		return -1
	})
	return tags
}

func (m mirror) latestTag() string {
	if tags := m.tags(); m.isFolder() && len(tags) > 0 {
		return tags[len(tags)-1]
	}
	return latest
}

func (m mirror) address(tag, file string) string {
	switch {
	case m.isFolder():
		return filepath.Join(m.location, tag, file)
	case m.location != "":
		return strings.TrimSuffix(m.location, "/") + "/" + tag + "/" + file
	case tag == latest:
		return upstream + "/latest/download/" + file
	default:
		return upstream + "/download/" + tag + "/" + file
	}
}

// read returns the text and the objects of one file. Only a download that has passed every check is cached.
func (m mirror) read(ctx context.Context, tag, file string) ([]byte, []*object.Object, error) {
	address := m.address(tag, file)
	// A lock has a cache of its own, by content.
	cacheable := !m.isFolder() && tag != latest && !lockfile.InForce(ctx)
	if text, cached := cache.OLM.Get(address); cacheable && cached {
		if objects, err := m.parse(ctx, tag, file, text); err == nil {
			return text, objects, nil
		}
	}
	text, err := m.fetch(ctx, address)
	if next := publishedAfter(tag); errors.Is(err, fs.ErrNotExist) && next != "" {
		return nil, nil, fmt.Errorf(
			"OLM %s was published with no release files, so it cannot be installed; use %s",
			tag,
			next,
		)
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("OLM %s was not found: %w%s", tag, err, m.alternatives())
	} else if err != nil {
		return nil, nil, fmt.Errorf("getting OLM %s: %w", tag, err)
	}
	objects, err := m.parse(ctx, tag, file, text)
	if err != nil {
		return nil, nil, fmt.Errorf("%s is not OLM's complete %s: %w", fetch.Redacted(address), file, err)
	}
	if cacheable {
		cache.OLM.Put(address, text)
	}
	return text, objects, nil
}

func (m mirror) fetch(ctx context.Context, address string) ([]byte, error) {
	if m.isFolder() {
		return textfile.ReadFile(address)
	}
	progress.Waiting(ctx, "the download of %s", fetch.Redacted(address))
	file, err := cmp.Or(m.files, &fetch.Client{}).Get(ctx, fetch.Request{URL: address, Kind: fetch.Text})
	if err != nil && m.location == "" && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; where GitHub cannot be reached, name a mirror with %s", err, settings.Name(ctx, "source"))
	} else if err != nil {
		return nil, err
	}
	return textfile.Decode(file.URL, file.Data)
}

func (m mirror) parse(ctx context.Context, tag, file string, text []byte) ([]*object.Object, error) {
	objects, err := parseFile(ctx, file, text, m.needsCatalog)
	if err == nil && !m.isFolder() && !bytes.HasSuffix(text, []byte("\n")) {
		err = errors.New("it breaks off in the middle of a line")
	}
	if err != nil || file != olmFile {
		return objects, err
	}
	// The copy in OLM's git tree, for one, has said 0.18.3 for years.
	if found := versionOf(object.ByRef(objects)[serverCSV()]); found == "" || (found != tag && tag != latest) {
		return nil, fmt.Errorf("its version is %s", cmp.Or(found, "not stated"))
	}
	return objects, nil
}

func (m mirror) alternatives() string {
	if tags := m.tags(); m.isFolder() && len(tags) > 0 {
		return "; the folder has " + strings.Join(tags, ", ")
	}
	if m.location == "" {
		return "; " + upstream + " lists the versions"
	}
	return ""
}
