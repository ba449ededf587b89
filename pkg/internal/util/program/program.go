// Package program runs the commands that give a variable or a release its values.
package program

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/localonly"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// Target is the cluster that a run is for. An empty field stands for what the shell has.
type Target struct{ Kubeconfig, Context string }

type targetKey struct{}

// WithTarget returns a context in which a command's kubectl and helm reach the target.
func WithTarget(ctx context.Context, target Target) context.Context {
	return context.WithValue(ctx, targetKey{}, target)
}

// Output runs a program with its arguments in a folder, and returns its stdout. The error has its stderr.
func Output(ctx context.Context, dir string, arguments []string) ([]byte, error) {
	if err := localonly.Refuse(ctx, "to run "+arguments[0]); err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, arguments[0], arguments[1:]...)
	command.Dir = dir
	if target, _ := ctx.Value(targetKey{}).(Target); target != (Target{}) {
		folder, err := os.MkdirTemp("", "kubectl-bootstrap-context")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(folder)
		kubeconfigs, err := target.kubeconfigs(folder)
		if err != nil {
			return nil, err
		}
		command.Env = append(command.Environ(), "KUBECONFIG="+strings.Join(kubeconfigs, string(os.PathListSeparator)))
	}
	stdout, stderr, err := textfile.Output(command)
	if err != nil {
		return nil, fmt.Errorf("%s: %w%s", arguments[0], cmp.Or(context.Cause(ctx), err),
			strings.TrimRight("\n"+string(stderr), "\n"))
	}
	return stdout, nil
}

// kubeconfigs returns the user's, after one in folder that only sets the current context. The first to set it wins.
func (t Target) kubeconfigs(folder string) (paths []string, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = t.Kubeconfig
	paths = append([]string{filepath.Join(folder, "kubeconfig")}, rules.GetLoadingPrecedence()...)
	for i := range paths {
		if paths[i], err = filepath.Abs(paths[i]); err != nil {
			return nil, err
		}
	}
	return paths, clientcmd.WriteToFile(clientcmdapi.Config{CurrentContext: t.Context}, paths[0])
}
