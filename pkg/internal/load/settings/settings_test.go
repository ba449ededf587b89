package settings

import (
	"path/filepath"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
)

type sample struct {
	NetHost *bool    `json:"netHost,omitempty" default:"true"`
	Image   string   `json:"image" default:"a: b" flag:"img,i"`
	Files   []string `json:"files" path:"true" flag:"-"`
	Dir     string   `json:"-" path:"true"`
	Inner   *sample
}

func TestOf(t *testing.T) {
	flags := map[string][]string{}
	for _, setting := range Of(reflect.TypeFor[sample]()) {
		flags[setting.Key] = setting.Flags
	}
	assert.Equal(t, map[string][]string{"netHost": {"net-host"}, "image": {"img", "i"}, "files": nil}, flags)
}

func TestKebab(t *testing.T) {
	for key, want := range map[string]string{
		"tls": "tls", "tlsCACert": "tls-ca-cert", "plainHTTP": "plain-http",
		"disableCRDHooks": "disable-crd-hooks",
	} {
		assert.Equal(t, want, Kebab(key))
	}
}

func TestSetDefaultsKeepsWhatIsSet(t *testing.T) {
	unset, set := sample{}, sample{NetHost: new(false), Image: "mine"}
	SetDefaults(&unset)
	SetDefaults(&set)
	assert.Equal(t, sample{NetHost: new(true), Image: "a: b"}, unset)
	assert.Equal(t, sample{NetHost: new(false), Image: "mine"}, set)
}

func TestAnchorPaths(t *testing.T) {
	absolute := t.TempDir()
	found := sample{
		Image: "a",
		Files: []string{"./a", absolute, "https://example.invalid/a", ""},
		Inner: &sample{Dir: "../b"},
	}
	AnchorPaths(&found, func(string) string { return "x/y" })
	assert.Equal(t, sample{
		Image: "a",
		Files: []string{filepath.Join("x", "y", "a"), absolute, "https://example.invalid/a", ""},
		Inner: &sample{Dir: filepath.Join("x", "b")},
	}, found)
}
