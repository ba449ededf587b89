package report

// Environment is the result for one of the environments of a run on several.
type Environment struct {
	Name    string `json:"name"`
	Wave    int    `json:"wave"`
	Context string `json:"context"`
	// Server is empty if the cluster has not answered.
	Server string `json:"server,omitempty"`
	Result Result `json:"result"`
	// Message is why it was skipped, or why it failed when no single step is to blame.
	Message string `json:"message,omitempty"`
	// Changes and Forgotten are those that the Report of a run on it alone would have.
	Changes   []Change `json:"changes,omitempty"`
	Forgotten []string `json:"forgotten,omitempty"`
}

// Result is how the run on an environment has ended.
type Result string

// The results that an environment can have.
const (
	ResultSucceeded   Result = "succeeded"
	ResultFailed      Result = "failed"
	ResultUnreachable Result = "unreachable"
	// ResultUnhealthy is for one that was applied, and did not work when the soak had ended.
	ResultUnhealthy Result = "unhealthy"
	// ResultSkipped is for one that was left as it is, for another's sake or after an interrupt.
	ResultSkipped Result = "skipped"
)
