package helmfile

import (
	"context"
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
	name string
	// path is its whole name: that of an environment variable, its keys in a file, or the file of which it is all.
	path, file string
	// state is set for one that only a state's templates can see.
	state *state
	// isTrimmed says that it is a file without the space around its text.
	isSecret, isTrimmed bool
	// isScalar says that it may be a number or a boolean.
	isScalar bool
	// keys lead to it from var, once declare has been called.
	declare func() (keys []string)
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
					t.inputs = append(t.inputs, input{
						value: plain, name: lastName(keys), path: strings.Join(keys, "."), state: s, isSecret: true,
						isScalar: !isText(value),
						declare:  func() []string { return append([]string{t.secretsVariable(s)}, keys...) },
					})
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

func isText(value any) bool {
	_, is := value.(string)
	return is
}

func lastName(keys []string) string {
	for _, key := range slices.Backward(keys) {
		if _, err := strconv.Atoi(key); err != nil {
			return key
		}
	}
	return ""
}
