package operator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
)

// maxListed keeps an error about a catalog of hundreds to a few lines.
const maxListed = 25

// packageManifest is the status of a PackageManifest.
type packageManifest struct {
	Package          string    `json:"packageName"`
	Catalog          string    `json:"catalogSource"`
	CatalogNamespace string    `json:"catalogSourceNamespace"`
	DefaultChannel   string    `json:"defaultChannel"`
	Channels         []channel `json:"channels"`
}

func (m packageManifest) catalog() string { return m.CatalogNamespace + "/" + m.Catalog }

type channel struct {
	Name    string  `json:"name"`
	Entries []entry `json:"entries"`
	HeadCSV string  `json:"currentCSV"`
	Head    struct {
		Version      string `json:"version"`
		InstallModes []struct {
			Type      string `json:"type"`
			Supported bool   `json:"supported"`
		} `json:"installModes"`
	} `json:"currentCSVDesc"`
}

// entry is one CSV of a channel.
type entry struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// entries has the head first. An older OLM lists no others.
func (c channel) entries() []entry {
	head := entry{Name: c.HeadCSV, Version: c.Head.Version}
	return append(
		[]entry{head},
		slices.DeleteFunc(slices.Clone(c.Entries), func(e entry) bool { return e.Name == head.Name })...)
}

// query is what to look for. All but pkg may be empty.
type query struct {
	pkg, catalog, channel, version string
}

// offer is the answer to a query.
type offer struct {
	catalog, channel string
	// target is the pinned CSV, or else the channel's head.
	target  entry
	entries []entry
	// modes holds the install modes of the channel's head.
	modes []string
}

// notOfferedError says that the catalogs do not have what was asked for, and what they have.
type notOfferedError struct {
	message string
	// packageKnown means that the package is there, but not the channel or the version.
	packageKnown bool
}

func (e *notOfferedError) Error() string { return e.message }

// choose picks from the manifests of every catalog that the namespace can use.
func (q query) choose(ctx context.Context, manifests []packageManifest) (offer, error) {
	var names, catalogs []string
	var found packageManifest
	for _, m := range manifests {
		if q.catalog == "" || q.catalog == m.catalog() {
			if names = append(names, m.Package); m.Package == q.pkg {
				found, catalogs = m, append(catalogs, m.catalog())
			}
		}
	}
	slices.Sort(names)
	slices.Sort(catalogs)
	switch names = slices.Compact(names); {
	case len(catalogs) == 0 && q.catalog != "":
		return offer{}, &notOfferedError{
			message: fmt.Sprintf("the catalog %s has no package %q; it has %s", q.catalog, q.pkg, listed(names, q.pkg)),
		}
	case len(catalogs) == 0:
		return offer{}, &notOfferedError{
			message: fmt.Sprintf("no catalog has a package %q; they have %s", q.pkg, listed(names, q.pkg)),
		}
	case len(catalogs) > 1:
		return offer{}, fmt.Errorf("several catalogs have %s: %s; choose one with %s", q.pkg, strings.Join(catalogs, ", "),
			settings.Name(ctx, "catalog"))
	}
	return q.chooseChannel(ctx, found)
}

func (q query) chooseChannel(ctx context.Context, m packageManifest) (offer, error) {
	wanted := cmp.Or(q.channel, m.DefaultChannel)
	var names, alsoIn []string
	var found *channel
	for _, c := range m.Channels {
		if names = append(names, c.Name); c.Name == wanted {
			found = &c
		} else if slices.ContainsFunc(c.entries(), q.matches) {
			alsoIn = append(alsoIn, c.Name)
		}
	}
	if found == nil {
		slices.Sort(names)
		return offer{}, &notOfferedError{
			packageKnown: true,
			message:      fmt.Sprintf("%s has no channel %q; it has %s", q.pkg, wanted, listed(names, wanted)),
		}
	}

	result := offer{catalog: m.catalog(), channel: wanted, entries: found.entries()}
	for _, mode := range found.Head.InstallModes {
		if mode.Supported {
			result.modes = append(result.modes, mode.Type)
		}
	}
	if i := slices.IndexFunc(result.entries, q.matches); i >= 0 {
		result.target = result.entries[i]
		return result, nil
	}
	var versions []string
	for _, e := range result.entries {
		versions = append(versions, e.Version)
	}
	message := fmt.Sprintf("channel %s of %s has no version %s; it has %s", wanted, q.pkg, q.version, listed(versions, ""))
	if len(alsoIn) > 0 {
		message += fmt.Sprintf("; use %s, which has it", settings.Assignment(ctx, "channel", alsoIn[0]))
	}
	return offer{}, &notOfferedError{packageKnown: true, message: message}
}

func (q query) matches(e entry) bool { return q.version == "" || q.version == e.Version }

// listed names the choices, and the one that a mistyped word is closest to.
func listed(choices []string, word string) string {
	text := cmp.Or(strings.Join(choices[:min(len(choices), maxListed)], ", "), "none")
	if more := len(choices) - maxListed; more > 0 {
		text += fmt.Sprintf(" and %d more (see kubectl get packagemanifests)", more)
	}
	if word != "" {
		text += suggest.Hint(word, choices)
	}
	return text
}

// notBelow makes an installed CSV, which may be nil, the target if it is newer. OLM never goes back.
func (f offer) notBelow(ctx context.Context, csv *object.Object) offer {
	if csv != nil && compareVersions(versionOf(csv), f.target.Version) > 0 {
		progress.Warn(ctx, "%s stays installed, because channel %s ends at %s and OLM cannot downgrade", csv.GetName(),
			f.channel, f.target.Version)
		f.target = entry{Name: csv.GetName(), Version: versionOf(csv)}
	}
	return f
}

// checkLeadsToPin returns an error unless a CSV is the pinned one, or comes before it.
func (f offer) checkLeadsToPin(csv string) error {
	i := slices.IndexFunc(f.entries, func(e entry) bool { return e.Name == csv })
	if i >= 0 && compareVersions(f.entries[i].Version, f.target.Version) <= 0 {
		return nil
	}
	return fmt.Errorf(
		"OLM's next step is %s, which does not lead to %s; pin that version, or uninstall the operator first",
		csv,
		f.target.Version,
	)
}

func asPackageManifest(obj *object.Object) packageManifest {
	return object.As[struct {
		Status packageManifest `json:"status"`
	}](obj).Status
}
