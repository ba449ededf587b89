package fast

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Nothing is collected here, so these tests check that the object which would start a cascade stays.

func namespace(name string) string {
	return "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}"
}

func TestANamespaceStaysForWhatIsInIt(t *testing.T) {
	t.Parallel()
	const account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: ci, namespace: INNER}}"
	kept := strings.Replace(account, "name: ci", "name: ci, annotations: {helm.sh/resource-policy: keep}", 1)
	for name, c := range map[string]struct {
		// object is in a step of the kind, or else someone else's.
		kind, fields, object string
		evenIfAllowed        bool
	}{
		"an object of any kind": {object: account},
		"a policy to keep":      {kind: "release", object: kept, evenIfAllowed: true},
		"a protected release":   {kind: "release", fields: "protect: true", object: account, evenIfAllowed: true},
		"protected manifests":   {kind: "manifests", fields: "protect: true", object: account, evenIfAllowed: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFile(t)
			inner := f.Namespace + "-inner"
			space, object := f.stepOf("manifests", "space", "", namespace(inner)), strings.Replace(c.object, "INNER", inner, 1)
			if f.applySteps(space); c.kind == "" {
				f.Apply(object)
			} else {
				f.applySteps(space, f.stepOf(c.kind, "app", c.fields, object))
			}
			var flags []string
			if c.evenIfAllowed {
				flags = []string{"--allow-data-loss"}
			}
			f.assertSurvives(func() {
				assert.Contains(t, f.destroy(flags...).OK().Stdout, "kept: it holds serviceaccount/ci")
			}, "namespace/"+inner)
		})
	}
}

func TestAContainerStaysForWhatItsOwnStepStillWants(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		inner, group := f.Namespace+"-inner", f.Namespace+".example.com"
		content := []string{
			configMap("one, namespace: "+inner, ""),
			"{apiVersion: " + group + "/v1, kind: Thing, metadata: {name: one}}",
		}
		f.applySteps(f.stepOf(kind, "app", "", namespace(inner), thingCRD(group, anySchema, "")))
		f.applySteps(f.stepOf(kind, "app", "", append(content, namespace(inner), thingCRD(group, anySchema, ""))...))
		f.writeSteps(f.stepOf(kind, "app", "", content...))
		f.assertSurvives(func() {
			assert.Equal(t, 2, strings.Count(f.apply("--allow-data-loss").OK().Stdout, "and that stays"))
		}, "namespace/"+inner, "crd/things."+group)
	})
}

func TestACRDThatServesNoVersionStays(t *testing.T) {
	f := newFile(t)
	group := f.Namespace + ".example.com"
	f.applySteps(f.stepOf("manifests", "app", "", thingCRD(group, anySchema, "")))
	f.Apply("{apiVersion: " + group + "/v1, kind: Thing, metadata: {name: users}}")
	f.edit("someone", "crd/things."+group, `[{"op": "replace", "path": "/spec/versions/0/served", "value": false}]`)
	f.assertSurvives(func() { assert.Contains(t, f.destroy().OK().Stdout, "it serves no version") }, "crd/things."+group)
}

func TestAnOwnerStaysForItsDependents(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		owners := []string{
			configMap("stays", ""),
			configMap("of-claim", ""),
			configMap("of-kept", ""),
			configMap("of-plain", ""),
		}
		f.applySteps(f.stepOf(kind, "app", "", owners...))
		ownedBy := func(name string) string {
			return "ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: " + name + ", uid: " + f.Get("{.metadata.uid}",
				"configmap/"+name) + "}]"
		}
		f.Apply(configMap("between, "+ownedBy("of-claim"), ""))
		f.Apply(claim("data", ownedBy("between")))
		f.Apply(configMap("kept, annotations: {helm.sh/resource-policy: keep}, "+ownedBy("of-kept"), ""))
		f.Apply(configMap("plain, "+ownedBy("of-plain"), ""))

		f.writeSteps(f.stepOf(kind, "app", "", owners[0]))
		assert.Contains(t, f.plan("--allow-data-loss").OK().Stdout, "configmap/of-claim will be deleted")
		assert.Contains(t, f.plan("--allow-data-loss").OK().Stdout,
			"configmap/of-kept will be kept: configmap/kept would be deleted with it")
		f.assertSurvives(func() {
			assert.Contains(t, f.apply().OK().Stdout,
				"configmap/of-claim kept: persistentvolumeclaim/data would be deleted with it; --allow-data-loss")
		}, "configmap/of-claim", "configmap/of-kept")
		assert.False(t, f.exists("configmap/of-plain"))
	})
}

func TestANamespaceStaysForAClaimThatIsReportedAsKept(t *testing.T) {
	f := newFile(t)
	inner := f.Namespace + "-inner"
	set := `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: ` + inner +
		`}, spec: {selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}, volumeClaimTemplates: [` +
		claim("data", "") + `]}}`
	f.applySteps(f.stepOf("release", "db", "", namespace(inner), set))
	f.Apply(claim("data-db-0", "labels: {app: db}, namespace: "+inner))
	f.assertSurvives(func() { assert.Contains(t, f.destroy("--allow-data-loss").OK().Stdout, "data-db-0 kept") },
		"namespace/"+inner)
}

func TestAServiceAccountStaysForItsKeptToken(t *testing.T) {
	f := newFile(t)
	f.applySteps(f.stepOf("manifests", "app", "", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: ci}}"))
	f.Apply(`{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: token,
		  annotations: {helm.sh/resource-policy: keep,
  kubernetes.io/service-account.name: ci, kubernetes.io/service-account.uid: ` + f.Get("{.metadata.uid}",
		"serviceaccount/ci") + `}}}`)
	f.assertSurvives(func() { f.destroy().OK() }, "serviceaccount/ci")
}

func TestAChartsNamespaceGoesWithTheLastStepInIt(t *testing.T) {
	f := newFile(t)
	inner := f.Namespace + "-inner"
	base := f.stepOf("release", "base", "", namespace(inner))
	f.applySteps(base)
	f.applySteps(
		base,
		strings.Replace(f.stepOf("release", "app", "", configMap("app", "")), "release: {",
			"release: {namespace: "+inner+", ", 1),
	)
	f.writeSteps()
	assert.Contains(t, f.plan("--prune").OK().Stdout, "namespace/"+inner+" will be deleted")
}
