package run

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

const (
	stateKey    = "state.json"
	stateFormat = "1"
	// maxOutputsSize leaves room in a Secret for JSON's escapes.
	maxOutputsSize = 512 << 10
)

// state is what the cluster knows of a step that has started. Its JSON is a stored format.
type state struct {
	// Unfinished says that the command has started, and has not succeeded.
	Unfinished bool `json:"unfinished,omitempty"`
	HasDestroy bool `json:"hasDestroy,omitempty"`
	// Outputs are those of the last command that succeeded.
	Outputs   map[string]any `json:"outputs,omitzero"`
	Sensitive bool           `json:"sensitive,omitempty"`
}

// offer returns the outputs for later steps and for the report.
func (s state) offer(secrets *redact.Redactor) report.Outputs {
	outputs := report.Outputs{}
	for name, value := range s.Outputs {
		if outputs[name] = value; s.Sensitive {
			secrets.Declare(value)
			outputs[name] = engine.Sensitive(value)
		}
	}
	return outputs
}

// parseOutputs never quotes the text, which may be secret.
func parseOutputs(text []byte) (outputs map[string]any, err error) {
	if len(text) > maxOutputsSize {
		return nil, fmt.Errorf("its outputs are larger than the limit of %d KiB", maxOutputsSize>>10)
	}
	if decode(text, &outputs) != nil || !json.Valid(text) || outputs == nil {
		return nil, errors.New("with outputs: true it must print one JSON object on stdout, and all else on stderr")
	}
	return outputs, nil
}

func decode[T any](text []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// storedState is the Secret that holds a state.
type storedState struct {
	state

	client typedcorev1.SecretInterface
	name   string
	// resourceVersion is empty while there is no Secret.
	resourceVersion string
}

func (s *storedState) exists() bool { return s.resourceVersion != "" }

func (r *Run) readState(ctx context.Context, env *engine.Env) (*storedState, error) {
	stored := &storedState{
		client: env.Cluster.Typed.CoreV1().Secrets(r.key.Namespace),
		name:   kube.FieldManager + "." + r.key.Name,
	}
	secret, err := stored.client.Get(ctx, stored.name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return stored, nil
	case err != nil:
	case secret.Labels[object.FormatKey] != stateFormat:
		err = fmt.Errorf("its format is %q, and this version reads %q; upgrade the plugin", secret.Labels[object.FormatKey],
			stateFormat)
	case decode(secret.Data[stateKey], &stored.state) != nil:
		err = errors.New("it is damaged")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the step's state, secret/%s in namespace %s: %w", stored.name, r.key.Namespace, err)
	}
	stored.resourceVersion = secret.ResourceVersion
	stored.offer(env.Secrets) // A command may print them.
	return stored, nil
}

func (s *storedState) write(ctx context.Context, next state) error {
	data, err := json.Marshal(next)
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name: s.name, ResourceVersion: s.resourceVersion, Labels: map[string]string{object.FormatKey: stateFormat},
		},
		Data: map[string][]byte{stateKey: data},
	}
	if err == nil && s.exists() {
		secret, err = s.client.Update(ctx, secret, metav1.UpdateOptions{})
	} else if err == nil {
		secret, err = s.client.Create(ctx, secret, metav1.CreateOptions{})
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		// After a lost reply, the write that is in the way is this one.
		if now, readErr := s.client.Get(ctx, s.name, metav1.GetOptions{}); readErr == nil &&
			bytes.Equal(now.Data[stateKey], data) {
			secret, err = now, nil
		}
	}
	if err != nil {
		return fmt.Errorf("storing the step's state: %w", err)
	}
	s.state, s.resourceVersion = next, secret.ResourceVersion
	return nil
}

func (s *storedState) delete(ctx context.Context) error {
	err := s.client.Delete(ctx, s.name, *metav1.NewRVDeletionPrecondition(s.resourceVersion))
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting the step's state: %w", err)
	}
	return nil
}
