package helmfile

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/sops"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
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

// addSecretEnvironment is for the variables whose names a template puts together.
func (t *target) addSecretEnvironment() {
	for _, variable := range slices.Sorted(slices.Values(os.Environ())) {
		if name, value, _ := strings.Cut(variable, "="); secretName.MatchString(name) && !t.isPublic(value) {
			t.inputs = append(t.inputs, input{value: value, name: name, isSecret: true, declare: func() []string {
				return []string{t.declare(strings.ToLower(name), fields{"env": name, "sensitive": true})}
			}})
		}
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
