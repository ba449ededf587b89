package load

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// files holds the texts of a folder's files. The one named "main" gets a head on its first line.
type files map[string]string

func open(t *testing.T, folder files, options Options) (*File, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range folder {
		if name == "main" {
			text = "<<: {apiVersion: bootstrap/v1, kind: Bootstrap, name: platform}\n" + text
		}
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	written, err := spec.ReadFile("main")
	if err != nil {
		return nil, err
	}
	return Open(progress.Muted(t.Context()), written, options, &redact.Redactor{})
}

// resolved returns the steps as JSON, with each output as its step's name.
func resolved(t *testing.T, file *File) (string, error) {
	t.Helper()
	access := Access{Outputs: func(ref reference.Reference) (reference.Value, error) {
		return reference.Value{Data: "from " + ref.Step}, nil
	}}
	all := []spec.Step{}
	for _, step := range file.Steps {
		one, err := reference.Resolve(step.Step, step.Lookup(progress.Muted(t.Context()), access), &redact.Redactor{})
		if err != nil {
			return "", err
		}
		settings.AnchorPaths(&one, func(field string) string { return yamlfile.OriginOf(step).Dir("", field) })
		all = append(all, one)
	}
	text, err := json.Marshal(all)
	return string(text), err
}

type sample struct {
	files       files
	environment string
	vars        map[string]any
	// want is the steps as YAML, or an error.
	want string
}

func (s sample) run(t *testing.T) (string, error) {
	t.Helper()
	file, err := open(t, s.files, Options{Environment: s.environment, Variables: Given{Values: s.vars}})
	if err != nil {
		return "", err
	}
	return resolved(t, file)
}

func assertSteps(t *testing.T, samples map[string]sample) {
	for name, s := range samples {
		t.Run(name, func(t *testing.T) {
			got, err := s.run(t)
			require.NoError(t, err)
			want, err := yaml.YAMLToJSON([]byte(s.want))
			require.NoError(t, err)
			assert.JSONEq(t, string(want), got)
		})
	}
}

func TestDefaults(t *testing.T) {
	assertSteps(t, map[string]sample{
		"a step's own field wins, and keeps its kind": {files: files{"main": `
defaults: {timeout: 10m, protect: true, labels: {a: b}, release: {atomic: true, maxHistory: 3, valuesFiles: [a]}}
steps:
- {name: a, release: }
- {name: b, protect: false, timeout: , labels: {c: d}, release: {atomic: false, maxHistory: 0, valuesFiles: []}}
- {name: c, olm: {}}`}, want: `
- {name: a, timeout: 10m0s, protect: true, labels: {a: b}, release: {atomic: true, maxHistory: 3, valuesFiles: [a]}}
- {name: b, labels: {a: b, c: d}, release: {}}
- {name: c, timeout: 10m0s, protect: true, labels: {a: b}, olm: {}}`},
		"maps merge through references": {files: files{"main": `
vars: {common: {default: {a: {x: 1}, l: [1]}}, own: {default: {z: 2}}, "on": {default: true}, unset: {}}
defaults: {release: {values: "${var.common}", atomic: "${var.on}", description: "${var.unset}"}}
steps:
- {name: a, release: {values: {a: "${var.own}", l: [2]}, description: d}}
- {name: b, release: {values: "${var.own}", atomic: false, description: ""}}`}, want: `
- {name: a, release: {values: {a: {x: 1, z: 2}, l: [2]}, atomic: true, description: d}}
- {name: b, release: {values: {a: {x: 1}, l: [1], z: 2}}}`},
		"paths start at the file that has them": {files: files{"main": `
include: [team/a]
defaults: {release: {keyring: keys, atomic: true, valuesFrom: ["values/${self.namespace}/${self.name}"]}}`, "team/a": `
namespace: team
defaults: {release: {atomic: false}}
steps: [{name: a, release: {valuesFiles: [own]}}, {name: b, release: {namespace: "n-${self.name}"}}]`}, want: `
- {name: a, release: {keyring: keys, valuesFiles: [team/own], valuesFrom: [{file: values/team/a}]}}
- {name: b, release: {keyring: keys, namespace: n-b, valuesFrom: [{file: values/n-b/b}]}}`},
		"no step waits for itself": {
			files: files{"main": `
defaults: {dependsOn: [cni]}
steps: [{name: cni, olm: {}}, {name: b, olm: {}}]`},
			want: `[{name: cni, olm: {}}, {name: b, dependsOn: [cni], olm: {}}]`,
		},
		"other references stay text without their field": {
			files: files{"main": `steps: [{name: a, release: {description: "${self.name} ${each.key} ${environment.name}"}}]`},
			want:  `[{name: a, release: {description: "${self.name} ${each.key} ${environment.name}"}}]`,
		},
	})
}

func TestEnvironments(t *testing.T) {
	folder := files{"prod.yaml": "tree: {a: {z: 012}, list: [2]}\nflag: true", "main": `
vars:
  tree: {default: {a: {x: 1, w: 1, z: text}, list: [1]}}
  flag: {}
  count: {expr: 'environment.labels.size == "big" ? 3 : 1'}
  token: {command: [no-such-program]}
environments:
  prod: {labels: {size: big}, varFiles: ["${environment.name}.yaml"], vars: {tree: {a: {w: "${var.count}"}}, token: t}}
steps: [{name: a, release: {values: {tree: "${var.tree}", flag: "${var.flag}", token: "${var.token}"}}}]`}
	values := func(text string) string { return "[{name: a, release: {values: {token: t, " + text + "}}}]" }
	assertSteps(t, map[string]sample{
		"maps merge and lists replace": {
			files: folder, environment: "prod", want: values(`tree: {a: {x: 1, w: 3, z: "012"}, list: [2]}, flag: true`),
		},
		"a given text takes the type of what it replaces": {
			files:       folder,
			environment: "prod",
			vars:        map[string]any{"flag": "false", "count": "5", "tree.a.x": "7", "tree.a.new": "false"},
			want:        values(`tree: {a: {x: 7, new: false, w: 5, z: "012"}, list: [2]}, flag: false`),
		},
		"files of variables, by a variable, optional and whole": {
			environment: "p",
			vars:        map[string]any{"dir": "site"},
			files: files{
				"site/a": "{a: {b: 1}, secret: 'ENC[AES256_GCM,x]', sops: {mac: 'ENC[AES256_GCM,x]'}}", "main": `
vars: {dir: {}, all: {}, twice: {expr: var.all.a.b * 2}}
environments: {p: {varFiles: [{file: "${var.dir}/a", into: all}, {file: none, optional: true}]}}
steps: [{name: a, release: {values: {a: "${var.all.a}", twice: "${var.twice}"}}}]`,
			},
			want: `[{name: a, release: {values: {a: {b: 1}, twice: 2}}}]`,
		},
		"a default that is a reference does not make text": {environment: "p", files: files{"main": `
vars: {a: {default: true}, b: {default: {c: "${var.a}"}}}
environments: {p: {vars: {b: {c: false}}}}
steps: [{name: a, release: {values: "${var.b}"}}]`}, want: `[{name: a, release: {values: {c: false}}}]`},
		"a given map replaces": {
			files: folder, environment: "prod", vars: map[string]any{"tree": "{b: 1}"}, want: values(`tree: {b: 1}, flag: true`),
		},
	})
}

func TestConditionsAndLoops(t *testing.T) {
	assertSteps(t, map[string]sample{
		"instances": {files: files{"main": `
vars: {tenants: {default: {red: {quota: 2}, blue: {quota: 4}}}, host: {expr: '"${upper(each.key)}.example"'}}
steps:
- {name: db, forEach: [red, blue], olm: {}}
- name: t
  forEach: var.tenants
  labels: {tenant: "${each.key}"}
  release: {maxHistory: "${each.value.quota}", values: {host: "${var.host}", db: "${step.db.ip}"}}
- {name: big, forEach: [{name: a, size: 1}, {name: b, size: 9}], when: each.value.size > 5, dependsOn: [t], olm: {}}
- {name: last, dependsOn: [big, big-a, none], olm: {}}
- {name: none, forEach: [], olm: {}}`}, want: `
- {name: db-red, olm: {}}
- {name: db-blue, olm: {}}
- {name: t-blue, labels: {tenant: blue}, release: {maxHistory: 4, values: {host: BLUE.example, db: from db-blue}}}
- {name: t-red, labels: {tenant: red}, release: {maxHistory: 2, values: {host: RED.example, db: from db-red}}}
- {name: big-b, dependsOn: [t-blue, t-red], olm: {}}
- {name: last, dependsOn: [big-b, t-blue, t-red], olm: {}}`},
		"a step whose when is false needs no variables, and leaves its name to another": {
			files: files{"main": `
vars: {unset: {}, ip: {expr: 'try(step.gone.ip, "none")'}}
steps:
- {name: a, when: false, forEach: var.unset, olm: {}}
- {name: gone, when: 1 > 2, olm: {version: "${var.unset}"}}
- {name: b, when: false, tiller: {}}
- {name: b, when: true, dependsOn: [a, a-x, gone], olm: {version: "${var.ip}"}}`},
			want: `[{name: b, olm: {version: none}}]`,
		},
		"the order holds through steps that are not there": {files: files{"main": `
steps:
- {name: a, olm: {}}
- {name: b, when: false, dependsOn: [a], olm: {}}
- {name: c, forEach: [], dependsOn: [b], olm: {}}
- {name: d, dependsOn: [c], olm: {}}`}, want: `[{name: a, olm: {}}, {name: d, dependsOn: [a], olm: {}}]`},
		"a layer with a condition, and a reference within a duration": {
			files: files{"main": `
vars: {unset: {}, t: {default: 2}}
steps:
- name: a
  timeout: ${var.t}m
  release: {valuesFrom: [{file: "${var.unset}", when: false}, {file: b, when: var.t > 1}]}`},
			want: `[{name: a, timeout: 2m0s, release: {valuesFrom: [{when: "false"}, {file: b, when: var.t > 1}]}}]`,
		},
		"an optional value": {
			files: files{"main": `
vars: {tree: {default: {}}}
steps: [{name: a, release: {valuesFrom: [{value: "${var.tree.a}", optional: true}]}}]`},
			want: `[{name: a, release: {valuesFrom: [{optional: true}]}}]`,
		},
	})
}

func TestIncludes(t *testing.T) {
	assertSteps(t, map[string]sample{
		"a module, twice": {
			vars: map[string]any{"size": "9"}, files: files{"main": `
vars: {domain: {default: root}}
include:
- {path: module, name: one, vars: {domain: "one.${var.domain}", tree: {b: "${step.db.ip}"}}}
- {path: module, name: two, vars: {size: 2}}
- {path: module, name: three, when: false}
steps: [{name: db, dependsOn: [two, three-web], olm: {}}]`, "module": `
vars: {domain: {}, size: {default: 1}, tree: {default: {a: 1}}}
steps:
- {name: db, olm: {}}
- {name: web, release: {values: {db: "${step.db.ip}", d: "${var.domain}", s: "${var.size}", t: "${var.tree}"}}}`},
			want: `
- {name: one-db, olm: {}}
- {name: one-web, release: {values: {db: from one-db, d: one.root, s: 9, t: {a: 1, b: from db}}}}
- {name: two-db, olm: {}}
- {name: two-web, release: {values: {db: from two-db, d: root, s: 2, t: {a: 1}}}}
- {name: db, dependsOn: [two-db, two-web], olm: {}}`,
		},
		"patterns": {files: files{
			"main":        `include: ["t[1]/all"]`,
			"t[1]/all":    `include: ["**/*"]`,
			"t[1]/b":      `steps: [{name: b, dependsOn: [a], manifests: {paths: [m]}}]`,
			"t[1]/deep/a": `steps: [{name: a, manifests: {paths: [m]}}]`,
			"t[1]/.swap":  `not YAML: [`,
		}, want: `[{name: b, dependsOn: [a], manifests: {paths: ["t[1]/m"]}}, {name: a, manifests: {paths: ` +
			`["t[1]/deep/m"]}}]`},
	})
}

func TestAStepNeedsTheStepsThatItsVariablesAndFilesUse(t *testing.T) {
	file, err := open(t, files{"values": "a: ${step.b.ip}\n# ${step.c.ip}", "main": `
vars: {url: {expr: '"http://${step.a.ip}"'}, indirect: {default: ["${var.url}"]}}
steps:
- {name: a, olm: {}}
- {name: b, olm: {}}
- {name: c, release: {values: {u: "${var.indirect}"}, valuesFrom: [{file: values, substitute: true}]}}`}, Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b"}, reference.Needs[spec.Step]([]reference.Step{file.Steps[2].Order()})["c"])
}

func TestMistakes(t *testing.T) {
	const step, prod = "steps: [{name: a, olm: {}}]", "environments: {prod: {}}"
	only := func(text string) files { return files{"main": text} }
	including := func(text string) files { return files{"main": "include: [b]\n" + step, "b": text} }
	for _, s := range []sample{
		{files: only(prod), want: "main:2: choose an environment with -e: prod"},
		{files: only(prod), environment: "prd", want: `main:2: there is no environment "prd"; did you mean "prod"?`},
		{files: only(step), environment: "prod", want: "main:1: the file has no environments"},
		{
			files: only("environments: {p: {vars: {a: 1}}}"), environment: "p",
			want: `main:2: the file declares no variable "a"`,
		},
		{files: only("environments: {p: {varFiles: [x]}}"), environment: "p", want: "main:2: reading variables: open x"},
		{files: only("environments: {p: {context: ''}}"), environment: "p", want: "main:2: context is empty"},
		{
			files: only("vars: {c: {default: a}}\nenvironments: {p: {context: '${var.c}', vars: {c: b}}}"), environment: "p",
			want: "main:3: the environment sets the variable c",
		},
		{
			files: only("steps: [{name: a, release: {valuesFrom: [{file: a, when: var.x}]}}]"),
			want:  "main:2: ${var.x} is not declared",
		},
		{
			files: only("vars: {a: {}, b: {default: {c: '${var.a}'}}}\nenvironments: {p: {vars: {b: {d: 1}}}}\n" +
				"steps: [{name: a, release: {valuesFrom: [{value: '${var.b}', optional: true}]}}]"), environment: "p",
			want: "main:2: the variable a has no value",
		},
		{files: only("include: [teams/*.yaml]"), want: "main:2: include: teams/*.yaml matches no file"},
		{files: only("vars: {a: {}}\ninclude: ${var.a}"), want: "main:3: include: must be written out"},
		{files: including("include: [main]"), want: "b:1: include: the files include each other: main -> b -> main"},
		{files: including(step), want: "main:3: step a: name: an earlier step has this name too, in b:1"},
		{files: including(""), want: "b:1: the file has no steps"},
		{files: including("steps: []\n" + prod), want: "b:2: only the main file can have environments"},
		{files: including("{apiVersion: v1, kind: Secret}"), want: "b:1: this is not a bootstrap file"},
		{files: including("steps:\n- {name: b, olm: {verzion: 1}}"), want: `b:2: unknown field "verzion"`},
		{
			files: including("steps:\n- {name: b, dependsOn: [c], olm: {}}"),
			want:  `b:2: step b: dependsOn[0]: there is no step "c"`,
		},
		{
			files: including("steps:\n- {name: b, when: false, olm: {version: '${var.v}'}}"),
			want:  "b:2: ${var.v} is not declared",
		},
		{
			files: files{"main": "include: [{path: b, vars: {sise: 1}}]", "b": "vars: {size: {}}\n" + step},
			want:  `main:2: b neither declares nor inherits a variable "sise"; did you mean "size"?`,
		},
		{
			files: only("defaults: {release: {maxHistory: -1}}\nsteps: [{name: a, release: {}}]"),
			want:  "main:2: step a: release.maxHistory",
		},
		{files: only("steps: [{name: a, when: 'a ==', olm: {}}]"), want: "main:2: when: "},
		{files: only("steps: [{name: a, when: '', olm: {}}]"), want: "main:2: when: the expression is empty"},
		{files: only("steps: [{name: a, when: 1, olm: {}}]"), want: "main:2: when must be true or false, and is a number"},
		{
			files: only("steps: [{name: a, when: step.a.b, olm: {}}]"),
			want:  "main:2: when: this must be known before any step runs",
		},
		{files: only("steps: [{name: a, forEach: , olm: {}}]"), want: "main:2: forEach must be a map or a list, and is null"},
		{files: only("steps: [{name: a, forEach: [x, x], olm: {}}]"), want: "main:2: step a-x: name: an earlier step"},
		{files: only("steps: [{name: a, forEach: [X_1], olm: {}}]"), want: `main:2: the step would be named "a-X_1"`},
		{files: only("steps: [{name: a, forEach: '[sensitive(1)]', olm: {}}]"), want: "main:2: forEach: item 1 is sensitive"},
		{
			files: only("steps: [{name: a, forEach: [x], olm: {}}, {name: b, olm: {version: '${step.a.v}'}}]"),
			want:  "a stands for several steps; name one, such as a-x",
		},
		{
			files: only("steps: [{name: a, when: false, olm: {}}, {name: b, olm: {version: '${step.a.v}'}}]"),
			want:  "main:2: step b: olm.version: the step a is not in the file",
		},
		{files: only("vars: {v: {expr: step.b.c}}\n" + step), want: `main:2: vars.v: there is no step "b"`},
		{
			files: only("vars: {v: {expr: step.a.c}}\nsteps: [{name: a, olm: {version: '${var.v}'}}]"),
			want:  "wait for each other: a -> a",
		},
		{
			files: only("vars: {v: {expr: var.v}}\nsteps: [{name: a, when: var.v, olm: {}}]"),
			want:  "main:2: expr: the variable v depends on itself",
		},
		{
			files: only("vars: {v: {default: [1]}}\nsteps: [{name: a, forEach: var.v, olm: {}}]"),
			vars:  map[string]any{"v.0": "2"},
			want:  "cannot set a key of v, which is not a map",
		},
		{
			files: only("steps: [{name: a, forEach: 'flatten([for a in range(11) : formatlist(\"%d-%d\", a, " +
				"range(1000))])', olm: {}}]"),
			want: "the limit of 10000 steps",
		},
		{
			files: files{
				"main": "include: [" + strings.Repeat("b, ", 50) + "]", "b": "include: [" + strings.Repeat("c, ", 50) + "]",
				"c": "steps: []",
			},
			want: "the limit of 2000 files",
		},
	} {
		_, err := s.run(t)
		assert.ErrorContains(t, err, s.want)
	}
}
