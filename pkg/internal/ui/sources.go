package ui

import (
	"cmp"
	"fmt"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/lockfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// LockChanges prints a line on stdout for each entry of a lock that has changed.
func (p *Printer) LockChanges(sources []lockfile.Resolution, removed []lockfile.Entry) {
	var lines []string
	for _, source := range sources {
		steps, was, now := some(source.Steps), source.Old.Short(), source.New.Short()
		if was == now {
			was, now = source.Old.Digest, source.New.Digest
		}
		switch {
		case source.Moves():
			lines = append(lines, fmt.Sprintf("%s: updated %s: %s -> %s", steps, source.New, was, now))
		case source.Old != source.New:
			lines = append(lines, fmt.Sprintf("%s: locked %s: %s", steps, source.New, source.New.Short()))
		}
	}
	for _, entry := range removed {
		lines = append(lines, fmt.Sprintf("removed %s, which no step uses", entry))
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, line := range lines {
		p.result(oneLine(p.secrets.Name(line)) + "\n")
	}
}

// Sources prints the table of outdated on stdout.
func (p *Printer) Sources(sources []report.Source) {
	if len(sources) == 0 {
		p.Say("The file has no source that is downloaded")
		return
	}
	var rows [][]cell
	for _, source := range sources {
		state := cell{text: "up to date"}
		switch {
		case source.Moves && source.Locked == source.Allowed:
			state = cell{"has other bytes now", red}
		case source.Moves:
			state = cell{"update moves it", yellow}
		case source.Outdated:
			state = cell{"the file holds it back", yellow}
		case source.Locked == "":
			state.text = "not locked"
		}
		var row []cell
		for _, text := range []string{
			some(source.Steps), source.Kind + "/" + source.Name, source.Wanted, source.Locked, source.Allowed, source.Newest,
		} {
			row = append(row, cell{text: cmp.Or(p.secrets.Name(text), "-")})
		}
		rows = append(rows, append(row, state))
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.result(formatGrid(p.outColours, []string{"STEPS", "SOURCE", "WANTED", "LOCKED", "ALLOWED", "NEWEST", "STATE"}, rows))
}
