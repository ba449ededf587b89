package load

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/sops"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/localonly"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/program"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// fromSource reads a variable's env, file or command. Their references have been replaced in source.
func (v *variable) fromSource(ctx context.Context, source spec.Variable) (text string, found bool, err error) {
	var content []byte
	name := cmp.Or(source.File, "its command's output")
	switch {
	case source.Env != "":
		// CI systems set a secret that is missing to the empty text.
		text = os.Getenv(source.Env)
		return text, text != "", nil
	case source.File != "":
		content, err = textfile.ReadFileBytes(settings.Anchored(v.scope.dir(), source.File), textfile.MaxSize)
		if errors.Is(err, os.ErrNotExist) && (v.Default != nil || v.Expr != "") {
			return "", false, nil
		} else if errors.Is(err, os.ErrNotExist) && v.isSensitive() {
			err = cmp.Or(localonly.Refuse(ctx, "the file "+source.File), err)
		}
	case len(source.Command) > 0:
		// Without environments it keeps the shell's context, as scripts expect.
		if v.scope.Environment != "" {
			ctx = program.WithTarget(ctx, v.scope.Target)
		}
		content, err = program.Output(ctx, v.scope.dir(), source.Command)
	default:
		return "", false, nil
	}
	if err == nil {
		content, err = v.decrypt(ctx, name, content)
	}
	if err == nil && v.isSensitive() {
		text, err = textfile.Secret(name, content)
	} else if err == nil {
		text, err = textfile.Value(name, content)
	}
	return text, true, err
}

// decrypt leaves the text of an ordinary variable as it is, since a workload may be meant to decrypt it.
func (v *variable) decrypt(ctx context.Context, name string, content []byte) ([]byte, error) {
	if v.isSensitive() {
		return sops.Open(ctx, name, content, v.scope.secrets)
	}
	if sops.IsEncrypted(content) {
		progress.Warn(ctx, "%s is encrypted with SOPS, and stays so; give the variable %s sensitive: true to decrypt it",
			name, v.name)
	}
	return content, nil
}
