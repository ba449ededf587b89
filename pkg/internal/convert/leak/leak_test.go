package leak

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHasCredential(t *testing.T) {
	key, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	require.NoError(t, err)
	text := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	encode := base64.StdEncoding.EncodeToString
	for _, secret := range []string{
		string(text), encode(text), "key: " + encode(key), "postgres://shop:p@ss@db/shop", "a=redis://:x@cache",
		encode([]byte("amqp://shop:word@queue")),
	} {
		assert.True(t, HasCredential(secret), secret)
	}
	for _, plain := range []string{
		"https://host:8443/a@b", "ssh://git@host:22/a", "postgres://shop:$(PASSWORD)@db", "postgres://shop:${PW}@db",
		"oci://host:5000/chart@sha256:0123456789abcdef0123", "begins with -----BEGIN PRIVATE KEY-----",
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: make([]byte, 64)})),
	} {
		assert.False(t, HasCredential(plain), plain)
	}
}

func TestHasKnown(t *testing.T) {
	var check Check
	check.Add("Canary/1")
	check.Add("80")
	for text, want := range map[string]bool{
		"x-Canary/1": true, "CANARY/1": true, "Canary%2F1": true, "dTpDYW5hcnkvMQ==": true, "80": false, "Canary": false,
	} {
		assert.Equal(t, want, check.HasKnown(text), text)
	}
}
