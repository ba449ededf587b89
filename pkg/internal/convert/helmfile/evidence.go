package helmfile

import (
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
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
	t.evidence = evidence{public: map[string]bool{}, refs: map[string]string{}}
	t.addPublic(strings.Join([]string{"true false null oci", t.environment, t.options.Namespace, t.options.Context}, " "))
	for _, assignment := range t.options.Values {
		name, _, _ := strings.Cut(assignment, "=")
		if t.addPublic(name); !secretName.MatchString(name) {
			t.addPublic(assignment)
		}
	}
	values := readSource(t.options.ValuesFiles...)
	all := []*source{values}
	for _, s := range states {
		entries := slices.Concat(s.Values, s.Environments[t.environment].Values)
		for _, other := range s.Helmfiles {
			entries = append(entries, other.Values...)
		}
		all = append(all, t.sourceOf(s), readSource(filesOf(s, entries)...))
		values.text += all[len(all)-2].all() + all[len(all)-1].all()
		for _, r := range s.Releases {
			all = append(all, readSource(slices.DeleteFunc(filesOf(s, r.valuesPaths()), func(path string) bool {
				return !isRendered(path)
			})...))
		}
		if err := t.addSecretFiles(ctx, s); err != nil {
			return err
		}
		eachScalar(s.Rendered, nil, func(keys []string, value any) {
			if text, _ := value.(string); valsRef.MatchString(text) {
				t.refs[strings.Join(keys, ".")] = text
			}
		})
	}
	for _, s := range all {
		t.addPublic(s.all())
		t.addEnvironmentVariables(s)
	}
	t.addSecretEnvironment()
	t.hasSecretValues = t.hasSecretValues || len(t.refs) > 0 || t.readsSecrets(values)
	// helmfile prints only the last of an environment's declarations, so a value may be from a file that is not known.
	for _, s := range states {
		eachScalar(s.Rendered, nil, func(_ []string, value any) {
			_, isText := value.(string)
			t.hasSecretValues = t.hasSecretValues || !t.isPublicScalar(textOf(value), isText)
		})
	}
	slices.SortStableFunc(t.inputs, func(a, b input) int { return len(b.value) - len(a.value) })
	return nil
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
	rest := envCall.ReplaceAllStringFunc(s.all(), func(call string) string {
		name := strings.Join(envCall.FindStringSubmatch(call)[1:], "")
		if isPublicVariable(name) || os.Getenv(name) == "" {
			return ""
		}
		return call
	})
	// Only the files that the template itself names in full have been read.
	readsOthers := strings.Count(rest, "readFile") > len(readFile.FindAllString(s.text, -1))
	return lookup.MatchString(rest) || anyEnv.MatchString(rest) || readsOthers ||
		slices.ContainsFunc(slices.Collect(maps.Values(s.read)), hasPrivateKey)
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
