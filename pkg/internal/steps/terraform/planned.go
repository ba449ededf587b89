package terraform

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/runner"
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

// planReader collects what a plan announces of resources and outputs, each with the lines that show its change.
type planReader struct {
	announcement, workspace *regexp.Regexp
	changes                 []report.Change
	// inDiff says that the lines are those of the last change, up to the line that ends it.
	inDiff bool
	end    string
}

func newPlanReader() *planReader {
	return &planReader{
		announcement: regexp.MustCompile(`^  # (.+?) (?:is tainted, so )?(?:it )?(?:(?:will|must) be ` +
			`(created|updated|replaced|destroyed|imported|removed from)|has moved to|will no longer be managed)`),
		workspace: regexp.MustCompile(runner.WorkspacePrefix + `\d+`),
	}
}

func (p *planReader) read(line string) {
	// Two plans of the same configuration must read the same.
	line = p.workspace.ReplaceAllString(line, runner.WorkspacePrefix+"*")
	switch found := p.announcement.FindStringSubmatch(line); {
	case line == "Changes to Outputs:":
		p.begin(report.Change{Object: "outputs", Change: report.Configured}, "")
	case found != nil:
		kinds := map[string]report.ChangeKind{"created": report.Created, "destroyed": report.Deleted}
		change := report.Change{Object: found[1], Change: cmp.Or(kinds[found[2]], report.Configured)}
		if change.Replaced = found[2] == "replaced"; !slices.Contains(
			[]string{"created", "updated", "replaced", "destroyed"},
			found[2],
		) {
			change.Diff = line + "\n" // Only this line says what becomes of the resource in the state.
		}
		p.begin(change, "    }")
	case p.inDiff:
		if p.inDiff = line != p.end; line != "" {
			p.changes[len(p.changes)-1].Diff += asDiffLine(line)
		}
	}
}

func (p *planReader) begin(change report.Change, end string) {
	p.inDiff = !slices.ContainsFunc(p.changes, func(other report.Change) bool { return other.Object == change.Object })
	if p.end = end; p.inDiff {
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
