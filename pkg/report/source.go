package report

// Source is a chart, a URL, a git source or an OLM release, as outdated has found it.
type Source struct {
	// Kind is chart, url, git or olm.
	Kind string `json:"kind"`
	Name string `json:"name"`
	From string `json:"from"`
	// Wanted is the version, the constraint or the git ref that the file has.
	Wanted string `json:"wanted"`
	// Locked is what the lock has, or "". Allowed is what update would put there, and Newest the newest release of all.
	// Each is a version, or the start of a commit or of a digest.
	Locked  string `json:"locked"`
	Allowed string `json:"allowed"`
	Newest  string `json:"newest"`
	// Moves says that update would change its entry, if only to other bytes under the same version.
	Moves bool `json:"moves"`
	// Outdated says that it moves, or that there is a newer version than the file allows.
	Outdated bool `json:"outdated"`
	// Steps and Environments hold those that use it.
	Steps        []string `json:"steps"`
	Environments []string `json:"environments,omitempty"`
}
