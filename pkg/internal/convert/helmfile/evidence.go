package helmfile

import (
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/sops"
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
	anyEnv  = regexp.MustCompile(`\{\{[^}]*(^|[^.\w$"])(env|requiredEnv)\b|readFile`)
	valsRef = regexp.MustCompile(`ref\+\w+://[^\s"']*`)
	word    = regexp.MustCompile(`[\pL\pN]+`)
)

// input is a value that helmfile has read from outside its files, and that the bootstrap file is to read there too.
type input struct {
	value string
	// name is what a template calls it.
	name     string
	isSecret bool
	// keys lead to it from var, once declare has been called.
	declare func() (keys []string)
}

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

// gather reads all the files that the states' values may have come from.
func (t *target) gather(ctx context.Context, states []*state) error {
	t.evidence = evidence{public: map[string]bool{}, refs: map[string]string{}}
	t.addPublic(t.environment + " true false null " + strings.Join(t.options.Values, " "))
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
	t.hasSecretValues = t.hasSecretValues || len(t.refs) > 0 || t.readsSecrets(values)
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
	rest = readFile.ReplaceAllString(rest, "")
	return lookup.MatchString(rest) || anyEnv.MatchString(rest) ||
		slices.ContainsFunc(slices.Collect(maps.Values(s.read)), func(text string) bool {
			return strings.Contains(text, "PRIVATE KEY")
		})
}

func isPublicVariable(name string) bool {
	return publicName.MatchString(name) && !secretName.MatchString(name) && !strings.Contains(os.Getenv(name), "@")
}

func (t *target) addEnvironmentVariables(s *source) {
	for _, match := range envCall.FindAllStringSubmatch(s.all(), -1) {
		name := match[1] + match[2]
		if slices.ContainsFunc(t.inputs, func(known input) bool { return known.name == `"`+name+`"` }) {
			continue
		}
		value, declaration := os.Getenv(name), fields{"env": name, "sensitive": true}
		if isPublicVariable(name) {
			t.addPublic(value)
			declaration = fields{"env": name, "default": writer.Escape(value)}
		}
		if t.environmentVariables[name] == "" {
			t.environmentVariables[name] = t.placeOfText(s, match[0])
		}
		t.inputs = append(t.inputs, input{
			value: value, name: `"` + name + `"`, isSecret: !isPublicVariable(name),
			declare: func() []string { return []string{t.declare(strings.ToLower(name), declaration)} },
		})
	}
}

func (t *target) placeOfText(s *source, text string) string {
	for _, l := range s.lines {
		if strings.Contains(l.value, text) {
			return t.place(l.path, l.number)
		}
	}
	return t.place(t.path, 0)
}

// addSecretFiles has the values of an environment's secrets read from where they are, as one variable for each state.
func (t *target) addSecretFiles(ctx context.Context, s *state) error {
	for _, pattern := range s.Environments[t.environment].Secrets {
		t.hasSecretValues = true
		for _, path := range s.files(pattern) {
			text, err := textfile.ReadFile(path)
			if err != nil {
				return err
			}
			file, err := sops.Decrypt(ctx, path, text)
			if err != nil {
				return err
			}
			var values fields
			if yaml.Unmarshal(file.Text, &values) != nil {
				continue // It is HCL, whose values are withheld as those of unknown origin are.
			}
			eachScalar(values, nil, func(keys []string, value any) {
				plain := textOf(value)
				if !sops.IsEncrypted(text) || slices.Contains(file.Secrets, plain) || !strings.Contains(string(text), plain) {
					t.inputs = append(t.inputs, input{value: plain, name: lastName(keys), isSecret: true, declare: func() []string {
						return append([]string{t.secretsVariable(s)}, keys...)
					}})
				} else {
					t.addPublic(plain)
				}
			})
		}
	}
	return nil
}

func (t *target) secretsVariable(s *state) string {
	name := t.declare("secrets", fields{
		"sensitive": true, "description": "The environment's secrets for " + writer.Escape(t.relative(s.source)),
	})
	for _, path := range filesOf(s, writer.List(s.Environments[t.environment].Secrets)) {
		entry := fields{"file": writer.Escape(t.relative(path)), "into": name}
		if !slices.ContainsFunc(t.varFiles, func(known any) bool { return same(known, entry) }) {
			t.varFiles = append(t.varFiles, entry)
		}
	}
	return name
}

func lastName(keys []string) string {
	for _, key := range slices.Backward(keys) {
		if _, err := strconv.Atoi(key); err != nil {
			return key
		}
	}
	return ""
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
