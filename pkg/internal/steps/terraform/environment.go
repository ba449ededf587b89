package terraform

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/bundle"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/runner"
)

// concealEnvironment masks what the pod gets from Secrets, or got in the last apply. The runner does so for its log,
// but the outputs come from the state. config may be nil.
func (c *Component) concealEnvironment(
	ctx context.Context,
	cluster *kube.Cluster,
	secrets *redact.Redactor,
	config *object.Object,
) error {
	names := slices.Concat(c.spec.EnvFromSecret, launchOf(config).EnvFromSecret)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		secret, err := cluster.Get(ctx, c.names.ref("", "Secret", name))
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		} else if secret == nil {
			continue
		}
		environment := map[string]string{}
		for key, value := range object.As[corev1.Secret](secret).Data {
			environment[key] = string(value)
		}
		runner.ConcealCredentials(secrets, environment)
		if c.module != nil {
			secrets.Add(c.module.SensitiveTexts(environment)...)
		}
		if config != nil {
			secrets.Add(sensitiveTextsOf(config, environment)...)
		}
	}
	return nil
}

// sensitiveTextsOf returns what an environment gives to the sensitive variables of a stored configuration. If that
// cannot be read, any of them may be.
func sensitiveTextsOf(config *object.Object, environment map[string]string) []string {
	content := object.As[corev1.ConfigMap](config)
	stored, err := (&bundle.Bundle{Text: content.Data, Binary: content.BinaryData}).Module()
	if err != nil {
		return slices.Collect(maps.Values(environment))
	}
	return stored.SensitiveTexts(environment)
}
