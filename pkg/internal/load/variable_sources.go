package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// fromSource reads a variable's env, file or command.
func (v *Variables) fromSource(ctx context.Context, declared spec.Variable) (text string, found bool, err error) {
	var content []byte
	source := cmp.Or(declared.File, "its command's output")
	switch {
	case declared.Env != "":
		// CI systems set a secret that is missing to the empty text.
		text = os.Getenv(declared.Env)
		return text, text != "", nil
	case declared.File != "":
		path := declared.File
		if !filepath.IsAbs(path) {
			path = filepath.Join(v.file.Dir, path)
		}
		content, err = textfile.ReadFileBytes(path, textfile.MaxSize)
		if errors.Is(err, os.ErrNotExist) && declared.Default != nil {
			return "", false, nil
		}
	case len(declared.Command) > 0:
		content, err = v.output(ctx, declared.Command)
	default:
		return "", false, nil
	}
	if err == nil && declared.Sensitive {
		text, err = textfile.Secret(source, content)
	} else if err == nil {
		text, err = textfile.Value(source, content)
	}
	return text, true, err
}

func (v *Variables) output(ctx context.Context, arguments []string) ([]byte, error) {
	command := exec.CommandContext(ctx, arguments[0], arguments[1:]...)
	command.Dir = v.file.Dir
	content, stderr, err := textfile.Output(command)
	if err != nil {
		return nil, fmt.Errorf("%s: %w%s", arguments[0], err, strings.TrimRight("\n"+string(stderr), "\n"))
	}
	return content, nil
}
