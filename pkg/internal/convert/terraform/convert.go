// Package terraform turns Terraform files that install charts, Tiller, OLM and
// namespaces into a bootstrap file.
package terraform

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/eval"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// Options are what Terraform would be given, or would find out.
type Options struct {
	Assignments []module.Assignment
	// Inputs holds ADDRESS=VALUE for the values that only Terraform could know.
	Inputs []string
	// State, if set, is a file with the output of terraform show -json.
	State string
	// ToRun says that the file is for this process and will not be kept: every
	// secret must have its value, and the file does not insist on a cluster.
	ToRun bool
}

// Conversion is a bootstrap file, and what there is to say about it.
type Conversion struct {
	// File holds no secret. Its paths are relative to Dir.
	File []byte
	Dir  string
	// Secrets holds the values of the file's variables if it is to run. Otherwise Environment says where it reads them.
	Secrets     map[string]any
	Environment []string
	// Removed holds the blocks that make Terraform let go of what was converted.
	Removed string
	// Unsupported names, with file and line, what only Terraform can apply.
	Unsupported []string
	Warnings    []string
	// OnHelm3 names the release steps for which Helm 4 is not known to give the same.
	OnHelm3 []string
	Cluster Cluster
}

// Convert reads a root module's folder, or one file.
func Convert(path string, options Options) (*Conversion, error) {
	root, err := module.Load(path)
	if err != nil {
		return nil, err
	}
	t, err := translate(root, options)
	if err != nil {
		return nil, err
	}
	conversion := &Conversion{Dir: root.Dir, Removed: removedBlocks(t.Instances)}
	for _, other := range t.Others {
		conversion.Unsupported = append(conversion.Unsupported, module.Position(other.Block.DefRange)+": "+other.Address)
	}
	if conversion.Cluster, err = t.chooseCluster(root.Dir, options.ToRun); err != nil {
		return nil, err
	}
	leaks := t.closeLeaks(root)
	variables := newVariables(t.secrets, root, options.ToRun)
	steps, err := t.arrange(variables)
	if err != nil {
		return nil, t.mask(err)
	}
	conversion.Secrets, conversion.Environment = variables.values, slices.Sorted(slices.Values(variables.environment))
	conversion.Warnings = slices.Concat(t.warnings, providerWarnings(t.Providers))

	file, err := writer.Head(root.Dir)
	if err != nil {
		return nil, err
	}
	if file["steps"] = steps; len(variables.declared) > 0 {
		file["vars"] = variables.declared
	}
	if !options.ToRun {
		conversion.Warnings = slices.Concat(conversion.Warnings, t.secrets.Decisions, leaks, t.turnedOff(), t.Dangling())
		if err := conversion.prepareToKeep(file, steps); err != nil {
			return nil, err
		}
	}
	conversion.File, err = writer.Encode(file)
	return conversion, err
}

// prepareToKeep adds what a file needs once it runs without the Terraform files.
func (c *Conversion) prepareToKeep(file fields, steps []any) error {
	if why := c.Cluster.Unresolved; why != "" {
		c.Warnings = append(c.Warnings, why+": add requireCluster, since the file runs on the current context")
	}
	if c.Cluster.Context != "" {
		file["requireCluster"] = fields{"context": writer.Escape(c.Cluster.Context)}
	}
	text, err := writer.Encode(file)
	c.OnHelm3 = chooseHelm(c.Dir, text, steps)
	return err
}

func (t *translation) mask(err error) error {
	return errors.New(t.secrets.Redactor.String(withoutTokens(t.secrets, err.Error())))
}

// removedBlocks names whole blocks, since a removed block takes no keys.
func removedBlocks(instances []*eval.Instance) string {
	var blocks []string
	for _, instance := range instances {
		block := fmt.Sprintf("removed {\n  from = %s\n  lifecycle {\n    destroy = false\n  }\n}\n", instance.BlockAddress())
		if !slices.Contains(blocks, block) {
			blocks = append(blocks, block)
		}
	}
	return strings.Join(blocks, "\n")
}
