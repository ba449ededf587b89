package lockfile

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
)

// Entry is one source in a lock file. Its YAML is a stored format.
type Entry struct {
	Kind   Kind   `json:"kind" yaml:"kind"`
	Name   string `json:"name" yaml:"name"`
	Wanted string `json:"wanted,omitempty" yaml:"wanted,omitempty"`
	// From is where it was locked from. Any other place that has the same content will do.
	From    string `json:"from" yaml:"from"`
	Version string `json:"version,omitempty" yaml:"version,omitempty"`
	Digest  string `json:"digest,omitempty" yaml:"digest,omitempty"`
	// Missing says that an optional file did not exist. It has no Digest.
	Missing bool `json:"missing,omitempty" yaml:"missing,omitempty"`
}

// String names the source as its step asks for it.
func (e Entry) String() string {
	switch e.Kind {
	case URL:
		return e.From
	case Git:
		return fmt.Sprintf("%s at %s of %s", e.Name, e.Wanted, e.From)
	default:
		return fmt.Sprintf("the %s %s from %s", strings.ReplaceAll(string(e.Kind), "olm", "OLM file"),
			strings.TrimSpace(e.Name+" "+e.Wanted), e.From)
	}
}

// Short returns the version, or the start of the commit or of the digest.
func (e Entry) Short() string {
	const length = 12
	switch {
	case e.Missing:
		return "missing"
	case e.Kind == Git:
		return e.Version[:min(length, len(e.Version))]
	default:
		return cmp.Or(e.Version, e.Digest[:min(len("sha256:")+length, len(e.Digest))])
	}
}

// compareSources ignores what two entries have resolved to.
func compareSources(a, b Entry) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Wanted, b.Wanted),
		cmp.Compare(a.From, b.From))
}

// isAlike reports whether two entries could be of a source and its mirror.
func (e Entry) isAlike(other Entry) bool {
	return e.Kind == other.Kind && e.Name == other.Name && e.Wanted == other.Wanted
}

// isMasked reports whether the entry stands for all places that differ in a sensitive part.
func (e Entry) isMasked() bool { return strings.Contains(e.Name+e.From, redact.Mask) }

// differ reports whether some of the entries have other content than the rest.
func differ(entries []Entry) bool {
	return slices.ContainsFunc(entries, func(entry Entry) bool { return entry.Digest != entries[0].Digest })
}

// entryOf returns an entry that has resolved to nothing yet. It has no credentials, and no text that mask hides.
// dir is the lock file's folder.
func entryOf(source Source, dir string, mask func(string) string) Entry {
	entry := Entry{Kind: source.Kind, Name: mask(source.Name), Wanted: source.Wanted}
	if source.Folder != "" {
		entry.From = mask(relative(dir, source.Folder))
		return entry
	}
	entry.From = mask(strings.TrimSuffix(fetch.Redacted(source.From), "/"))
	// A query may choose the file, as ?ref=v1 does, or be a signature. A short digest tells it apart, and shows neither.
	if _, query, has := strings.Cut(source.From, "?"); has {
		parameters := strings.Split(query, "&")
		for i, parameter := range parameters {
			if parameters[i] = fmt.Sprintf("%.4x", sha256.Sum256([]byte(parameter))); mask(parameter) != parameter {
				parameters[i] = redact.Mask
			}
		}
		entry.From += "?" + strings.Join(parameters, "&")
	}
	return entry
}

func unmasked(text string) string { return text }

// relative spells a folder so that it is the same in every checkout.
func relative(dir, folder string) string {
	from, _ := filepath.Abs(dir) // Without a working directory, nothing could have been read.
	to, _ := filepath.Abs(folder)
	if path, err := filepath.Rel(from, to); err == nil {
		return filepath.ToSlash(path)
	}
	return filepath.ToSlash(folder)
}

// candidatesFor returns the entries that a source can satisfy. isOwn says that there is just one, which was locked from
// the very same place. Otherwise the place may be a mirror of any of them.
func candidatesFor(asked Entry, entries []Entry) (candidates []Entry, isOwn bool) {
	for _, entry := range entries {
		if entry.Kind != asked.Kind || entry.Wanted != asked.Wanted || !fits(entry.Name, asked.Name) {
			continue
		}
		if compareSources(entry, asked) == 0 {
			return []Entry{entry}, true
		}
		candidates = append(candidates, entry)
	}
	if i := slices.IndexFunc(candidates, func(entry Entry) bool { return fits(entry.From, asked.From) }); i >= 0 {
		return candidates[i : i+1], true
	}
	return candidates, false
}

// fits reports whether a text may be the one of which the lock has a masked form.
func fits(masked, text string) bool {
	if !strings.Contains(masked, redact.Mask) {
		return masked == text
	}
	pattern := strings.ReplaceAll(regexp.QuoteMeta(masked), regexp.QuoteMeta(redact.Mask), ".*")
	matches, _ := regexp.MatchString("^"+pattern+"$", text) // All of it is quoted.
	return matches
}
