package helmfile

import (
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/leak"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

var (
	envCall = regexp.MustCompile(`\b(?:env|requiredEnv)\s+"(\w+)"|"(\w+)"\s*\|\s*(?:env|requiredEnv)\b`)
	// publicName matches the environment variables that say what to deploy, and where. Any other may hold a secret.
	publicName = regexp.MustCompile(`(?i)(^|_)(env|environment|stage|namespace|name|tag|version|domain|host|hostname|` +
		`region|zone|cluster|context|replicas|enabled?|dir|home|ci|port|registry|image|repository|branch|sha|commit)$`)
	secretName = regexp.MustCompile(`(?i)pass|secret|token|credential|key|auth`)

	// lookup matches a vals reference, and the functions that run something or look a secret up.
	lookup  = regexp.MustCompile(`ref\+\w+://|\{\{[^}]*\b(exec|envExec|fetchSecretValue|expandSecretRefs|expandenv)\b`)
	anyEnv  = regexp.MustCompile(`\{\{[^}]*[^.\w$"](env|requiredEnv)\b|\{\{-?(env|requiredEnv)\b|\benv\(`)
	valsRef = regexp.MustCompile(`ref\+\w+://[^\s"']*`)
	word    = regexp.MustCompile(`[\pL\pN]+`)
)

// evidence is what is known of one environment's secrets.
type evidence struct {
	inputs []input
	// public holds, in lower case, every word that the helmfile's own files have.
	public map[string]bool
	// refs holds the state values that are vals references, by their paths.
	refs map[string]string
	// hasSecretValues says that a template may get a secret from its state values.
	hasSecretValues bool
	// doubtfulValues holds the state values that another YAML parser may read differently.
	doubtfulValues map[string]bool
	// check knows the inputs that are secret, and secretFiles the files that are read and hold some.
	check       *leak.Check
	secretFiles map[string]bool
	// varFiles holds the environment's encrypted files.
	varFiles []any
}

func (e *evidence) addPublic(text string) {
	// A reference's own words are left out, since ref+echo has the result among them.
	text = valsRef.ReplaceAllString(text, "")
	for _, found := range word.FindAllString(text+strings.NewReplacer(`\n`, " ", `\t`, " ").Replace(" "+text), -1) {
		e.public[strings.ToLower(found)] = true
	}
}

// isPublic reports whether every word of a text is in the helmfile's own files.
func (e *evidence) isPublic(text string) bool {
	return !slices.ContainsFunc(word.FindAllString(text, -1), func(found string) bool {
		return !e.public[strings.ToLower(found)]
	})
}

// isPublicScalar is isPublic for what YAML may spell in another way, as 493 for 0755.
func (e *evidence) isPublicScalar(text string, isText bool) bool {
	return e.isPublic(strings.TrimSuffix(text, midnight)) || !isText && len(text) <= len("493")
}

// gather reads all the files that the states' values may have come from.
func (t *target) gather(ctx context.Context, states []*state) error {
	t.evidence = evidence{
		public: map[string]bool{}, refs: map[string]string{}, doubtfulValues: map[string]bool{},
		check: &leak.Check{}, secretFiles: map[string]bool{},
	}
	t.addOptions()
	var ofValues, ofReleases []*source
	for _, s := range states {
		entries := slices.Concat(s.Values, s.Environments[t.environment].Values)
		for _, other := range s.Helmfiles {
			entries = append(entries, other.Values...)
		}
		ofValues = append(ofValues, t.sourceOf(s), readSource(filesOf(s, entries)...))
		for _, r := range s.Releases {
			ofReleases = append(ofReleases, readSource(slices.DeleteFunc(filesOf(s, r.valuesPaths()), func(path string) bool {
				return !isRendered(path)
			})...))
		}
		if err := t.addSecretFiles(ctx, s); err != nil {
			return err
		}
	}
	ofValues = append(ofValues, readSource(slices.DeleteFunc(slices.Clone(t.options.ValuesFiles), func(path string) bool {
		return !isRendered(path)
	})...))
	for _, s := range slices.Concat(ofValues, ofReleases) {
		t.addSource(s)
	}
	t.addSecretEnvironment()
	t.addStateValues(states)
	t.hasSecretValues = t.hasSecretValues || len(t.refs) > 0 || slices.ContainsFunc(ofValues, t.readsSecrets)
	slices.SortStableFunc(t.inputs, func(a, b input) int { return len(b.value) - len(a.value) })
	for _, in := range t.inputs {
		if in.isSecret && !t.isPublic(in.value) {
			t.check.Add(in.value)
		}
	}
	return nil
}

// addOptions takes what the user has given on the command line.
func (t *target) addOptions() {
	t.addPublic(strings.Join([]string{"true false null oci", t.environment, t.options.Namespace, t.options.Context}, " "))
	for _, assignment := range t.options.Values {
		name, value, _ := strings.Cut(assignment, "=")
		if t.addPublic(name); secretName.MatchString(name) || leak.HasCredential(value) {
			t.check.Add(value)
		} else {
			t.addPublic(value)
		}
	}
	for _, path := range t.options.ValuesFiles {
		if content, err := textfile.ReadFile(path); err == nil && !isRendered(path) {
			t.hasSecretValues = t.addDataFile(path, dataFile{content: string(content)}) || t.hasSecretValues
		}
	}
}

func (t *target) addSource(s *source) {
	t.addPublic(s.text)
	t.addEnvironmentVariables(s)
	files := s.data()
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if !t.secretFiles[path] {
			t.secretFiles[path] = t.addDataFile(path, files[path])
		}
	}
}

func (t *target) addStateValues(states []*state) {
	for _, s := range states {
		eachScalar(s.Rendered, nil, func(keys []string, value any) {
			text := textOf(value)
			if valsRef.MatchString(text) {
				t.refs[strings.Join(keys, ".")] = text
			} else if isDoubtful(text) {
				t.doubtfulValues[text] = true
			}
			// helmfile prints only the last of an environment's declarations, so a value may be from an unknown file.
			t.hasSecretValues = t.hasSecretValues || !t.isPublicScalar(text, isText(value))
		})
	}
}

func filesOf(s *state, entries []any) (paths []string) {
	for _, entry := range entries {
		if pattern, isPath := entry.(string); isPath {
			paths = append(paths, s.files(pattern)...)
		}
	}
	return paths
}

// readsSecrets reports whether a template may read a secret by itself.
func (t *target) readsSecrets(s *source) bool {
	rest := envCall.ReplaceAllStringFunc(s.text, func(call string) string {
		name := strings.Join(envCall.FindStringSubmatch(call)[1:], "")
		if isPublicVariable(name) || os.Getenv(name) == "" {
			return ""
		}
		return call
	})
	// Only the files that the templates name in full have been read.
	readsOthers := strings.Count(rest, "readFile") > len(readFile.FindAllString(s.text, -1))
	return lookup.MatchString(rest) || anyEnv.MatchString(rest) || readsOthers ||
		slices.ContainsFunc(slices.Collect(maps.Keys(s.read)), func(path string) bool { return t.secretFiles[path] })
}

func eachScalar(value any, keys []string, visit func(keys []string, value any)) {
	switch value := value.(type) {
	case fields:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			eachScalar(value[key], append(slices.Clip(keys), key), visit)
		}
	case []any:
		for i, item := range value {
			eachScalar(item, append(slices.Clip(keys), fmt.Sprint(i)), visit)
		}
	case nil:
	default:
		visit(keys, value)
	}
}

func textOf(scalar any) string {
	text, _ := reference.AsText(scalar)
	return text
}
