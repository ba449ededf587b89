package release

import (
	"context"
	"encoding/base64"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// differsOnlyByChance reports whether a revision matches a rendering of a chart that renders differently each time.
// It renders the chart once more: all in which the two renderings agree must be in the revision.
func (r *Release) differsOnlyByChance(
	ctx context.Context,
	env *engine.Env,
	deployed, first *revision,
	options renderOptions,
) bool {
	// At its install the chart found nothing to look up, and made up what it now finds.
	options.atAnotherTime, options.withoutLookup = true, true
	second, err := r.render(progress.Muted(ctx), env, options)
	if err != nil {
		options.withoutLookup = false
		if second, err = r.render(progress.Muted(ctx), env, options); err != nil {
			return false
		}
	}
	stored, a, b := contentOf(deployed), contentOf(first), contentOf(&second.revision)
	// An object with a random name is in only one of the three.
	var unmatched int
	for ref := range with(stored, a) {
		switch {
		case a[ref] == nil && b[ref] == nil:
			unmatched++
		case stored[ref] == nil && b[ref] == nil:
			unmatched--
		case !helm.Agrees(stored[ref], a[ref], b[ref]):
			return false
		}
	}
	return unmatched <= 0
}

// contentOf returns a revision's objects and hooks, with Secrets decoded. A hook often has a random
// name, so hooks are named by their template and their place in it.
func contentOf(of *revision) map[object.Ref]any {
	content := map[object.Ref]any{}
	add := func(ref object.Ref, obj *object.Object) {
		for content[ref] != nil {
			ref.Name += "+"
		}
		obj = obj.DeepCopy()
		if data, isMap := obj.Object["data"].(map[string]any); isMap && object.KindOf(obj) == object.Secret {
			for key, value := range data {
				text, _ := value.(string)
				if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
					data[key] = string(decoded)
				}
			}
		}
		content[ref] = obj.Object
	}
	for _, obj := range of.objects {
		add(object.RefOf(obj), obj)
	}
	for _, hook := range slices.DeleteFunc(slices.Clone(of.release.Hooks), isNeverRun) {
		objects, _ := object.ParseStored(hook.Path, []byte(hook.Manifest))
		for _, obj := range objects {
			add(object.Ref{Kind: hook.Kind, Name: hook.Path}, obj)
		}
	}
	return content
}
