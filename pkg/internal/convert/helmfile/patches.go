package helmfile

import (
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
			case mergesAList(patch):
				writer.Add(to, "patches", fields{"patch": patch, "itemsFirst": true})
			default:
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

// mergesAList reports whether the order of a list can depend on a patch. helmfile has Kustomize apply it, which puts
// the patch's items first.
func mergesAList(patch any) bool {
	content, _ := patch.(fields)
	kind := kyaml.TypeMeta{APIVersion: textOf(content["apiVersion"]), Kind: textOf(content["kind"])}
	defer kustomize.Lock()()
	return hasMergedList(content, openapi.SchemaForResourceType(kind))
}

func hasMergedList(patch any, schema *openapi.ResourceSchema) bool {
	if schema == nil {
		return false
	}
	if _, isList := patch.([]any); isList {
		strategy, _ := schema.PatchStrategyAndKeyList()
		return strings.Contains(strategy, "merge")
	}
	content, _ := patch.(fields)
	for key, value := range content {
		if hasMergedList(value, schema.Field(key)) {
			return true
		}
	}
	return false
}
