package helm

import "strings"

// ChartError is a failure of Helm's libraries to load or render a chart.
type ChartError struct {
	// InTemplate says that the values were accepted, and a template has failed.
	InTemplate bool

	err error
}

func (e *ChartError) Error() string { return e.err.Error() }
func (e *ChartError) Unwrap() error { return e.err }

// InLookup reports whether it was a request to the cluster that failed. Helm keeps only the text of such an error.
func (e *ChartError) InLookup() bool { return strings.Contains(e.Error(), "error calling lookup") }

// IsSyntaxError reports whether a template cannot be parsed, whatever its values. Masking keeps only an error's text.
func IsSyntaxError(err error) bool {
	return err != nil && strings.Contains(err.Error(), "parse error at (")
}

func inChart(err error) error {
	if err == nil {
		return nil
	}
	return &ChartError{err: err}
}

func inTemplate(files map[string]string, err error) (map[string]string, error) {
	if err != nil {
		return nil, &ChartError{InTemplate: true, err: err}
	}
	return files, nil
}
