package redact

import (
	"crypto/sha1" //nolint:gosec // Templates have sha1sum.
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"unicode"

	"sigs.k8s.io/yaml"
)

const (
	// longestPassword is the length up to which a template is expected to do more to a value than to encode it.
	longestPassword = 4 << 10
	// shortestWord is the length from which a word of a secret is masked where it stands alone, as after a line was
	// wrapped.
	shortestWord = 12
)

// spellings returns what templates and error messages make of a value. Those that
// differ only in white space and backslashes need not be listed: the search passes over both.
func spellings(value string, at level) []string {
	if len(value) < shortest {
		return nil
	}
	asJSON, _ := json.Marshal(value)
	quoted := strconv.Quote(value)
	// After a backslash, a first letter may be read as an escape.
	all := slices.Concat(inBase64(value), withEscaped(value), asFloat(value), []string{
		`\` + value, quoted[1 : len(quoted)-1], string(asJSON[1 : len(asJSON)-1]), url.QueryEscape(value),
	})
	if at < sensitive || len(value) > longestPassword {
		return all
	}
	asYAML, _ := yaml.Marshal(value)
	all = append(
		all,
		string(asYAML),
		url.PathEscape(value),
		template.HTMLEscapeString(value),
		template.JSEscapeString(value),
		strings.ToUpper(value),
		strings.ToLower(value),
		strings.Title(value), //nolint:staticcheck // It is the templates' title.
		base32.StdEncoding.EncodeToString([]byte(value)),
		hex.EncodeToString([]byte(value)),
		fmt.Sprintf("%x", sha256.Sum256([]byte(value))),
		fmt.Sprintf("%x", sha1.Sum([]byte(value))),
	) //nolint:gosec // As above.
	all = append(all, inBase64(base64.StdEncoding.EncodeToString([]byte(value)))...)
	all = append(all, inBase64(string(asJSON[1:len(asJSON)-1]))...)
	for word := range strings.FieldsSeq(value) {
		if len(word) >= shortestWord && !strings.Contains(value, "\n") {
			all = append(all, word)
		}
	}
	// A template may take a key file apart. Its keys and tokens differ from its other words by their digits.
	for token := range strings.FieldsFuncSeq(value, func(r rune) bool {
		return !unicode.IsLetter(r) &&
			!unicode.IsDigit(r)
	}) {
		if len(token) >= shortestWord && strings.ContainsFunc(token, unicode.IsDigit) {
			all = append(all, token)
		}
	}
	return all
}

// withEscaped returns a text, and how it is written in an HCL string if that differs.
func withEscaped(text string) []string {
	return slices.Compact([]string{text, strings.ReplaceAll(strings.ReplaceAll(text, "${", "$${"), "%{", "%%{")})
}

// asFloat returns what becomes of an integer that a program reads as a float. It still has its first digits then.
func asFloat(value string) []string {
	number, err := strconv.ParseFloat(value, 64)
	if err != nil || strings.Trim(value, "-0123456789") != "" {
		return nil
	}
	return []string{strconv.FormatFloat(number, 'f', -1, 64), strconv.FormatFloat(number, 'g', -1, 64)}
}

// inBase64 returns a value's own encoding, and the three that it has inside a longer text, less the characters that it
// shares with its neighbours.
func inBase64(value string) []string {
	all := []string{base64.StdEncoding.EncodeToString([]byte(value))}
	for offset := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), value...))
		all = append(all, encoded[(offset*8+5)/6:(offset+len(value))*8/6])
	}
	return all
}
