package helmfile

import (
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/kustomize"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// patches has the JSON patches first, as helmfile has.
func (b *builder) patches(to fields) {
	for _, field := range []string{"jsonPatches", "strategicMergePatches"} {
		entries := map[string][]any{"jsonPatches": b.JSONPatches, "strategicMergePatches": b.MergePatches}[field]
		for _, entry := range b.withPrefix(entries) {
			switch patch, ok := b.readPatch(entry); {
			case !ok:
				b.note(b.placeOf(field), "%s of %s has a file that is a template, is missing or has several patches: "+
					"add %v to patches", field, b.Name, entry)
			case field == "jsonPatches":
				writer.Add(to, "patches", patch)
			default:
				b.noteOrder(patch)
				writer.Add(to, "patches", fields{"patch": patch})
			}
		}
	}
}

func (b *builder) readPatch(entry any) (any, bool) {
	path, isPath := entry.(string)
	if !isPath {
		return b.scrub(entry), true
	}
	var patch fields
	text, err := textfile.ReadFile(settings.Anchored(b.state.dir(), path))
	if err != nil || isRendered(path) || laterDocument.Match(text) || yaml.Unmarshal(text, &patch) != nil {
		return nil, false
	}
	return scrubber{target: b.target, source: &source{}, step: b.step}.scrub(patch), true
}

// noteOrder names the lists whose order may change. Only the chart's objects could tell whether it does.
func (b *builder) noteOrder(patch any) {
	content, _ := patch.(fields)
	kind := kyaml.TypeMeta{APIVersion: textOf(content["apiVersion"]), Kind: textOf(content["kind"])}
	defer kustomize.Lock()()
	if lists := mergedLists(content, openapi.SchemaForResourceType(kind), ""); len(lists) > 0 {
		b.note(b.placeOf("strategicMergePatches"), "a patch of %s merges %s of a %s. helmfile puts the patch's items "+
			"first; here the chart's items keep their places and new ones go last. If the plan shows another order, "+
			"use a JSON patch", b.Name, strings.Join(lists, " and "), kind.Kind)
	}
}

// mergedLists returns the names of the lists to which a patch gives items, and which it does not replace.
func mergedLists(patch any, schema *openapi.ResourceSchema, name string) (lists []string) {
	if schema == nil {
		return nil
	}
	switch patch := patch.(type) {
	case fields:
		for _, key := range slices.Sorted(maps.Keys(patch)) {
			lists = append(lists, mergedLists(patch[key], schema.Field(key), key)...)
		}
	case []any:
		if strategy, _ := schema.PatchStrategyAndKeyList(); !strings.Contains(strategy, "merge") {
			return nil
		}
		for _, item := range patch {
			switch content, _ := item.(fields); {
			case content["$patch"] == "replace" && len(content) == 1:
				return nil
			case content["$patch"] != "delete":
				lists = append(append(lists, name), mergedLists(item, schema.Elements(), name)...)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(lists)))
}
