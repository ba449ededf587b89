// Package leak is the last check of a text that a conversion is about to write. It finds the secrets that have lost
// their mark on the way, and those that never had one.
package leak

import (
	"crypto/x509"
	"encoding/base64"
	"regexp"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
)

// MinLength is the length from which on a secret is not in a text by chance.
const MinLength = 6

var (
	privateKey = regexp.MustCompile(`(?s)PRIVATE KEY( BLOCK)?-----.*[A-Za-z0-9+/]{32}|AGE-SECRET-KEY-1\w{32}`)
	urlLogin   = regexp.MustCompile(`(\w://[^\s/:@]*:)([^\s/"']+)@`)
	// standIn matches what a container or a chart replaces with the real password.
	standIn = regexp.MustCompile(`^(\$\(\w+\)|\$\{[^}]*\}|\$[A-Z_]+|\{\{.*\}\}|%s|%\(\w+\)s|<[\w-]+>)$`)
	encoded = regexp.MustCompile(`[A-Za-z0-9+/]{16,}`)
)

// Check knows the secrets of one conversion. Its zero value is ready.
type Check struct{ known redact.Redactor }

// Add has a secret looked for, in the spellings that templates commonly give it.
func (c *Check) Add(secret string) {
	if len(secret) >= MinLength {
		c.known.Add(secret)
	}
}

// HasKnown reports whether a text holds a secret that was added.
func (c *Check) HasKnown(text string) bool { return c.known.String(text) != text }

// HasCredential reports whether a text holds a private key or a URL with a password, also in base64.
func HasCredential(text string) bool {
	if privateKey.MatchString(text) || ReplacePasswords(text, func(string) string { return "" }) != text {
		return true
	}
	for _, run := range encoded.FindAllString(text, -1) {
		decoded, err := base64.RawStdEncoding.DecodeString(run)
		if err == nil && (isBinaryKey(decoded) || HasCredential(string(decoded))) {
			return true
		}
	}
	return false
}

func isBinaryKey(data []byte) bool {
	_, notPKCS8 := x509.ParsePKCS8PrivateKey(data)
	_, notPKCS1 := x509.ParsePKCS1PrivateKey(data)
	_, notEC := x509.ParseECPrivateKey(data)
	return notPKCS8 == nil || notPKCS1 == nil || notEC == nil
}

// ReplacePasswords rewrites the password of each URL in a text.
func ReplacePasswords(text string, replace func(password string) string) string {
	return urlLogin.ReplaceAllStringFunc(text, func(found string) string {
		start := urlLogin.FindStringSubmatch(found)[1]
		password := strings.TrimSuffix(found[len(start):], "@")
		if standIn.MatchString(password) {
			return found
		}
		return start + replace(password) + "@"
	})
}
