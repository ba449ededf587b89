package ui

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Count returns such as "1 step" and "2 steps".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// some joins the first few names.
func some(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// done is the word for what has become of a step.
func done(step report.Step) string {
	switch {
	case step.Downgrade && step.Action == report.Upgraded:
		return "downgraded"
	case step.Migration != "" && acts(step):
		return string(step.Migration)
	default:
		return string(step.Action)
	}
}

// acts reports whether a step changes the cluster, or would.
func acts(step report.Step) bool {
	return step.Action != report.Unchanged && step.Action != report.Skipped && step.Action != report.Failed
}

// verb is the word for what an apply will do about a step.
func verb(step report.Step) string {
	switch {
	case step.Action == report.Failed:
		return "error"
	case step.Type == "run" && step.Action != report.Removed:
		return "run"
	default:
		return map[string]string{
			"installed": "install", "upgraded": "upgrade", "downgraded": "downgrade", "repaired": "repair", "removed": "remove",
			"migrated": "migrate", "cleaned up": "clean up",
		}[done(step)]
	}
}

// versions returns "1.0.0 -> 1.1.0", or the one version that there is.
func versions(step report.Step) string {
	if step.Version != "" && step.PreviousVersion != "" && step.Version != step.PreviousVersion {
		return step.PreviousVersion + " -> " + step.Version
	}
	return cmp.Or(step.Version, step.PreviousVersion)
}

// stepWill says what will become of a step. The text follows its name, and is none of the user's.
func stepWill(step report.Step) string {
	switch {
	case step.Action == report.Failed:
		return "cannot be planned"
	case !acts(step):
		return "will stay as it is"
	case verb(step) == "run":
		return "will run"
	default:
		return "will be " + done(step)
	}
}

// changeWill says what will become of an object. The text follows its name, and is none of the user's.
func changeWill(change report.Change) string {
	var text string
	switch {
	case change.Hook != "":
		text = "will run as a " + change.Hook + " hook"
		if change.Change == report.Configured {
			text = "will be changed as a " + change.Hook + " hook"
		} else if !strings.HasPrefix(change.Object, "job.batch/") && !strings.HasPrefix(change.Object, "pod/") {
			text = "will be created as a " + change.Hook + " hook"
		}
	case change.Change == report.Executed:
		return "will run"
	case change.Change == report.Restarted:
		return "will have its pods restarted"
	case change.Change == report.Deleted:
		return "will be deleted"
	case change.Replaced && strings.HasPrefix(change.Object, "statefulset.apps/"):
		if change.RestartsPods {
			return "will be deleted and created anew, and its pods restarted; its claims stay"
		}
		return "will be deleted and created anew; its pods and claims stay"
	case change.Replaced:
		return "will be deleted and created anew"
	case change.Adopted && change.Diff == "":
		return "will be adopted as it is"
	case change.Change == report.Configured:
		text = "will be changed"
	default:
		text = "will be " + string(change.Change)
	}
	for _, more := range []struct {
		applies bool
		text    string
	}{
		{change.Adopted, "and adopted"},
		{change.RestartsPods, "and its pods restarted"},
		{change.Replaced, "in place of the one that exists"},
		{change.Temporary, "and removed afterwards"},
		{change.Hook != "" && change.OnlyVersionLabels, "with new version labels"},
	} {
		if more.applies {
			text += ", " + more.text
		}
	}
	return text
}

// nameIn names an object, with its namespace if that is not its step's.
func nameIn(step report.Step, object, namespace string) string {
	if namespace == "" || namespace == step.Namespace {
		return object
	}
	return object + " in " + namespace
}
