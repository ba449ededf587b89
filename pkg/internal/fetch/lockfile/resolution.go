package lockfile

import (
	"cmp"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Resolution is what has become of one source.
type Resolution struct {
	// Old is empty for a source that the lock did not have.
	Old, New Entry
	// Newest is a version that is newer than what the step allows, or "".
	Newest string
	// Steps and Environments hold those that use it.
	Steps, Environments []string

	content Content
	// from is the place that was asked, as the lock would show it. New may be from the one that it is a mirror of.
	from string
	rank rank
}

// rank orders the places that have the same content. Their entry is from the first.
type rank int

const (
	hadEntry rank = iota
	askedAnew
	isMirror
)

// sharedWith adds the users of another resolution that has the same entry.
func (r Resolution) sharedWith(other Resolution) Resolution {
	r.Steps = sets.List(sets.New(r.Steps...).Insert(other.Steps...))
	r.Environments = sets.List(sets.New(r.Environments...).Insert(other.Environments...).Delete(""))
	r.Newest = newestAfter(r.New, []string{r.Newest, other.Newest})
	return r
}

// Moves reports whether the source had an entry, and gets other content.
func (r Resolution) Moves() bool {
	return r.Old != Entry{} && (r.Old.Version != r.New.Version || r.Old.Digest != r.New.Digest)
}

// Report describes the source for outdated. A file that only goes with another is listed if it moves by itself.
func (r Resolution) Report() (source report.Source, isListed bool) {
	source = report.Source{
		Kind: string(r.New.Kind), Name: r.New.Name, From: r.New.From, Wanted: r.New.Wanted,
		Locked: r.Old.Short(), Allowed: r.New.Short(), Newest: cmp.Or(r.Newest, r.New.Short()),
		Moves: r.Moves(), Outdated: r.Moves() || r.Newest != "", Steps: r.Steps, Environments: r.Environments,
	}
	goesWithAnother := r.New.Kind == Signature || (r.New.Kind == OLM && r.New.Name != "olm.yaml")
	return source, !goesWithAnother || r.Moves()
}

// newestAfter returns the newest release among the versions if that is newer than the entry's, and else "".
func newestAfter(entry Entry, versions []string) (newest string) {
	current := entry.Version
	if entry.Kind == Git {
		current = entry.Wanted
	}
	// Only a version with dots counts, since a date or a commit may be all digits.
	parse := func(text string) *semver.Version {
		version, _ := semver.NewVersion(text)
		if !strings.Contains(text, ".") {
			return nil
		}
		return version
	}
	best := parse(current)
	for _, text := range versions {
		if version := parse(text); best != nil && version != nil && version.Prerelease() == "" && version.GreaterThan(best) {
			best, newest = version, text
		}
	}
	return newest
}
