package fast

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// The second rule: over random edits, applies, kills, stalls and destroys, no
// object that is protected, kept, adopted or still wanted loses its UID.
func TestNothingIsLost(t *testing.T) {
	t.Parallel()
	sequences, length, stalls := 3, 14, 1
	if os.Getenv("FAULT_SUITE") == "full" {
		sequences, length, stalls = 24, 40, 3
	}
	for i := range sequences {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			w := newWorld(t, rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, i, os.Getenv("PROPERTY_SEED"))))))
			for turn := range length {
				w.editFile()
				switch choice := w.random.IntN(10); {
				case turn%(length/stalls) == length/stalls/2:
					w.stall()
				case choice < 6:
					w.run(false, func() { w.succeeds(w.applyCommand()) })
				case choice < 8:
					w.run(false, func() { w.killAndClear(w.applyCommand()) })
				case choice < 9:
					w.run(true, func() { w.killAndClear(w.destroy("--allow-data-loss")) })
				default:
					w.run(true, func() { w.destroy("--allow-data-loss").OK() })
				}
			}
			w.assertAllElseCanGo()
		})
	}
}

// world is a file of four steps over a few ConfigMaps, and what the test knows of them.
type world struct {
	file
	random  *rand.Rand
	steps   map[string]*modelStep
	objects map[string]*modelObject
	// whole says that the last command that applyCommand returned leaves out no step.
	whole bool
}

type modelStep struct {
	kind                         string
	dropped, disabled, protected bool
}

type modelObject struct {
	// step has it in the file, if any does.
	step string
	// holder is the step that is known to have it in the cluster, if any is.
	holder        string
	adopted, kept bool
}

func newWorld(t *testing.T, random *rand.Rand) *world {
	w := &world{file: newFile(t), random: random, objects: map[string]*modelObject{}, steps: map[string]*modelStep{
		"m1": {kind: "manifests"}, "m2": {kind: "manifests"}, "r1": {kind: "release"}, "r2": {kind: "release"},
	}}
	for i := range 10 {
		name := fmt.Sprint("o", i)
		w.objects[name] = &modelObject{step: pick(random, w.steps), adopted: i < 2, kept: i == 2}
		if w.objects[name].adopted {
			w.Kubectl("create", "configmap", name, "--from-literal=theirs=a").OK()
		}
	}
	w.writeFile()
	w.succeeds(w.applyCommand())
	return w
}

func pick[T any](random *rand.Rand, among map[string]T) string {
	return slices.Sorted(maps.Keys(among))[random.IntN(len(among))]
}

func (w *world) editFile() {
	for range 1 + w.random.IntN(3) {
		step, object := w.steps[pick(w.random, w.steps)], w.objects[pick(w.random, w.objects)]
		switch w.random.IntN(8) {
		case 0:
			step.dropped = !step.dropped
		case 1:
			step.disabled = !step.disabled
		case 2:
			step.protected = !step.protected
		case 3, 4:
			object.step = ""
		default:
			object.step, object.holder = pick(w.random, w.steps), ""
		}
	}
	w.writeFile()
}

func (w *world) writeFile() {
	var steps []string
	for _, name := range slices.Sorted(maps.Keys(w.steps)) {
		step, objects := w.steps[name], []string{configMap(name, "")}
		for _, objectName := range slices.Sorted(maps.Keys(w.objects)) {
			if object := w.objects[objectName]; object.step == name && object.kept {
				objects = append(objects, configMap(objectName+", annotations: {helm.sh/resource-policy: keep}", "in: "+name))
			} else if object.step == name {
				objects = append(objects, configMap(objectName, "in: "+name))
			}
		}
		if !step.dropped {
			steps = append(
				steps,
				adopting(
					w.stepOf(step.kind, name, fmt.Sprintf("enabled: %t, protect: %t", !step.disabled, step.protected), objects...),
				),
			)
		}
	}
	w.writeSteps(steps...)
}

func (w *world) applyCommand() *lab.Command {
	only := pick(w.random, w.steps)
	switch choice := w.random.IntN(4); {
	case choice == 0 && !w.steps[only].dropped:
		w.whole = false
		return w.apply("--only=" + only)
	case choice == 1:
		w.whole = true
		return w.apply()
	default:
		w.whole = true
		return w.prune("--allow-data-loss")
	}
}

// succeeds runs an apply, and notes where it has put the objects.
func (w *world) succeeds(apply *lab.Command) {
	apply.OK()
	uids := w.uids()
	for name, object := range w.objects {
		if step := w.steps[object.step]; w.whole && step != nil && !step.dropped && !step.disabled {
			assert.NotEmpty(w.t, uids[name], name)
			object.holder = object.step
		}
	}
}

func (w *world) uids() map[string]types.UID {
	all, err := w.Client.CoreV1().ConfigMaps(w.Namespace).List(w.t.Context(), metav1.ListOptions{})
	require.NoError(w.t, err)
	uids := map[string]types.UID{}
	for _, item := range all.Items {
		uids[item.Name] = item.UID
	}
	return uids
}

// run checks the rule over one command.
func (w *world) run(destroys bool, command func()) {
	before := w.uids()
	command()
	after := w.uids()
	for name, object := range w.objects {
		wanted := object.step != "" && !w.steps[object.step].dropped && !destroys
		protected := object.holder != "" && w.steps[object.holder].protected && !w.steps[object.holder].dropped
		if before[name] != "" && (object.adopted || object.kept || wanted || protected) {
			require.Equal(w.t, before[name], after[name], "%s: %+v", name, *object)
		}
		if after[name] == "" || (!protected && (object.holder != object.step || destroys || !wanted)) {
			object.holder = ""
		}
	}
}

// killAndClear kills a command after some write, and deletes its Leases to spare the next one the wait.
func (w *world) killAndClear(command *lab.Command) {
	w.cutOff(command, 1+w.random.IntN(8), kill)
	w.Kubectl("delete", "leases", "--all").OK()
}

// stall cuts an apply off while the file changes and another one runs.
func (w *world) stall() {
	var before map[string]types.UID
	later := w.cutOff(w.applyCommand(), 1+w.random.IntN(2), func(*lab.Process) {
		w.expireLeases()
		w.editFile()
		// A new object makes sure that the second run has something to write, and so takes the file's Lease.
		w.steps["m1"].dropped, w.steps["m1"].disabled = false, false
		w.objects[fmt.Sprint("o", len(w.objects))] = &modelObject{step: "m1"}
		w.writeFile()
		w.whole = true
		w.run(false, func() { w.succeeds(w.prune()) })
		before = w.uids()
	})
	if assert.Empty(w.t, later); before != nil {
		assert.Equal(w.t, before, w.uids())
	} else {
		w.run(false, func() {})
	}
}

// assertAllElseCanGo keeps the rule from being met by deleting nothing.
func (w *world) assertAllElseCanGo() {
	for name, step := range w.steps {
		w.steps[name] = &modelStep{kind: step.kind}
	}
	w.writeFile()
	w.prune().OK()
	w.destroy().OK()
	for name := range w.uids() {
		object := w.objects[name]
		assert.True(w.t, object != nil && (object.adopted || object.kept), "%s is left", name)
	}
	assert.Empty(w.t, w.Get("{.items[*].metadata.name}", "secrets,leases"))
}
