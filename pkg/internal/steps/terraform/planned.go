package terraform

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// notingChanges reads what Terraform plans to do off its log, which is all that a pod sends back.
func (r *run) notingChanges(ctx context.Context) context.Context {
	reader := newPlanReader()
	var mutex sync.Mutex
	return progress.WithListener(ctx, func(event progress.Event) {
		if event.Kind == progress.KindOutput {
			mutex.Lock()
			reader.read(event.Message)
			r.planned = reader.changes
			mutex.Unlock()
		}
		progress.Emit(ctx, event)
	})
}

// planReader collects the resources that a plan announces, each with the lines that show its change.
type planReader struct {
	announcement *regexp.Regexp
	changes      []report.Change
	// inDiff says that the lines are those of the last change.
	inDiff bool
}

func newPlanReader() *planReader {
	return &planReader{announcement: regexp.MustCompile(
		`^  # (.+?) (?:is tainted, so )?(?:it )?(?:will|must) be (created|updated|replaced|destroyed)`,
	)}
}

func (p *planReader) read(line string) {
	found := p.announcement.FindStringSubmatch(line)
	if found == nil {
		if p.inDiff {
			p.changes[len(p.changes)-1].Diff += asDiffLine(line)
			p.inDiff = line != "    }"
		}
		return
	}
	change := report.Change{Object: found[1], Replaced: found[2] == "replaced", Change: map[string]report.ChangeKind{
		"created": report.Created, "updated": report.Configured, "replaced": report.Configured, "destroyed": report.Deleted,
	}[found[2]]}
	p.inDiff = !slices.ContainsFunc(p.changes, func(other report.Change) bool { return other.Object == change.Object })
	if p.inDiff {
		p.changes = append(p.changes, change)
	}
}

// asDiffLine moves Terraform's + or - to the start of its line, where a diff has it.
func asDiffLine(line string) string {
	text := strings.TrimLeft(line, " ")
	if strings.HasPrefix(text, "+ ") || strings.HasPrefix(text, "- ") {
		line = text[:1] + line[:len(line)-len(text)] + text[1:]
	}
	return line + "\n"
}
