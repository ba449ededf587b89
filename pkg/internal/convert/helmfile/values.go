package helmfile

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/sops"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// layer is an entry of valuesFrom.
type layer struct {
	// origin tells which layers of two environments are the same one.
	origin string
	entry  fields
}

// valuesPaths returns Values, with the release's prefix before each path.
func (r *release) valuesPaths() []any { return r.withPrefix(r.Values) }

func (r *release) withPrefix(entries []any) []any {
	entries = slices.Clone(entries)
	for i, entry := range entries {
		if path, isPath := entry.(string); isPath {
			entries[i] = r.PathPrefix + path
		}
	}
	return entries
}

func (r *release) needsEmbedding() bool {
	return r.isEnabled() && !r.isAbsent() && slices.ContainsFunc(r.Values, func(entry any) bool {
		path, _ := entry.(string)
		return isRendered(path)
	})
}

// hasDoubts leaves out inline values, which helmfile prints for Helm as it does for the conversion.
func (r *release) hasDoubts() bool {
	return slices.ContainsFunc(r.embedded, func(values any) bool {
		return hasDoubts(values) && !slices.ContainsFunc(r.Values, func(inline any) bool { return same(inline, values) })
	})
}

// layers returns the values, and then the secrets, in the order in which helmfile gives them to Helm.
func (b *builder) layers() (layers []layer, err error) {
	position, inline := 0, 0 // in the embedded values, which lack the files that do not exist
	for _, entry := range b.valuesPaths() {
		path, isPath := entry.(string)
		files := b.state.files(path)
		switch {
		case !isPath:
			inline++
			layers = append(layers, layer{fmt.Sprint("inline ", inline), fields{"value": b.scrub(entry)}})
		case !isRemote(path) && len(files) == 0:
			if !isRendered(path) {
				layers = append(layers, b.missingFile(path))
			}
			continue
		case !isRendered(path):
			layers = append(layers, b.plainFile(files[0])...)
		case position >= len(b.embedded):
			return nil, fmt.Errorf("%s: helmfile has not rendered %s for %s", b.placeOf("values"), path, b.Name)
		default:
			layers = append(layers, b.rendered(path, files, position))
		}
		position++
	}
	return append(layers, b.secretLayers()...), nil
}

func (b *builder) fileLayer(path string) layer {
	return layer{b.withoutEnvironmentName(path), fields{"file": writer.Escape(b.relative(path))}}
}

func (b *builder) withoutEnvironmentName(path string) string {
	return strings.ReplaceAll(b.relative(path), b.environment, "")
}

// missingFile keeps the place of a file that helmfile would read if it were there.
func (b *builder) missingFile(path string) layer {
	missing := b.fileLayer(settings.Anchored(b.state.dir(), path))
	if handler := b.all["missingFileHandler"]; handler == nil && b.state.MissingFile == "" || handler == "Error" {
		b.note(b.placeOf("values"), "%s needs %s, which does not exist", b.Name, path)
	} else {
		missing.entry["optional"] = true
	}
	return missing
}

// plainFile refers to a file, and puts a variable over each vals reference in it.
func (b *builder) plainFile(path string) []layer {
	layers := []layer{b.fileLayer(path)}
	text, _ := textfile.ReadFile(path) // The bootstrap file's own error says what is wrong with it.
	if !strings.Contains(string(text), "ref+") {
		return layers
	}
	// helmfile parses such a file and prints it again, which makes text of yes.
	var parsed, asWritten, asPrinted fields
	_ = errors.Join(yaml.Unmarshal(text, &asWritten), yamlv3.Unmarshal(text, &parsed))
	printed, _ := yamlv3.Marshal(parsed)
	_ = yaml.Unmarshal(printed, &asPrinted)
	if changed := changedByVals(asWritten, asPrinted); len(changed) > 0 {
		name, _, _ := strings.Cut(filepath.Base(path), ".")
		over := scrubber{target: b.target, source: &source{}, step: name}.scrub(changed)
		layers = append(layers, layer{layers[0].origin + " refs", fields{"value": over}})
	}
	return layers
}

// changedByVals keeps a list whole, since one layer's list replaces another's.
func changedByVals(before, after fields) fields {
	changed := fields{}
	for key, value := range after {
		inner, isMap := value.(fields)
		if old, wasMap := before[key].(fields); isMap && wasMap && !valsRef.MatchString(key) {
			if inner = changedByVals(old, inner); len(inner) > 0 {
				changed[key] = inner
			}
		} else if valsRef.MatchString(fmt.Sprint(key, value)) || !same(before[key], value) {
			changed[key] = value
		}
	}
	return changed
}

var laterDocument = regexp.MustCompile(`(?m)^[\w"'].*:[\s\S]*^---`)

func (b *builder) rendered(path string, files []string, position int) layer {
	template, values := readSource(files...), b.embedded[position]
	s := b.scrubberFor(b.state, template, b.step)
	if isRemote(path) {
		b.note(b.placeOf("values"), "a values file of %s is remote, and its present content is copied", b.Name)
		// Its text is not here to tell what it has of its own.
		s.isSuspect = strings.HasSuffix(strings.Split(path, "?")[0], ".gotmpl")
		return layer{"remote", fields{"value": s.scrub(values)}}
	}
	if laterDocument.MatchString(template.templates[files[0]]) {
		b.note(b.place(files[0], 0), "only the first YAML document is carried over, and Helm 4 reads them all")
	}
	if values == nil {
		values = fields{}
	}
	// helmfile parses a file with vals references and prints it again, so Helm reads what is embedded.
	hasRef := func(path string) bool { return strings.Contains(template.text, "."+path) }
	if !strings.Contains(template.text, "ref+") && !slices.ContainsFunc(slices.Collect(maps.Keys(b.refs)), hasRef) {
		var old any
		if len(b.asOldYAML) == len(b.embedded) {
			old = b.asOldYAML[position]
		}
		values = s.asHelmReads(values, old, nil)
	}
	return layer{b.withoutEnvironmentName(files[0]), fields{"value": s.scrub(values)}}
}

func (b *builder) secretLayers() (layers []layer) {
	for _, entry := range b.withPrefix(b.Secrets) {
		path, isPath := entry.(string)
		files := b.state.files(path)
		switch {
		case !isPath || isRemote(path):
			b.note(
				b.placeOf("secrets"),
				"secrets of %s that are in no local file are left out: add a file to valuesFrom",
				b.Name,
			)
		case len(files) == 0:
			layers = append(layers, b.missingFile(path))
		default:
			found := b.plainFile(files[0])
			if text, _ := os.ReadFile(files[0]); !sops.IsEncrypted(text) {
				found[0].entry["sensitive"] = true
			} else if isRendered(path) {
				b.note(b.placeOf("secrets"), "%s is decrypted, and not rendered as a template", path)
			}
			layers = append(layers, found...)
		}
	}
	return layers
}
