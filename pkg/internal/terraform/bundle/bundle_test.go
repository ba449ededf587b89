package bundle

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func pack(dir string, assignments ...module.Assignment) (*Bundle, error) {
	loaded, err := module.Load(dir)
	if err != nil {
		return nil, err
	}
	values, err := loaded.Values(assignments)
	if err != nil {
		return nil, err
	}
	return Pack(loaded, values)
}

func TestOnlyTheConfigurationTravels(t *testing.T) {
	dir := folder(t, map[string]string{
		"prod/main.tf":             `module "net" { source = "../modules/net" }`,
		"prod/.terraformignore":    "# notes\r\ndocs/\r\n!docs/keep.md\r\n*.key\r\n/top.txt\r\n",
		"prod/.terraform.lock.hcl": "",
		"prod/t/user data.tpl":     "",
		"prod/t/top.txt":           "",
		"prod/docs/keep.md":        "",
		"prod/blob":                "\xff",
		"modules/net/main.tf":      "",

		"prod/docs/drop.md":             "",
		"prod/t/id.key":                 "",
		"prod/top.txt":                  "",
		"prod/.git/config":              "",
		"prod/.terraform/x":             "",
		"prod/terraform.tfstate":        "",
		"prod/terraform.tfstate.backup": "",
		"prod/terraform.tfstate.d/a/b":  "",
		"prod/other.tfvars":             "",
		"modules/unused/main.tf":        "",
		"staging/main.tf":               "",
	})
	b, err := pack(filepath.Join(dir, "prod"))
	require.NoError(t, err)
	assert.Contains(t, b.Text, "main.tf")

	out := t.TempDir()
	root, err := b.Unpack(out)
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(out, "prod"), filepath.Clean(root))
	var names []string
	require.NoError(t, fs.WalkDir(os.DirFS(out), ".", func(name string, entry fs.DirEntry, err error) error {
		if !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	assert.ElementsMatch(t, []string{
		"modules/net/main.tf", "prod/main.tf", "prod/.terraformignore", "prod/.terraform.lock.hcl",
		"prod/t/user data.tpl", "prod/t/top.txt", "prod/docs/keep.md", "prod/blob", "prod/terraform.tfvars",
	}, names)
}

func TestAModuleAboveTheRootDoesNotBringWhatTheRootIgnores(t *testing.T) {
	dir := folder(t, map[string]string{
		"main.tf":                        "",
		"examples/prod/main.tf":          `module "this" { source = "../.." }`,
		"examples/prod/.terraformignore": "*.key",
		"examples/prod/id.key":           "",
	})
	b, err := pack(filepath.Join(dir, "examples", "prod"))
	require.NoError(t, err)

	root, err := b.Unpack(t.TempDir())
	require.NoError(t, err)
	assert.FileExists(t, filepath.Join(root, "main.tf"))
	assert.FileExists(t, filepath.Join(root, "..", "..", "main.tf"))
	assert.NoFileExists(t, filepath.Join(root, "id.key"))
}

func TestVariablesFollowTerraformsOrderAndStayText(t *testing.T) {
	const text = "${file(\"x\")} %{if} $${a} \\ \"\n"
	dir := folder(t, map[string]string{
		"main.tf": "variable a {}\nvariable b {}\nvariable c {}\nvariable d {}\n" +
			"variable e { type = map(number) }\nvariable f {}",
		"terraform.tfvars":   "b = 2\nc = 2\nd = 2\nunknown = 2",
		"z.auto.tfvars.json": `{"c": 3, "d": 3}`,
		"given.tfvars":       "d = 4",
	})
	t.Setenv("TF_VAR_a", "1")
	t.Setenv("TF_VAR_b", "1")
	b, err := pack(dir, module.Assignment{File: filepath.Join(dir, "given.tfvars")},
		module.Assignment{Name: "e", Text: "{x = 5}"}, module.Assignment{Name: "f", Text: text})
	require.NoError(t, err)
	assert.Contains(t, string(b.Variables), "a = \"1\"\nb = 2\nc = 3\nd = 4\ne = {\n  x = 5\n}\n")

	root, err := b.Unpack(t.TempDir())
	require.NoError(t, err)
	loaded, err := module.Load(root)
	require.NoError(t, err)
	values, err := loaded.Values(nil)
	require.NoError(t, err)
	assert.Equal(t, text, values["f"].AsString())
}

func TestRefusals(t *testing.T) {
	noise := make([]byte, 2*maxSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for want, files := range map[string]map[string]string{
		"main.tf:2: the state is kept in the cluster": {"main.tf": "terraform {\nbackend \"s3\" {}\n}"},
		"remove this cloud block":                     {"main.tf.json": `{"terraform": {"cloud": {}}}`},
		"main.tf:2: Invalid expression":               {"main.tf": "locals {\na = \n}"},
		"main.tf:1: the module's folder":              {"main.tf": `module "a" { source = "./a" }`},
		"holds no .tf file":                           {"README": ""},
		"its largest files are noise (2000 KiB)":      {"main.tf": "", "noise": string(noise)},
		".terraformignore:1: not a valid pattern":     {"main.tf": "", ".terraformignore": "[a"},
	} {
		_, err := pack(folder(t, files))
		assert.ErrorContains(t, err, want)
	}

	_, err := pack(folder(t, map[string]string{"main.tf": strings.Repeat("# compresses well\n", maxSize/4)}))
	assert.NoError(t, err)
}
