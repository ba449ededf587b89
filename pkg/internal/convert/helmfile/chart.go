package helmfile

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

func (b *builder) chart(s *step) {
	chart := cmp.Or(b.Chart, b.Directory)
	local := settings.Anchored(b.state.dir(), chart)
	info, err := os.Stat(local)
	if err != nil && !strings.HasPrefix(chart, ".") && !filepath.IsAbs(chart) {
		b.remoteChart(chart, s.component)
		return
	}
	definition, err := textfile.ReadFile(filepath.Join(local, "Chart.yaml"))
	if err != nil && info != nil && info.IsDir() && !b.isAbsent() {
		b.note(b.placeOf("chart"), "%s is a folder of manifests, of which helmfile makes a release. Here it is a manifests "+
			"step, which takes no values and adopts the objects; never uninstall that release, which would delete them", b.Name)
		s.kind, s.component["paths"] = "manifests", []any{b.pathOf(b.state, chart)}
		delete(s.component, "name")
		return
	}
	s.component["chart"] = explicit(b.pathOf(b.state, chart))
	var parsed struct{ Dependencies []any }
	if yaml.Unmarshal(definition, &parsed) == nil && len(parsed.Dependencies) > 0 && b.setting("skipDeps") != true {
		s.component["dependencyUpdate"] = true
	}
}

// gitChart matches git::URL@PATH?ref=REF.
var gitChart = regexp.MustCompile(`^git::(.+)@([^@?]*)(?:\?(.*))?$`)

func (b *builder) remoteChart(chart string, to fields) {
	if match := gitChart.FindStringSubmatch(chart); match != nil {
		git := fields{"url": b.text(match[1], "chart"), "path": writer.Escape(match[2])}
		if query, _ := url.ParseQuery(match[3]); query.Get("ref") != "" {
			git["ref"] = b.text(query.Get("ref"), "chart")
		}
		to["git"] = git
		return
	}
	if strings.Contains(chart, "::") {
		b.note(b.placeOf("chart"), "the chart of %s has a kind of address that only helmfile reads", b.Name)
	}
	if prefix, rest, found := strings.Cut(chart, "/"); found && b.repositoryNames[b.state][prefix] != "" {
		chart = b.repositoryNames[b.state][prefix] + "/" + rest
	}
	if to["chart"] = b.text(chart, "chart"); b.Version != "" {
		to["version"] = b.text(b.Version, "version")
	}
}

// addRepositories gives a repository another name if another state has used its own for another URL.
func (t *target) addRepositories(s *state) {
	t.repositoryNames[s] = map[string]string{}
	for _, given := range s.Repositories {
		own, _ := given["name"].(string)
		repository, name := t.repository(s, own, given), own
		for known, taken := t.repositories[name].(fields); taken && known["url"] != repository["url"]; {
			name += "-2"
			known, taken = t.repositories[name].(fields)
		}
		t.repositories[name], t.repositoryNames[s][own] = repository, name
	}
}

func (t *target) repository(s *state, name string, given fields) fields {
	scrubber := t.scrubberFor(s, t.sourceOf(s), name)
	text := func(key string) string { value, _ := given[key].(string); return value }
	address := text("url")
	if given["oci"] == true {
		address = "oci://" + strings.TrimPrefix(address, "oci://")
	}
	repository := fields{"url": scrubber.text(address, "url")}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		switch key {
		case "name", "url", "oci", "username", "password":
		case "caFile", "certFile", "keyFile":
			repository[key] = t.pathOf(s, text(key))
		case "passCredentials":
			repository[key] = given[key]
		case "skipTLSVerify":
			repository["insecureSkipTLSVerify"] = given[key]
		case "plainHttp":
			repository["plainHTTP"] = given[key]
		default:
			t.note(t.placeIn(s, key), "%s of the repository %s", key, name)
		}
	}
	for _, key := range []string{"username", "password"} {
		// This is where helmfile looks for what is not given.
		env := strings.ToUpper(strings.ReplaceAll(name, "-", "_") + "_" + key)
		written := scrubber.text(text(key), key)
		if text(key) == "" && os.Getenv(env) != "" ||
			key == "password" && written != "" && !strings.Contains(written, "${var.") {
			written = t.refer(strings.ToLower(env), fields{"env": env, "sensitive": true})
		}
		if written != "" {
			repository[key] = written
		}
	}
	return repository
}
