package helmfile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
)

// step is a release of one environment, as the bootstrap file has it.
type step struct {
	name string
	// kind is the key of its component, whose fields are in component. The step's own are in own.
	kind           string
	own, component fields
	layers         []layer
	dependsOn      []string
}

// builder turns a release into a step.
type builder struct {
	*release
	scrubber
}

// option is a setting that a release or helmDefaults may have, and the field that does the same.
type option struct {
	name, field string
	// theirs is the default of helmfile, and ours that of a bootstrap file.
	theirs, ours any
}

func stepOptions() []option {
	return []option{{"wait", "wait", false, true}, {"timeout", "timeout", 300.0, 300.0}}
}

func releaseOptions() []option {
	options := []option{
		{"createNamespace", "createNamespace", true, false},
		{"historyMax", "maxHistory", 10.0, 0.0},
		{"force", "forceUpdate", false, false},
		{"insecureSkipTLSVerify", "repositoryInsecureSkipTLSVerify", false, false},
		{"plainHttp", "plainHTTP", false, false},
		{"", "resetValues", true, false},
	}
	for _, name := range strings.Fields(`atomic cleanupOnFail devel disableOpenAPIValidation recreatePods reuseValues
		skipCRDs skipSchemaValidation takeOwnership verify waitForJobs`) {
		options = append(options, option{name, name, false, false})
	}
	return options
}

// isHandled reports whether a field of a release or of helmDefaults is carried over, or has no effect on the cluster.
func isHandled(name string) bool {
	isOption := func(o option) bool { return o.name == name }
	return slices.ContainsFunc(append(stepOptions(), releaseOptions()...), isOption) || slices.Contains(strings.Fields(`
		name namespace kubeContext chart directory version installed condition needs labels description keyring
		values secrets valuesPathPrefix set setString env jsonPatches strategicMergePatches postRenderer postRendererArgs
		missingFileHandler missingFileHandlerConfig skipDeps skipRefresh chartPath forceGoGetter inherit
		valuesTemplate setTemplate verifyTemplate waitTemplate installedTemplate
		diffArgs suppressDiff suppressOutputLineRegex disableValidation disableValidationOnInstall
		disableAutoDetectedKubeVersionForDiff apiVersions kubeVersion deleteWait deleteTimeout waitRetries`), name)
}

func remedyFor(name string) string {
	return map[string]string{
		"hooks":          ": write a run step for each, and add it to dependsOn",
		"dependencies":   ": add each chart as a step of its own",
		"transformers":   ": write patches that do the same",
		"forceNamespace": ": write a patch that sets metadata.namespace",
		"adopt":          ": set takeOwnership",
	}[name]
}

func (b *builder) build() (*step, error) {
	s := &step{name: b.step, kind: "release", own: fields{}, component: fields{}}
	if labels := b.labels(); len(labels) > 0 {
		s.own["labels"] = labels
	}
	if b.Namespace == "" {
		b.note(b.placeOf("name"), "%s names no namespace, so it goes to default, where helmfile took the context's", b.Name)
	}
	s.component["namespace"] = b.text(cmp.Or(b.Namespace, "default"), "namespace")
	s.component["name"] = b.text(b.Name, "name")
	b.chart(s)
	if b.isAbsent() {
		s.own["absent"] = true
		return s, nil
	}
	b.copyOptions(stepOptions(), s.own)
	b.patches(s.component)
	for _, name := range slices.Sorted(maps.Keys(b.all)) {
		if !isHandled(name) && b.all[name] != false {
			b.note(b.placeOf(name), "%s of %s%s", name, b.Name, remedyFor(name))
		}
	}
	if s.kind != "release" {
		return s, nil
	}
	b.copyOptions(releaseOptions(), s.component)
	s.component["resetValues"] = s.component["reuseValues"] == false
	b.otherSettings(s.component)
	b.set(s.component)
	var err error
	s.layers, err = b.layers()
	return s, err
}

func (b *builder) copyOptions(options []option, to fields) {
	for _, o := range options {
		// helmfile takes a timeout of 0 for none given.
		if to[o.field] = b.setting(o.name); to[o.field] == nil || o.name == "timeout" && to[o.field] == 0.0 {
			to[o.field] = o.theirs
		}
	}
}

func (b *builder) otherSettings(to fields) {
	if description, _ := b.setting("description").(string); description != "" {
		to["description"] = b.text(description, "description")
	}
	if keyring, _ := b.setting("keyring").(string); keyring != "" {
		to["keyring"] = b.pathOf(b.state, keyring)
	}
	if program, _ := b.setting("postRenderer").(string); program != "" {
		postrender := fields{"binaryPath": writer.Escape(program)}
		if strings.Contains(program, "/") {
			postrender["binaryPath"] = explicit(b.pathOf(b.state, program))
		}
		if args := b.setting("postRendererArgs"); args != nil {
			postrender["args"] = b.scrub(args, "postRendererArgs")
		}
		to["postrender"] = postrender
	}
}

// labels leaves out those that helmfile adds to every release, since --only selects by name.
func (b *builder) labels() fields {
	labels := fields{}
	for _, key := range slices.Sorted(maps.Keys(b.Labels)) {
		value := b.Labels[key]
		switch {
		case key == "name" && value == b.Name, key == "namespace" && value == b.Namespace,
			key == "chart" && strings.HasSuffix(cmp.Or(b.Chart, b.Directory), value):
		case len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) > 0:
			b.note(b.placeOf("labels"), "the label %s of %s is not valid in Kubernetes' syntax", key, b.Name)
		default:
			labels[key] = b.text(value, "labels", key)
		}
	}
	return labels
}

// placeOf returns where one of the release's fields is written.
func (b *builder) placeOf(field string) string { return b.placeOfField(b.state, b.Name, field) }
