package cmd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// checkJoinedFlags refuses a namespace that Helm has made up. Helm does not know the plugin's short
// flags, so to it -oname is -o and -n ame, and the last letter of -ojson takes the next argument.
func checkJoinedFlags(args []string, namespace string) error {
	for _, arg := range args {
		if len(arg) < 3 || arg[0] != '-' || strings.ContainsAny(arg[1:2], "-n") || arg[2] == '=' {
			continue
		}
		_, rest, hasN := strings.Cut(arg, "n")
		if hasN && (strings.TrimPrefix(rest, "=") == namespace || len(validation.IsDNS1123Label(namespace)) > 0) {
			return fmt.Errorf("an n in the value of %s looks like -n to Helm; put a space after %[1]s", arg[:2])
		}
	}
	return nil
}

// checkTarget refuses to write to a namespace that is only right if Helm has not swallowed an -n.
func (c *connection) checkTarget(namespace string) error {
	if c.maybeGiven == "" || c.maybeGiven == namespace || c.givenNamespace() != "" {
		return nil
	}
	return fmt.Errorf("this could be meant for namespace %s or for %s\n"+
		"Helm hides an -n that names the context's namespace, unless it has no space.\nWrite -n%[1]s or -n%[2]s", namespace,
		c.maybeGiven)
}

// checkInstallTarget is checkTarget, but lets Tiller and an operator have their own default
// when the context names no namespace, unless they are installed in the one that Helm then assumes.
func (s *session) checkInstallTarget(ctx context.Context, step *engine.Step) error {
	doubt, kind := s.connection.checkTarget(step.Namespace), steps.KindOf(step.Spec)
	if doubt == nil || s.connection.maybeGiven != metav1.NamespaceDefault || kind.DefaultNamespace() == "" {
		return doubt
	}
	if s.Mode != engine.Render {
		found, err := kind.Find(ctx, s.Runner.Cluster, metav1.NamespaceDefault)
		if err != nil || slices.ContainsFunc(found, func(other spec.Step) bool { return other.Name == step.Spec.Name }) {
			return doubt
		}
	}
	progress.Note(ctx, "Using namespace %s; Helm hides -n default, so write -ndefault for that one", step.Namespace)
	return nil
}
