package bundle

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// maxRead ends the reading of a folder that could never fit.
const maxRead = 64 << 20

// private matches what is never uploaded, whatever .terraformignore says.
// Variable files hold secrets, and reach the cluster through the Secret alone.
const private = "{.git,.terraform,*.tfstate,*.tfstate.*,*.tfvars,*.tfvars.json,*.tfplan,tfplan}"

type collector struct {
	top string
	// starts are the folders that are read under their own .terraformignore, and so not as part of one above.
	starts []string
	files  map[string]file
	size   int64
}

// collect reads the folders, the root module's first, into files named from top. It follows links.
func collect(top string, folders []string) (map[string]file, error) {
	root := folders[0]
	starts := slices.DeleteFunc(slices.Clone(folders), func(folder string) bool {
		return folder != root && isWithin(root, folder)
	})
	c := &collector{top: top, starts: starts, files: map[string]file{}}
	for _, folder := range starts {
		rules, err := readIgnoreFile(folder)
		if err != nil {
			return nil, err
		}
		if err := c.walk(folder, rules, nil); err != nil {
			return nil, err
		}
	}
	return c.files, nil
}

func (c *collector) walk(dir string, rules ignoreFile, above []fs.FileInfo) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		isDir := err == nil && info.IsDir()
		switch {
		case doublestar.MatchUnvalidated(private, entry.Name()), rules.skips(path, isDir), slices.Contains(c.starts, path):
			continue
		case err != nil:
		case isDir && slices.ContainsFunc(above, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
			err = fmt.Errorf("%s links to a folder above it: name it in .terraformignore", path)
		case isDir:
			err = c.walk(path, rules, append(above, info))
		case info.Mode().IsRegular():
			err = c.read(path, info)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) read(path string, info fs.FileInfo) error {
	if c.size += info.Size(); c.size > maxRead {
		return fmt.Errorf("the configuration passes %d MiB at %s: name what Terraform does not need in .terraformignore",
			maxRead>>20, path)
	}
	data, err := textfile.ReadFileBytes(path, textfile.MaxSize)
	c.files[relative(c.top, path)] = file{data: data, executable: info.Mode()&0o100 != 0}
	return err
}
