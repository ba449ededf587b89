package engine

// Mode says what a run is for. Only Apply writes.
type Mode int

const (
	// Apply carries plans out.
	Apply Mode = iota
	// Preview makes plans and reports them.
	Preview
	// PreviewLater is Preview for a step that comes after others whose changes were only previewed.
	// What it finds missing in the cluster may be there when it really runs.
	PreviewLater
	// ShowStatus reports the state of components, and needs no charts.
	ShowStatus
	// Render returns the objects that Apply would write, without a cluster.
	Render
	// ListObjects only names the objects of a step, which may not run at all.
	ListObjects
)

// DryRun reports whether the cluster must be left as it is.
func (m Mode) DryRun() bool { return m != Apply }
