package terraform

import (
	"encoding/base64"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/leak"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/eval"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/symbolic"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// ordinary matches a secret that a configuration may well have for another reason, such as postgres.
var ordinary = regexp.MustCompile(`^[a-z][a-z.-]*$`)

// leaks takes the secrets that evaluation has not followed out of the finished steps. The state drops the mark of what
// passes through a resource, and a value may be called sensitive in only one of the places that use it.
type leaks struct {
	secrets *symbolic.Secrets
	// known has the longest first, since one may be a part of another.
	known []*symbolic.Secret
	check leak.Check
	// own is the text of the configuration's files.
	own      string
	instance *eval.Instance
	warnings []string
}

// closeLeaks returns a warning for each place at which it has had to guess, or has made a new secret.
func (t *translation) closeLeaks(root *module.Module) []string {
	l := &leaks{secrets: t.secrets, own: t.ownText(root)}
	for _, secret := range append(t.secretFiles(), t.secrets.Known()...) {
		text := textOf(secret.Value)
		if isWeak := len(text) < leak.MinLength || ordinary.MatchString(text); !isWeak || !strings.Contains(l.own, text) {
			l.known = append(l.known, secret)
			l.check.Add(text)
		}
	}
	slices.SortStableFunc(l.known, func(a, b *symbolic.Secret) int { return len(textOf(b.Value)) - len(textOf(a.Value)) })
	for _, l.instance = range t.Instances {
		l.close(t.steps[l.instance.Address], "")
	}
	return l.warnings
}

func (t *translation) ownText(root *module.Module) string {
	paths, _ := filepath.Glob(filepath.Join(root.Dir, "*"))
	for _, instance := range t.Instances {
		paths = append(paths, instance.Block.DefRange.Filename)
	}
	var all strings.Builder
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if module.IsConfiguration(filepath.Base(path)) {
			text, _ := textfile.ReadFile(path) // It has been read before.
			all.Write(text)
		}
	}
	return all.String()
}

// secretFiles returns the ways in which a configuration commonly uses the files that hold a private key or a password.
func (t *translation) secretFiles() (secrets []*symbolic.Secret) {
	for _, content := range slices.Sorted(maps.Keys(t.files)) {
		encoded := base64.StdEncoding.EncodeToString([]byte(content))
		if !leak.HasCredential(encoded) {
			continue
		}
		path := symbolic.Literal(cty.StringVal(t.files[content]))
		secrets = append(secrets, t.secrets.FromFile("filebase64("+path+")", encoded),
			t.secrets.FromFile("file("+path+")", content),
			t.secrets.FromFile("trimspace(file("+path+"))", strings.TrimSpace(content)))
	}
	return secrets
}

func (l *leaks) close(value any, place string) any {
	switch value := value.(type) {
	case fields:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			// These name the release, and the cluster shows them to all.
			if inner := strings.TrimPrefix(place+"."+key, "."); inner != "name" && inner != "release.name" {
				value[key] = l.close(value[key], inner)
			}
		}
	case []any:
		for i, item := range value {
			value[i] = l.close(item, fmt.Sprintf("%s[%d]", place, i))
		}
	case string:
		return l.inText(value, place)
	case float64:
		return l.inNumber(value, place)
	}
	return value
}

func (l *leaks) inNumber(number float64, place string) any {
	text := textOf(cty.NumberFloatVal(number))
	for _, secret := range l.known {
		if len(text) < leak.MinLength || textOf(secret.Value) != text {
			continue
		}
		l.warnOfMatch(secret, place)
		value := secret.Placeholder()
		if secret.Value.Type() == cty.String {
			value = l.secrets.Apply("tonumber", value, cty.NumberFloatVal(number))
		}
		return l.secrets.Tokenize(value).AsString()
	}
	return number
}

func (l *leaks) inText(text, place string) string {
	for _, secret := range l.known {
		wanted := textOf(secret.Value)
		if len(wanted) < leak.MinLength && (text != wanted || secret.Value.Type() != cty.String) {
			continue
		}
		text = l.secrets.ReplacePlain(text, func(plain string) string {
			if !strings.Contains(plain, wanted) {
				return plain
			}
			l.warnOfMatch(secret, place)
			return strings.ReplaceAll(plain, wanted, l.secrets.TextToken(secret))
		})
	}
	text = l.secrets.ReplacePlain(text, func(plain string) string {
		return leak.ReplacePasswords(plain, func(password string) string {
			return l.withhold(password, "the password of the URL in "+place)
		})
	})
	return l.secrets.ReplacePlain(text, func(plain string) string {
		if leak.HasCredential(plain) || l.check.HasKnown(plain) && !strings.Contains(l.own, plain) {
			return l.withhold(plain, "the text of "+place)
		}
		return plain
	})
}

func (l *leaks) withhold(text, what string) string {
	what = withoutTokens(l.secrets, what) + " of " + l.instance.Address
	l.warn(what + " is not written, since it holds a secret: the file reads it from the environment")
	return l.secrets.Tokenize(l.secrets.Conceal(cty.StringVal(text), what)).AsString()
}

func (l *leaks) warnOfMatch(secret *symbolic.Secret, place string) {
	if len(secret.Sources) > 0 { // A file's content is not the same by chance.
		l.warn(fmt.Sprintf("%s of %s has the value of %s in it, so the file takes that part from the secret. "+
			"If they are the same by chance, write it out", withoutTokens(l.secrets, place), l.instance.Address,
			secret.Origin()))
	}
}

func (l *leaks) warn(text string) {
	if text = module.Position(l.instance.Block.DefRange) + ": " + text; !slices.Contains(l.warnings, text) {
		l.warnings = append(l.warnings, text)
	}
}
