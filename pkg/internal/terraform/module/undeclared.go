package module

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
)

// Undeclared names, with file and line, the values in files of variables that Values passes over. A file that cannot
// be read is Values' to report.
func (m *Module) Undeclared(assignments []Assignment) (lines []string) {
	automatic, _ := m.automaticFiles()
	for _, assignment := range append(automatic, assignments...) {
		body, err := parse(assignment.File)
		if assignment.File == "" || err != nil {
			continue
		}
		attributes, _ := body.JustAttributes()
		for _, name := range slices.Sorted(maps.Keys(attributes)) {
			if m.Variables[name] == nil {
				lines = append(lines, fmt.Sprintf("%s: no variable %q is declared, so its value is not used%s",
					Position(attributes[name].NameRange), name, suggest.Hint(name, slices.Sorted(maps.Keys(m.Variables)))))
			}
		}
	}
	return lines
}
