package operator

import (
	"context"
	"fmt"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// pinnedNeighbourIn returns an error if installing some CSVs would move another pinned operator.
func (s *site) pinnedNeighbourIn(csvs []string) error {
	for _, neighbour := range s.neighbours {
		for _, name := range csvs {
			// The neighbour's status may not mention the plan yet, but its CSVs share a stem.
			its := name == neighbour.currentCSV || stem(name) == stem(neighbour.installedCSV)
			if its && neighbour.manual && name != neighbour.startingCSV && !s.hasCSV(name) {
				return fmt.Errorf(
					"OLM plans for a whole namespace, and would also move the pinned operator %s to %s; use a namespace for each "+
						"operator, or --force would let it",
					neighbour.pkg,
					name,
				)
			}
		}
	}
	return nil
}

// pending returns the CSVs that OLM will put into any new plan, because the neighbours wait for them.
func (s *site) pending() []string {
	var csvs []string
	for _, neighbour := range s.neighbours {
		if neighbour.currentCSV != "" {
			csvs = append(csvs, neighbour.currentCSV)
		}
	}
	return csvs
}

func stem(csv string) string {
	name, _, _ := strings.Cut(csv, ".")
	return name
}

func (s *site) checkNameIsFree(name string) error {
	for _, neighbour := range s.neighbours {
		if neighbour.GetName() == name {
			return fmt.Errorf("%s exists, but is for the package %s; rename it, or use another namespace",
				object.RefOf(neighbour.Object), neighbour.pkg)
		}
	}
	return nil
}

// considerNeighbours refuses, before any write, a first plan that is sure to move a pinned operator.
func (o *Operator) considerNeighbours(ctx context.Context, here *site, force bool) error {
	for _, neighbour := range here.neighbours {
		if o.spec.Version != "" && !neighbour.manual {
			progress.Warn(ctx, "while %s is pinned, OLM's upgrades of %s in the same namespace wait for approval too",
				o.spec.Package, neighbour.pkg)
		}
	}
	if force || here.installed() != nil {
		return nil
	}
	return here.pinnedNeighbourIn(here.pending())
}
