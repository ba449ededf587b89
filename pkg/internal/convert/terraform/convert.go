// Package terraform turns Terraform files that install charts, Tiller, OLM and
// namespaces into a bootstrap file.
package terraform

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/eval"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// Options are what Terraform would be given, or would find out.
type Options struct {
	Assignments []module.Assignment
	// Inputs holds, by address, the values that only Terraform could know.
	Inputs map[string]string
	// ToRun says that the file is for this process and will not be kept: every
	// secret must have its value, and the file does not insist on a cluster.
	ToRun bool
}

// Conversion is a bootstrap file, and what there is to say about it.
type Conversion struct {
	// File holds no secret. Its paths are relative to Dir.
	File []byte
	Dir  string
	// Secrets holds the values of the file's variables, and Environment the variables that it reads them from.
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
	loaded, err := module.Load(path)
	if err != nil {
		return nil, err
	}
	variables, err := loaded.Values(options.Assignments)
	if err != nil {
		return nil, err
	}
	inputs, err := parseInputs(options.Inputs)
	if err != nil {
		return nil, err
	}
	secrets := newSecrets(loaded, variables, options.ToRun)
	actual, err := translate(loaded, variables, inputs, secrets.remember)
	if err != nil {
		return nil, err
	}
	if err := actual.check(inputs); err != nil {
		return nil, secrets.mask(err)
	}
	// What fails here depends on a secret, and is hidden for being absent.
	disguised, _ := translate(loaded, variables, inputs, secrets.disguise)

	conversion := &Conversion{
		Dir:      loaded.Dir,
		Removed:  removedBlocks(actual.Instances),
		Warnings: append(actual.warnings, providerWarnings(actual.Providers)...),
	}
	for _, other := range actual.Others {
		conversion.Unsupported = append(conversion.Unsupported, module.Position(other.Block.DefRange)+": "+other.Address)
	}
	if conversion.Cluster, err = chooseCluster(actual.Evaluation, loaded.Dir); err != nil {
		return nil, err
	}
	steps, err := arrange(actual, disguised, secrets)
	if err != nil {
		return nil, err
	}
	conversion.Secrets, conversion.Environment = secrets.values, secrets.environment()
	context := conversion.Cluster.Context
	if options.ToRun {
		context = ""
	} else if why := conversion.Cluster.Unresolved; why != "" {
		conversion.Warnings = append(conversion.Warnings,
			why+": add requireCluster, since the file runs on the current context")
	}
	conversion.File, err = format(loaded.Dir, context, secrets.declared, steps)
	if err != nil || options.ToRun {
		return conversion, err
	}
	conversion.OnHelm3 = chooseHelm(loaded.Dir, conversion.File, steps)
	conversion.File, err = format(loaded.Dir, context, secrets.declared, steps)
	return conversion, err
}

// translation is one evaluation, turned into steps.
type translation struct {
	*eval.Evaluation
	// steps holds each instance's step by its address.
	steps map[string]fields
	// files holds the paths that file() read, by their content.
	files    map[string]string
	errs     []error
	warnings []string
}

func translate(
	loaded *module.Module,
	variables, inputs map[string]cty.Value,
	sensitive func(string, cty.Value) cty.Value,
) (*translation, error) {
	t := &translation{steps: map[string]fields{}, files: map[string]string{}}
	inputs = maps.Clone(inputs)
	for _, address := range slices.Sorted(maps.Keys(inputs)) {
		if secretAddress.MatchString(address) {
			inputs[address] = sensitive("", inputs[address])
		}
	}
	var err error
	t.Evaluation, err = eval.Evaluate(eval.Config{
		Module:    loaded,
		Variables: variables,
		Inputs:    inputs,
		Sensitive: sensitive,
		ReadFile:  func(path, content string) { t.files[content] = path },
		Exports:   func(block *hcl.Block) func(eval.Arguments) cty.Value { return kindOf(block).exports },
	})
	for _, instance := range t.Instances {
		r := &reader{translation: t, Instance: instance}
		t.steps[instance.Address] = r.step()
	}
	return t, distinct(err)
}

func (t *translation) check(inputs map[string]cty.Value) error {
	errs := t.errs
	for _, address := range slices.Sorted(maps.Keys(inputs)) {
		if !t.UsedInputs[address] {
			errs = append(errs, fmt.Errorf("--input %s: nothing that is converted refers to this", address))
		}
	}
	if len(t.Instances) == 0 {
		errs = append(errs,
			errors.New("there is no helm_release, kubernetes_namespace, Tiller module or OLM module to convert"))
	}
	return distinct(errors.Join(errs...))
}

// distinct drops the lines that every instance of a block repeats.
func distinct(err error) error {
	if err == nil {
		return nil
	}
	var lines []string
	for line := range strings.SplitSeq(err.Error(), "\n") {
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return errors.New(strings.Join(lines, "\n"))
}

// parseInputs takes a list as HCL, and anything else as text: an object is given attribute by attribute.
func parseInputs(texts map[string]string) (map[string]cty.Value, error) {
	inputs := map[string]cty.Value{}
	for address, text := range texts {
		if _, err := eval.Path(address); err != nil {
			return nil, fmt.Errorf("--input: %w", err)
		}
		inputs[address] = cty.StringVal(text)
		if strings.HasPrefix(text, "[") {
			value, err := module.Constant(text, "--input "+address)
			if err != nil {
				return nil, err
			}
			inputs[address] = value
		}
	}
	return inputs, nil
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
