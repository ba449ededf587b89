// Package redact keeps secrets out of what the plugin prints. It works on copies only.
package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Mask stands in place of a secret.
const Mask = "(sensitive value)"

// shortest is the length under which a value is too likely to occur by chance to be searched for.
const shortest = 6

// level is how sure it is that a value is secret, and so how widely it is looked for.
type level int

const (
	// part is for a piece of a Secret's text, such as a line of a config file. Most are ordinary text.
	part level = iota + 1
	// inSecret is for a Secret's data, which is often no more than a user name or a host.
	inSecret
	// sensitive is for a value that is known to be secret, or to hold one.
	sensitive
	// joined is for a text into which a declared value has been put. It is masked wherever that one is.
	joined
	// declared is for one that the user has called sensitive in this run. It is masked in objects' names too.
	declared
)

// Redactor knows the secrets of one run. Its zero value is ready, and safe for concurrent use.
type Redactor struct {
	mutex sync.Mutex
	// levels also holds the values that are too short to be searched for.
	levels map[string]level
	// pending holds the values that are not in the index yet. Some runs never search.
	pending []string
	index   index
	// public holds, condensed, the parts that another object beside their Secret has in clear.
	public sets.Set[string]
	// plain holds the parts that read like ordinary words, as they are written.
	plain sets.Set[string]
}

func (r *Redactor) add(value string, at level) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.levels == nil {
		r.levels, r.plain = map[string]level{}, sets.New[string]()
	}
	if value != "" && at > r.levels[value] {
		r.levels[value], r.pending = at, append(r.pending, value)
	}
}

// Add makes values secret, in every spelling that a template or an error is likely to give them.
func (r *Redactor) Add(values ...string) {
	for _, value := range values {
		r.add(value, sensitive)
	}
}

// AddValue makes every scalar in a tree of maps and lists secret.
func (r *Redactor) AddValue(value any) { eachText(value, func(text string) { r.add(text, sensitive) }) }

// Declare is AddValue for what the user has called sensitive. That is masked in the names of objects too.
func (r *Redactor) Declare(value any) { eachText(value, func(text string) { r.add(text, declared) }) }

// DeclareJoined is Declare for texts that are secret only because declared values have been put into them.
func (r *Redactor) DeclareJoined(value any) {
	eachText(value, func(text string) { r.add(text, joined) })
}

// AddDecrypted is Declare for the values of an encrypted file. SOPS encrypts user names and namespaces along with
// passwords, so one that reads like an ordinary word does not hide the objects of that name.
func (r *Redactor) AddDecrypted(values ...string) {
	for _, value := range values {
		if isPlain(value) {
			r.Add(value)
		} else if _, err := strconv.ParseFloat(value, 64); err == nil && json.Valid([]byte(value)) {
			r.Declare(json.Number(value))
		} else {
			r.Declare(value)
		}
	}
}

// AddData makes a value of a Secret's data secret.
func (r *Redactor) AddData(value string) { r.add(value, inSecret) }

// AddSecrets makes the data of the Secrets among one step's objects secret, but for
// the parts of it that the other objects have in clear.
func (r *Redactor) AddSecrets(objects ...*object.Object) {
	var parts index
	for _, obj := range objects {
		for _, value := range dataOf(obj) {
			if r.AddData(value); len(objects) > 1 {
				parts.addAll(partsOf(value), part)
			}
		}
	}
	r.addPublic(shownBy(objects, &parts))
}

// dataOf returns the decoded values of a Secret, and nothing for another object or nil.
func dataOf(obj *object.Object) (values []string) {
	if obj == nil || object.KindOf(obj) != object.Secret {
		return nil
	}
	eachText(obj.Object["stringData"], func(text string) { values = append(values, text) })
	eachText(obj.Object["data"], func(text string) {
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
			text = string(decoded)
		}
		values = append(values, text)
	})
	return values
}

// eachText calls visit with each way in which a template may print a scalar of a tree.
func eachText(tree any, visit func(string)) {
	switch value := tree.(type) {
	case nil, bool:
	case string:
		visit(value)
	case map[string]any:
		for _, item := range value {
			eachText(item, visit)
		}
	case []any:
		for _, item := range value {
			eachText(item, visit)
		}
	case float64:
		visit(strconv.FormatFloat(value, 'f', -1, 64))
		visit(strconv.FormatFloat(value, 'g', -1, 64))
	default:
		text, _ := json.Marshal(value)
		visit(string(text))
		// Stored and read again, an integer is a float, which templates print with an exponent.
		if number, err := strconv.ParseFloat(string(text), 64); err == nil {
			eachText(number, visit)
		}
	}
}

// Taints reports whether a scalar is a secret, however short, or holds one.
func (r *Redactor) Taints(scalar any) bool {
	text := fmt.Sprint(scalar)
	masked := r.String(text)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.levels[text] > 0 || masked != text
}

// String returns text with a Mask in place of every secret. Secrets that overlap share one.
func (r *Redactor) String(text string) string { return r.mask(text, part) }

// Name is String for the name of an object, and for a text of such names. Scripts
// read those, so a user name in a Secret that is also an object's name must not hide it.
func (r *Redactor) Name(text string) string { return r.mask(text, joined) }

// Declared is Name for a text that must stay different from others, such as a URL with a token in it. It masks only the
// token, and not all that the token has been put into.
func (r *Redactor) Declared(text string) string { return r.mask(text, declared) }

func (r *Redactor) find(text string) []match {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, value := range r.pending {
		at := r.levels[value]
		r.search(spellings(value, at), at)
		if at < sensitive {
			r.search(partsOf(value), part)
			continue
		}
		r.search(linesOf(value), at)
		r.search(credentialsIn(value), sensitive)
	}
	r.pending = nil
	return slices.DeleteFunc(r.index.find(text), func(found match) bool { return r.isOrdinary(text, found) })
}

// search has the index look for texts from now on.
func (r *Redactor) search(texts []string, at level) {
	r.index.addAll(texts, at)
	for _, text := range texts {
		if at == part && isPlain(condense(text, nil)) {
			r.plain.Insert(text)
		}
	}
}

func (r *Redactor) mask(text string, least level) string {
	matches := slices.DeleteFunc(r.find(text), func(found match) bool { return found.level < least })
	if len(matches) == 0 {
		return text
	}
	slices.SortFunc(matches, func(a, b match) int { return a.start - b.start })
	var masked strings.Builder
	done := 0
	for i, found := range matches {
		if i == 0 || found.start > done {
			masked.WriteString(text[done:found.start] + Mask)
		}
		done = max(done, found.end)
	}
	return masked.String() + text[done:]
}
