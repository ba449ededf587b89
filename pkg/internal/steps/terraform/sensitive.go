package terraform

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/bundle"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// sensitiveKey is in the Secret of the variables, and lists the values to mask as JSON.
// Terraform prints those that only the bootstrap file calls sensitive, also in runs that do not have the file's
// variables.
const sensitiveKey = "sensitive.json"

func (c *Component) noteSensitive(secrets *redact.Redactor, name string, marked bool, value cty.Value) {
	texts := slices.DeleteFunc(module.Texts(value), func(text string) bool { return !marked && !secrets.Taints(text) })
	if len(texts) == 0 {
		return
	}
	if c.sensitive == nil {
		c.sensitive = map[string][]string{}
	}
	c.sensitive[name] = texts
	secrets.Add(texts...)
}

// Conceal tells secrets of the sensitive values that the stored configuration was applied with, as far as the user may
// read them.
func (c *Component) Conceal(ctx context.Context, cluster *kube.Cluster, secrets *redact.Redactor) error {
	if _, err := c.concealVariables(ctx, cluster, secrets); err != nil {
		return err
	}
	config, err := cluster.Get(ctx, c.names.config())
	if err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	return c.concealEnvironment(ctx, cluster, secrets, config)
}

// concealVariables tells secrets of the sensitive values among the stored variables, and returns them.
func (c *Component) concealVariables(
	ctx context.Context,
	cluster *kube.Cluster,
	secrets *redact.Redactor,
) (values []string, err error) {
	stored, err := cluster.Typed.CoreV1().Secrets(c.names.namespace).
		Get(ctx, c.names.variables().Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, nil
	}
	if err == nil && stored.Data[sensitiveKey] != nil {
		err = json.Unmarshal(stored.Data[sensitiveKey], &values)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", c.names.variables(), err)
	}
	if values == nil {
		values = c.earlierValues(stored.Data[bundle.VariablesKey])
	}
	secrets.Add(values...)
	return values, nil
}

// earlierValues is for a Secret that lists nothing: it returns what the variables that are sensitive now were then.
func (c *Component) earlierValues(variables []byte) (values []string) {
	// What Terraform cannot read either has not gone into the state.
	file, _ := hclsyntax.ParseConfig(variables, bundle.VariablesKey, hcl.InitialPos)
	attributes, _ := file.Body.JustAttributes()
	for name := range c.sensitive {
		if attribute := attributes[name]; attribute != nil {
			value, _ := attribute.Expr.Value(nil)
			values = append(values, module.Texts(value)...)
		}
	}
	return values
}

// sensitiveList returns the content of sensitiveKey, or nil. An earlier value stays listed while the state has it,
// since the apply may fail.
func (c *Component) sensitiveList(before stored) []byte {
	values := slices.Concat(slices.Collect(maps.Values(c.sensitive))...)
	for _, earlier := range before.sensitive {
		if quoted, _ := json.Marshal(earlier); bytes.Contains(before.text, quoted[1:len(quoted)-1]) {
			values = append(values, earlier)
		}
	}
	if len(values) == 0 {
		return nil
	}
	slices.Sort(values)
	list, _ := json.Marshal(slices.Compact(values))
	return list
}
