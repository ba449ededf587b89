package patch

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/kustomize"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/mutate"
)

const sample = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: web, labels: {tier: front, unset: null}}, data: {a: "1"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: web.v2, namespace: other, annotations: {note: here}}}
---
{apiVersion: example.com/v1, kind: ConfigMap, metadata: {name: web}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: web}}
`

func patched(objects string, sources ...Source) ([]*object.Object, error) {
	parsed, err := object.ParseStored("objects", []byte(objects))
	if err != nil {
		return nil, err
	}
	list, err := Parse(sources)
	if err != nil {
		return nil, err
	}
	pass := list.NewPass()
	parsed, err = pass.Apply(parsed, func(obj *object.Object) {
		if obj.GetNamespace() == "" && obj.GetKind() != object.Namespace {
			obj.SetNamespace("home")
		}
	})
	if err != nil {
		return nil, err
	}
	return parsed, pass.Unmatched()
}

func TestAPatchSelectsItsObjects(t *testing.T) {
	// Each result has an x for each of the sample's objects that is patched.
	for _, c := range []struct {
		target      *Target
		names, want string
	}{
		{target: &Target{Name: "web"}, want: "x.xx"},
		{target: &Target{Name: "web.*", Kind: "ConfigMap|Secret"}, want: "xxx."},
		{target: &Target{Group: "example.com", Version: "v1"}, want: "..x."},
		{target: &Target{Namespace: "home"}, want: "x.x."},
		{target: &Target{LabelSelector: "tier in (front)"}, want: "x..."},
		{target: &Target{AnnotationSelector: "note"}, want: ".x.."},
		{target: &Target{Kind: "Namespace"}, names: "kind: Other, metadata: {name: unused},", want: "...x"},
		{names: "apiVersion: v1, kind: ConfigMap, metadata: {name: web},", want: "x..."},
		{names: "kind: ConfigMap, metadata: {name: web, namespace: home},", want: "x.x."},
		{names: "kind: ConfigMap, metadata: {name: web.v2, namespace: other},", want: ".x.."},
		{names: "kind: Namespace, metadata: {name: web},", want: "...x"},
	} {
		before, _ := patched(sample)
		after, err := patched(sample, Source{Target: c.target, Content: "{" + c.names + " mark: x}"})
		require.NoError(t, err, "%+v", c)
		var marks string
		for _, obj := range after {
			marks += (object.String(obj, "mark") + ".")[:1]
		}
		assert.Equal(t, c.want, marks, "%+v", c)
		assert.Equal(t, object.RefsOf(before), object.RefsOf(after))
	}
}

func pod(spec string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: " + spec + "}"
}

func TestWhatAPatchMakesOfAnObject(t *testing.T) {
	const (
		twice = "env: [{name: A, value: '1'}, {name: B, value: $(A)}, {name: A, value: '2'}]"
		ports = "ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]"
	)
	for _, c := range []struct {
		name, before string
		patch        any
		after        string
	}{
		{
			"lists merge by key", "{containers: [{name: a, image: x}, {name: b, image: x}]}",
			"spec: {containers: [{name: a, image: z}, {name: b, $patch: delete}]}", "{containers: [{name: a, image: z}]}",
		},
		{
			"a list is replaced", "{containers: [{name: a, args: [x]}]}",
			"spec: {containers: [{name: b}, {$patch: replace}]}", "{containers: [{name: b}]}",
		},
		{"null removes", "{a: {b: c}, d: e, f: g}", "spec: {a: null, d: null}", "{f: g}"},
		{
			"types are the patch's", "{a: '1', b: 1, c: 'on', d: '2020-01-01', e: 0.5}",
			map[string]any{"spec": map[string]any{"a": json.Number("9007199254740993"), "b": "2", "f": "off"}},
			"{a: 9007199254740993, b: '2', c: 'on', d: '2020-01-01', e: 0.5, f: 'off'}",
		},
		{
			"what it does not name stays", "{a: null, b: {}, c: [], containers: [{name: a, " + twice + ", " + ports + "}]}",
			"spec: {containers: [{name: a, image: z}]}",
			"{a: null, b: {}, c: [], containers: [{name: a, image: z, " + twice + ", " + ports + "}]}",
		},
		{
			"a port is added", "{containers: [{name: a, " + ports + "}]}",
			"spec: {containers: [{name: a, ports: [{containerPort: 80}]}]}",
			"{containers: [{name: a, " + strings.Replace(ports, "]", ", {containerPort: 80}]", 1) + "}]}",
		},
		{
			"items keep their order", "{initContainers: [{name: a}, {name: b, env: [{name: A}, {name: B}]}]}",
			"spec: {initContainers: [{name: c}, {name: b, env: [{name: C}, {name: B, value: $(A)}]}]}",
			"{initContainers: [{name: a}, {name: b, env: [{name: A}, {name: B, value: $(A)}, {name: C}]}, {name: c}]}",
		},
		{
			"a port needs no protocol", "{containers: [{name: a, ports: [{containerPort: 80, protocol: TCP}]}]}",
			"spec: {containers: [{name: a, ports: [{containerPort: 80, hostPort: 8}]}]}",
			"{containers: [{name: a, ports: [{containerPort: 80, protocol: TCP, hostPort: 8}]}]}",
		},
		{
			"a port may get a protocol", "{containers: [{name: a, ports: [{containerPort: 80, name: web}]}]}",
			"spec: {containers: [{name: a, ports: [{containerPort: 80, protocol: TCP, hostPort: 8}]}]}",
			"{containers: [{name: a, ports: [{containerPort: 80, name: web, protocol: TCP, hostPort: 8}]}]}",
		},
		{
			"one of two protocols", "{containers: [{name: a, " + ports + "}]}",
			"spec: {containers: [{name: a, ports: [{containerPort: 53, protocol: UDP, hostPort: 8}]}]}",
			"{containers: [{name: a, ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP, hostPort: 8}]}]}",
		},
		{
			"a second protocol", "{containers: [{name: a, ports: [{containerPort: 53}]}]}",
			"spec: {containers: [{name: a, ports: [{containerPort: 53, protocol: UDP}]}]}",
			"{containers: [{name: a, ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]}]}",
		},
		{
			"operations", "{a: [1], b: c}",
			"- {op: add, path: /spec/a/-, value: 9007199254740993}\n- {op: move, from: /spec/b, path: /spec/d}",
			"{a: [1, 9007199254740993], d: c}",
		},
	} {
		want, _ := patched(pod(c.after))
		got, err := patched(pod(c.before), Source{Target: &Target{Kind: "Pod"}, Content: c.patch})
		require.NoError(t, err, c.name)
		assert.Equal(t, object.Format(want...), object.Format(got...), c.name)
	}
}

func TestItemsFirstGivesKustomizesOrder(t *testing.T) {
	const before = "{containers: [{name: a}, {name: b, ports: [{containerPort: 80}, {containerPort: 82}]}]}"
	want, _ := patched(
		pod("{containers: [{name: b, ports: [{containerPort: 82, name: c}, {containerPort: 80}]}, {name: a}]}"),
	)

	got, err := patched(pod(before), Source{
		Target: &Target{Kind: "Pod"}, Content: "spec: {containers: [{name: b, ports: [{containerPort: 82, name: c}]}]}",
		ItemsFirst: true,
	})

	require.NoError(t, err)
	assert.Equal(t, object.Format(want...), object.Format(got...))
	assert.ErrorContains(
		t,
		Source{Target: &Target{Kind: "Pod"}, Content: "[{op: remove, path: /a}]", ItemsFirst: true}.Check(),
		"this is a JSON patch",
	)
}

func TestPatchesApplyInOrder(t *testing.T) {
	got, err := patched(
		sample,
		Source{Target: &Target{Kind: "Namespace"}, Content: "[{op: replace, path: /metadata/name, value: new}]"},
		Source{
			Content: "{kind: Namespace, metadata: {name: new}, a: b}\n---\n{kind: ConfigMap, metadata: {name: web}, a: b}",
		},
		Source{Target: &Target{Kind: "ConfigMap"}, Content: "$patch: delete"},
	)
	require.NoError(t, err)
	assert.Equal(t, "a: b\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: new\n", object.Format(got...))
}

func TestErrorsNameThePatchAndQuoteNoValue(t *testing.T) {
	const objects = `{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {a: hunter22}},
  spec: {containers: [{name: hunter22}], volumes: [{name: hunter22}, {name: hunter22}], other: [{a: b}]}}`
	pods := &Target{Kind: "Pod"}
	for _, c := range []struct {
		target        *Target
		content, want string
	}{
		{pods, "# nothing", "missing or empty"},
		{pods, "hunter22", "this is neither"},
		{pods, "a: b\nc: *hunter22", "put it in quotes"},
		{pods, "a: b\n c: hunter22", "its text:2"},
		{pods, "a: b\n---\nc: d", "must be one YAML document"},
		{pods, "{op: remove, path: /a}", "even of one operation"},
		{pods, "metadata: hunter22", "must be a map"},
		{pods, "[hunter22]", "operation 1: op must be"},
		{pods, "[{op: add, path: /a, valeu: hunter22}]", "add needs a value"},
		{pods, "[{op: move, path: /a}]", "from must be a JSON pointer"},
		{nil, "[{op: remove, path: /a}]", "needs a target"},
		{nil, "a: hunter22", "needs a target, or the kind"},
		{&Target{}, "a: b", "the target is empty"},
		{&Target{Name: "*"}, "a: b", "are regular expressions"},
		{&Target{LabelSelector: "a in"}, "a: b", "labelSelector"},
		{&Target{Kind: "pod", Name: "p"}, "a: hunter22", "matches no object: none has {kind: pod, name: p}"},
		{pods, "[{op: add, path: /a/b, value: hunter22}]", "pod/p: operation 1, add /a/b: the object has no such path"},
		{pods, "[{op: test, path: /metadata/annotations/a, value: hunter23}]", "another value"},
		{
			pods, "- {op: add, path: /spec/big, value: [" + strings.Repeat("x", 1<<20) + "]}\n" +
				strings.Repeat("- {op: copy, from: /spec/big, path: /spec/big/-}\n", 40), "operation 3 makes the object larger",
		},
		{pods, "[{op: remove, path: /kind}]", "has no kind"},
		{pods, "metadata: {annotations: [hunter22]}", "does not fit pod/p"},
		{pods, "spec: {containers: {a: hunter22}}", "does not fit pod/p"},
		{pods, "spec: {containers: [hunter22]}", "does not fit pod/p"},
		{pods, "spec: {containers: [{image: hunter22}]}", "each item of spec.containers needs its name"},
		{pods, "spec: {volumes: [{name: a}]}", "two of its spec.volumes have the same name"},
		{pods, "spec: {other: [{a: b, $patch: delete}]}", "$patch has no effect there"},
		{pods, "spec: {$patch: remove}", "does not fit pod/p"},
		{pods, "spec: {$retainKeys: [a]}", "retainKeys"},
		{pods, "metadata: {labels: {mesh: off}}", "metadata.labels.mesh must be a string"},
	} {
		got, err := patched(objects, Source{Name: "patches[3]", Target: c.target, Content: c.content})
		if assert.ErrorContains(t, err, c.want, "%s gives %s", c.content, object.Format(got...)) {
			assert.Regexp(t, `^patches\[3\]`, err.Error())
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestTheDigestFollowsWhatAPatchDoes(t *testing.T) {
	digest := func(kind string, content any) string {
		list, err := Parse([]Source{{Name: kind, Target: &Target{Kind: kind}, Content: content}})
		require.NoError(t, err)
		return list.Digest()
	}
	assert.Empty(t, List{}.Digest())
	assert.Equal(t, "dbc7f65f806fa496c6819e0ff9a9ff77", digest("Pod", "a: 1 # It is stored, so it must not change."))
	assert.Equal(t, digest("Pod", "a: 1"), digest("Pod", map[string]any{"a": json.Number("1")}))
	assert.NotEqual(t, digest("Pod", "a: 1"), digest("Pod", "a: '1'"))
	assert.NotEqual(t, digest("Pod", "a: 1"), digest("Job", "a: 1"))
}

func TestAKustomizationsSchemaDoesNotReachPatches(t *testing.T) {
	unlock := kustomize.Lock()
	openapi.ResetOpenAPI()
	require.NoError(t, openapi.SetSchema(nil, []byte(`{"definitions": {}}`), true))
	unlock()
	got, err := patched(pod("{containers: [{name: a}]}"),
		Source{Target: &Target{Kind: "Pod"}, Content: "spec: {containers: [{name: b}]}"})
	require.NoError(t, err)
	assert.Len(t, object.Maps(got[0].Object, "spec", "containers"), 2)
}

func FuzzPatch(f *testing.F) {
	mutate.Seed(f,
		"spec: {containers: [{name: a, $patch: delete}, {name: b, ports: [{containerPort: 1}], env: [{$patch: replace}]}]}",
		"[{op: test, path: /spec/a, value: null}, {op: copy, from: /spec/containers/0, path: /spec/containers/-}]",
	)
	f.Fuzz(func(t *testing.T, text string) {
		_, err := patched(pod("{a: null, containers: [{name: a, ports: [{containerPort: 1}], args: [null]}]}"),
			Source{Name: "patches[0]", Target: &Target{Kind: "Pod"}, Content: text})
		if err != nil {
			require.Regexp(t, `^patches\[0\]`, err.Error())
		}
	})
}
