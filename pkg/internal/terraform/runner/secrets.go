package runner

import (
	"context"
	"os"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/state"
)

// Terraform masks a sensitive value only where it can follow it, and not where a provider has copied it. The runner
// masks the rest itself: it has the values from the pod's Secrets, which whoever reads its log may not have.

// ConcealState tells secrets of what a state marks as sensitive. That includes a value which has since been replaced.
func ConcealState(secrets *redact.Redactor, file *state.File) {
	for _, text := range file.Sensitive {
		secrets.AddData(text)
	}
}

// ConcealCredentials tells secrets of the variables of a pod's environment that are named like passwords, keys or
// tokens. Others, such as a region, are in too many places that a plan must show.
func ConcealCredentials(secrets *redact.Redactor, environment map[string]string) {
	for name, value := range environment {
		if redact.NamesCredential(name) {
			secrets.AddData(value)
		}
	}
}

// concealVariables takes in the values of the sensitive variables, from the environment and from the module's files.
func (r *Runner) concealVariables(loaded *module.Module) {
	r.secrets.Add(loaded.SensitiveTexts(environment())...)
	values, _ := loaded.Values(nil) // Terraform refuses what cannot be read
	for name, value := range values {
		if loaded.Variables[name].Sensitive {
			r.secrets.Add(module.Texts(value)...)
		}
	}
}

func environment() map[string]string {
	variables := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = value
	}
	return variables
}

// masking returns a context whose events are masked.
func (r *Runner) masking(ctx context.Context) context.Context {
	return progress.WithListener(ctx, func(event progress.Event) { progress.Emit(ctx, r.secrets.Event(event)) })
}

// maskedError keeps the kinds of the error that it stands for.
type maskedError struct {
	text  string
	cause error
}

func (e *maskedError) Error() string { return e.text }
func (e *maskedError) Unwrap() error { return e.cause }

func (r *Runner) masked(err error) error {
	if err == nil {
		return nil
	}
	return &maskedError{text: r.secrets.String(err.Error()), cause: err}
}
