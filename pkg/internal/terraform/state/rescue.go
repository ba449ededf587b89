package state

import (
	"fmt"
	"os"
	"path/filepath"
)

// WriteRescueFile writes a state that could not be saved to a file that only
// the user can read, in the working directory if it can, and returns its path.
func WriteRescueFile(name string, text []byte) (path string, err error) {
	for _, dir := range []string{".", os.TempDir()} {
		if path, err = filepath.Abs(
			filepath.Join(dir, fmt.Sprintf("%s.unsaved-%.8s.tfstate", name, checksum(text))),
		); err != nil {
			continue
		}
		var file *os.File
		if file, err = os.CreateTemp(dir, ".unsaved-*.tfstate"); err != nil {
			continue
		}
		if _, err = file.Write(text); err == nil {
			err = file.Sync()
		}
		_ = file.Close()
		if err == nil {
			err = os.Rename(file.Name(), path)
		}
		if err == nil {
			return path, nil
		}
		_ = os.Remove(file.Name())
	}
	return "", err
}
