package fast

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// The fourth rule: over random edits of the file, its hooks and the cluster, the writes in the API server's log for an
// apply are those that its plan listed, besides the plugin's own bookkeeping. Every other plan is a saved one.
func TestWhatWasReviewedIsWhatRuns(t *testing.T) {
	t.Parallel()
	sequences, length := 2, 8
	if os.Getenv("FAULT_SUITE") == "full" {
		sequences, length = 16, 30
	}
	for i := range sequences {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			w := newWorld(t, rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, "plan", i, os.Getenv("PROPERTY_SEED"))))))
			for turn := range length {
				w.editFile()
				w.editTestsAndImmutables()
				w.editHooks()
				w.editCluster()
				flags := [][]string{nil, {"--prune"}, {"--prune"}, {"--skip=" + w.someStep()}}[w.random.IntN(4)]
				planned := w.reportOn(w.plan(append(flags, "--out=saved.json")...))
				apply := w.apply(append(flags, "--yes")...)
				if turn%2 == 1 {
					apply = w.Bootstrap("apply", "--plan=saved.json")
				}
				assertWritesArePlanned(t, planned, w.AuditedWrites(apply))
			}
			assertWritesArePlanned(t, w.reportOn(w.destroy("--dry-run")), w.AuditedWrites(w.destroy()))
		})
	}
}

func (w *world) someStep() string {
	if name := pick(w.random, w.steps); !w.steps[name].dropped {
		return name
	}
	return ""
}

// editTestsAndImmutables turns tests on and off, and changes objects that have to be recreated for it.
func (w *world) editTestsAndImmutables() {
	for _, name := range slices.Sorted(maps.Keys(w.steps)) {
		step := w.steps[name]
		step.tested, step.fixed = w.random.IntN(3) > 0, []string{"a", "b"}[w.random.IntN(2)]
		if step.protected {
			step.fixed = cmp.Or(w.Get("{.data.text}", "configmap/"+name+"-fixed", "--ignore-not-found"), step.fixed)
		}
	}
	w.writeFile()
}

// editHooks gives a release other hooks, a CRD, and an object with random content.
func (w *world) editHooks() {
	oneOf := func(texts ...string) string { return texts[w.random.IntN(len(texts))] }
	release := oneOf("r1", "r2")
	documents := []string{configMap(release+"-random", "text: '"+oneOf("fixed", "{{ randAlpha 8 }}")+"'")}
	for i := range w.random.IntN(4) {
		annotations := fmt.Sprintf("helm.sh/hook: '%s', helm.sh/hook-delete-policy: '%s'",
			oneOf("pre-install,pre-upgrade", "post-install,post-upgrade", "pre-upgrade,post-upgrade", "pre-delete",
				"post-delete", "test", "test", "post-upgrade,test"),
			oneOf("before-hook-creation", "hook-succeeded", "hook-failed", "before-hook-creation,hook-succeeded"))
		documents = append(documents,
			configMap(fmt.Sprintf("%s-hook-%d, annotations: { %s }", release, i, annotations), "text: "+oneOf("a", "b")))
	}
	w.WriteFile(release+"/templates/hooks.yaml", "---\n"+strings.Join(documents, "\n---\n"))
	if w.random.IntN(3) == 0 {
		w.WriteFile(release+"/crds/thing.yaml", thingCRD(release+"."+w.Namespace+".example.com",
			"{type: object, description: "+oneOf("a", "b")+"}", ""))
	}
}

// editCluster changes or deletes one of the file's objects by hand.
func (w *world) editCluster() {
	switch name := pick(w.random, w.objects); w.random.IntN(3) {
	case 0:
		w.Kubectl("delete", "configmap", name, "--ignore-not-found").OK()
	case 1:
		w.Kubectl("patch", "configmap", name, `--patch={"data": {"in": "by hand"}}`).Run() // It may not exist.
	}
}

func (s step) reportOn(command *lab.Command) (printed report.Report) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(command.With("-ojson").OK().Stdout), &printed))
	return printed
}

// assertWritesArePlanned compares what is created, what is changed, and what is deleted.
func assertWritesArePlanned(t *testing.T, plan report.Report, writes []lab.Write) {
	t.Helper()
	planned, optional, written := sets.New[string](), sets.New[string](), sets.New[string]()
	for _, step := range plan.Steps {
		for _, change := range step.Changes {
			kind, name, _ := strings.Cut(change.Object, "/")
			kind, _, _ = strings.Cut(kind, ".")
			if change.Adopted && change.Diff == "" {
				// Adopting an object as it is takes a write only to record which of its fields are the input's.
				optional.Insert(fmt.Sprint(kind, "s/", name, " ", change.Change))
			}
			if planned.Insert(fmt.Sprint(kind, "s/", name, " ", change.Change)); change.Replaced || change.Temporary {
				planned.Insert(fmt.Sprint(kind, "s/", name, " ", report.Deleted))
			}
		}
	}
	kinds := map[string]report.ChangeKind{
		"create": report.Created, "update": report.Configured, "patch": report.Configured, "delete": report.Deleted,
	}
	for _, write := range writes {
		if !strings.HasPrefix(write.Name, "kubectl-bootstrap.") && !strings.HasPrefix(write.Name, "sh.helm.release.") {
			written.Insert(fmt.Sprint(write.Resource, "/", write.Name, " ", kinds[write.Verb]))
		}
	}
	require.Equal(t, sets.List(planned), sets.List(written.Union(optional)))
}
