// Package redact keeps secrets out of what the plugin prints. It works on copies only.
package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
)

// Mask stands in place of a secret.
const Mask = "(sensitive value)"

// shortest is the length under which a value is too likely to occur by chance to be searched for.
const shortest = 6

// Redactor knows the secrets of one run. Its zero value is ready, and safe for concurrent use.
type Redactor struct {
	mutex sync.RWMutex
	// spellings are kept by their first bytes, so that a search takes no longer with more secrets.
	spellings map[string][]string
	// whole also holds the values that are too short to be searched for.
	whole map[string]bool
}

// Add makes values secret, in every spelling that a template or an error is likely to give them.
func (r *Redactor) Add(values ...string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.spellings == nil {
		r.spellings, r.whole = map[string][]string{}, map[string]bool{}
	}
	for _, value := range values {
		known := r.whole[value]
		if r.whole[value] = value != ""; known || len(value) < shortest {
			continue
		}
		for _, spelling := range spellings(value) {
			if len(spelling) < shortest {
				continue
			}
			if head := spelling[:shortest]; !slices.Contains(r.spellings[head], spelling) {
				r.spellings[head] = append(r.spellings[head], spelling)
			}
		}
	}
}

// AddValue makes every scalar in a tree of maps and lists secret.
func (r *Redactor) AddValue(value any) {
	switch value := value.(type) {
	case nil, bool:
	case string:
		r.Add(value)
	case map[string]any:
		for _, item := range value {
			r.AddValue(item)
		}
	case []any:
		for _, item := range value {
			r.AddValue(item)
		}
	case float64:
		r.Add(strconv.FormatFloat(value, 'f', -1, 64), strconv.FormatFloat(value, 'g', -1, 64))
	default:
		text, _ := json.Marshal(value)
		r.Add(string(text))
		// Stored and read again, an integer is a float, which templates print with an exponent.
		if number, err := strconv.ParseFloat(string(text), 64); err == nil {
			r.AddValue(number)
		}
	}
}

// Taints reports whether a scalar is a secret, however short, or holds one.
func (r *Redactor) Taints(scalar any) bool {
	text := fmt.Sprint(scalar)
	masked := r.String(text)
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	return r.whole[text] || masked != text
}

// AddSecrets makes the data of the Secrets among objects secret.
func (r *Redactor) AddSecrets(objects ...*object.Object) {
	for _, obj := range objects {
		if obj == nil || object.KindOf(obj) != object.Secret {
			continue
		}
		r.AddValue(obj.Object["stringData"])
		data, _ := obj.Object["data"].(map[string]any)
		for _, value := range data {
			encoded, _ := value.(string)
			if decoded, err := base64.StdEncoding.DecodeString(encoded); err == nil {
				r.Add(string(decoded))
			} else {
				r.AddValue(value)
			}
		}
	}
}

func spellings(value string) []string {
	asJSON, _ := json.Marshal(value)
	quoted := strconv.Quote(value)
	all := []string{
		value, quoted[1 : len(quoted)-1], string(asJSON[1 : len(asJSON)-1]),
		strings.ReplaceAll(value, "'", "''"), url.QueryEscape(value),
		base64.StdEncoding.EncodeToString([]byte(value)),
	}
	// Indenting breaks a value into its lines.
	for line := range strings.Lines(value) {
		all = append(all, strings.TrimSpace(line))
	}
	// Inside a longer text a value has three encodings, less the characters that it shares with its neighbours.
	for offset := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), value...))
		all = append(all, encoded[(offset*8+5)/6:(offset+len(value))*8/6])
	}
	return all
}

// String returns text with a Mask in place of every secret. Secrets that overlap share one.
func (r *Redactor) String(text string) string {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	var hidden []bool
	for from := 0; from+shortest <= len(text); from++ {
		for _, secret := range r.spellings[text[from:from+shortest]] {
			if !strings.HasPrefix(text[from:], secret) {
				continue
			}
			if hidden == nil {
				hidden = make([]bool, len(text))
			}
			for i := range len(secret) {
				hidden[from+i] = true
			}
		}
	}
	if hidden == nil {
		return text
	}
	var masked strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			masked.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			masked.WriteString(Mask)
		}
	}
	return masked.String()
}
