package fast

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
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

// The second rule under recreate, which names every object here. Over random changes to immutable fields, kills and
// runs of a test that has adopted an object, nothing that is protected, kept or adopted loses its UID, nor any claim.
func TestNothingIsLostToRecreate(t *testing.T) {
	forEachKind(t, func(_ *testing.T, f file, kind string) {
		random := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(kind + os.Getenv("PROPERTY_SEED")))))
		f.orphanForDeletedSets()
		f.installClass(true)
		f.Apply(immutable(configMap("adopted", "edition: e1")))
		write := func(editions map[string]int, protected bool) {
			fixed := func(name, more string) string {
				return immutable(configMap(join(name, more), fmt.Sprint("edition: e", editions[name])))
			}
			step := f.stepOf(kind, "app",
				fmt.Sprint("recreate: [cm/adopted, cm/kept, cm/owner, cm/plain, sts/db], noWait: [sts/db], protect: ", protected),
				fixed("adopted", ""), fixed("kept", "annotations: {helm.sh/resource-policy: keep}"), fixed("owner", ""),
				fixed("plain", ""), statefulSet(fmt.Sprint(editions["db"], "Gi"), ""),
				configMap("tested, annotations: {helm.sh/hook: test, helm.sh/hook-delete-policy: hook-succeeded}", ""))
			f.writeSteps(strings.Replace(adopting(step), "release: {", "release: {test: true, ", 1))
		}
		installed := map[string]int{"adopted": 1, "kept": 1, "owner": 1, "plain": 1, "db": 1}
		f.Apply(configMap("tested", ""))
		write(installed, false)
		f.apply().OK()
		f.bindClaims("1Gi", "data-db-0")
		f.Apply(claim("owned", "ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: "+
			f.uidOf("cm/owner")+"}]"))

		for range 8 {
			changed, protected, wanted := pick(random, installed), random.IntN(4) == 0, maps.Clone(installed)
			wanted[changed]++
			write(wanted, protected)
			stay := []string{"cm/adopted", "cm/kept", "cm/owner", "cm/tested", "pvc/owned", "pvc/data-db-0"}
			if protected {
				stay = append(stay, "cm/plain", "sts/db")
			}
			f.assertSurvives(func() {
				if protected || (changed != "plain" && changed != "db") {
					f.apply("--allow-data-loss").Fails("it cannot be recreated")
					return
				}
				f.cutOff(f.apply(), 1+random.IntN(5), kill)
				f.clearLeases()
				f.apply().OK()
				installed = wanted
			}, stay...)
		}
	})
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
	// tested sets a release's test. fixed, if set, is the content of an immutable ConfigMap that recreate names.
	tested bool
	fixed  string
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
		fields := fmt.Sprintf("enabled: %t, protect: %t", !step.disabled, step.protected)
		if step.fixed != "" {
			objects = append(objects, immutable(configMap(name+"-fixed", "text: "+step.fixed)))
			fields += ", recreate: [configmap/" + name + "-fixed]"
		}
		if !step.dropped {
			steps = append(steps, strings.Replace(adopting(w.stepOf(step.kind, name, fields, objects...)), "release: {",
				fmt.Sprintf("release: {test: %t, ", step.tested), 1))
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
	w.clearLeases()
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
