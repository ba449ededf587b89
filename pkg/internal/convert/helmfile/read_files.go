package helmfile

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/leak"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
)

// secretsName matches the keys that say which secret to use, and hold none.
var secretsName = regexp.MustCompile(`(?i)^existing|name$`)

func isSecretKey(key string) bool {
	return secretName.MatchString(key) && !secretsName.MatchString(key)
}

// dataFile is one that readFile reads, or one of state values that the user has named. Either may be kept outside the
// repository, so its secrets are to stay in it.
type dataFile struct {
	content string
	// isSecret says that it is read for a key such as password.
	isSecret bool
}

// filePart is a value in a file. Without keys, it is all of the file's text.
type filePart struct {
	value string
	keys  []string
}

// secrets returns a file's secrets, and the rest of its text.
func (f dataFile) secrets(path string) (secrets []filePart, public string) {
	var values fields
	isSecret, trimmed := f.isSecret || secretName.MatchString(filepath.Base(path)), strings.TrimSpace(f.content)
	if yaml.Unmarshal([]byte(f.content), &values) != nil || len(values) == 0 {
		// A file of one word is there to keep that word out of the templates.
		if trimmed != "" && (isSecret || len(strings.Fields(trimmed)) == 1 || leak.HasCredential(trimmed)) {
			return []filePart{{value: trimmed}}, ""
		}
		return nil, f.content
	}
	public = f.content
	var names []string
	eachScalar(values, nil, func(keys []string, value any) {
		_, isBool := value.(bool)
		text := textOf(value)
		if !isBool && text != "" && (isSecret || isSecretKey(lastName(keys)) || leak.HasCredential(text)) {
			secrets = append(secrets, filePart{text, keys})
			public = withoutWords(public, text)
		}
		names = append(names, keys...)
	})
	return secrets, public + " " + strings.Join(names, " ")
}

// withoutWords goes by words, since a file may spell a value with escapes or over several lines.
func withoutWords(text, secret string) string {
	words := word.FindAllString(secret, -1)
	return word.ReplaceAllStringFunc(text, func(found string) string {
		if slices.Contains(words, found) {
			return ""
		}
		return found
	})
}

// addDataFile has the file's secrets read from it, and reports whether it has any.
func (t *target) addDataFile(path string, file dataFile) bool {
	secrets, public := file.secrets(path)
	t.addPublic(public)
	name, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(path), "."), ".")
	read := fmt.Sprintf("file(%q)", writer.Escape(t.relative(path)))
	add := func(in input, expression string, keys []string) {
		in.file, in.isSecret, in.declare = t.relative(path), true, func() []string {
			return append([]string{t.declare(name+"_file", fields{"expr": expression, "sensitive": true})}, keys...)
		}
		t.inputs = append(t.inputs, in)
	}
	for _, secret := range secrets {
		value, keys := secret.value, secret.keys
		if keys != nil {
			in := input{value: value, name: lastName(keys), path: strings.Join(keys, "."), isScalar: json.Valid([]byte(value))}
			add(in, "yamldecode("+read+")", keys)
			continue
		}
		whole := input{value: file.content, name: filepath.Base(path) + `"`, path: t.relative(path)}
		add(whole, read, nil)
		whole.value, whole.isTrimmed = value, true
		add(whole, "trimspace("+read+")", nil)
	}
	return len(secrets) > 0
}
