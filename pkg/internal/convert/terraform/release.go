package terraform

import (
	"cmp"
	"maps"
	"os"
	"reflect"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/eval"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

const defaultTimeoutSeconds = 300

func defaultNamespace() string { return cmp.Or(os.Getenv("HELM_NAMESPACE"), "default") }

// release maps helm_release. Its plain arguments are spec.Release's settings, in snake case and with the same defaults.
func (r *reader) release() fields {
	r.ignore("upgrade_install", "set_wo_revision", "timeouts")
	release := fields{"namespace": defaultNamespace()}
	for _, setting := range settings.Of(reflect.TypeFor[spec.Release]()) {
		if setting.Key == "helmVersion" {
			continue // The provider has Helm 3 alone.
		}
		name := settings.Kebab(setting.Key)
		if len(setting.Flags) > 0 {
			name = setting.Flags[0]
		}
		switch name = strings.ReplaceAll(name, "-", "_"); setting.Type {
		case reflect.TypeFor[string]():
			copyTo(r, name, release, setting.Key, "")
		case reflect.TypeFor[int]():
			copyTo(r, name, release, setting.Key, 0)
		case reflect.TypeFor[bool](), reflect.TypeFor[*bool]():
			copyTo(r, name, release, setting.Key, setting.Default == "true")
		}
	}
	for _, name := range []string{"name", "chart"} {
		if argument, ok := r.Arguments[name]; release[name] == nil && (!ok || argument.Err() == nil) {
			r.fail(name, "is required")
		}
	}
	if password, ok := release["repositoryPassword"].(string); ok {
		release["repositoryPassword"] = r.conceal(password, "repository_password")
	}
	r.postrender(release)
	r.values(release)

	step := fields{"name": release["name"], "release": release}
	copyTo(r, "wait", step, "wait", true)
	copyTo(r, "timeout", step, "timeout", defaultTimeoutSeconds)
	return step
}

func (r *reader) postrender(release fields) {
	for _, given := range r.objects("postrender") {
		if program, ok := decode[string](r, "postrender", given["binary_path"]); ok {
			postrender := fields{"binaryPath": program}
			if args, _ := decode[[]string](r, "postrender", given["args"]); len(args) > 0 {
				postrender["args"] = writer.List(args)
			}
			release["postrender"] = postrender
		}
	}
}

func releaseExports(arguments eval.Arguments) cty.Value {
	all := map[string]cty.Value{"namespace": cty.StringVal(defaultNamespace()), "status": cty.StringVal("deployed")}
	for _, name := range []string{"name", "version", "manifest", "resources"} {
		all[name] = eval.Computed()
	}
	for name, argument := range arguments {
		if !argument.Value.IsNull() {
			all[name] = argument.Value
		}
	}
	metadata := map[string]cty.Value{"name": all["name"], "namespace": all["namespace"]}
	for _, name := range []string{
		"revision", "chart", "version", "app_version", "values", "notes", "first_deployed",
		"last_deployed",
	} {
		metadata[name] = eval.Computed()
	}
	// It is a list of one object in provider 2 and the object in provider 3. This serves as both.
	metadata["0"] = cty.ObjectVal(maps.Clone(metadata))
	all["id"], all["metadata"] = all["name"], cty.ObjectVal(metadata)
	return cty.ObjectVal(all)
}
