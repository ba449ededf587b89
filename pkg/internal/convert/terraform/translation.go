package terraform

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/eval"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/symbolic"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// maxStateSize leaves room for the state of a large account.
const maxStateSize = 256 << 20

// translation is an evaluation, turned into steps that have a token in place of each secret.
type translation struct {
	*eval.Evaluation

	secrets *symbolic.Secrets
	// steps holds each instance's step by its address.
	steps map[string]fields
	// files holds the paths that file() and filebase64() read, by their content.
	files    map[string]string
	errs     []error
	warnings []string
}

func translate(root *module.Module, options Options) (*translation, error) {
	t := &translation{secrets: symbolic.NewSecrets(), steps: map[string]fields{}, files: map[string]string{}}
	config, err := configure(root, options)
	if err != nil {
		return nil, err
	}
	config.Secrets, config.ReadFile = t.secrets, func(path, content string) { t.files[content] = path }
	t.Evaluation, err = eval.Evaluate(config)
	for _, instance := range t.Instances {
		t.steps[instance.Address] = (&reader{translation: t, Instance: instance}).step()
	}
	if err == nil && len(t.Instances) == 0 {
		err = t.nothingToConvert()
	}
	given := slices.Concat(root.Undeclared(options.Assignments), inputWarnings(config.Inputs))
	t.warnings = append(given, t.warnings...)
	if err = eval.Join(append([]error{err}, t.errs...)...); err == nil {
		return t, nil
	}
	// A misspelt name may be why a value is missing.
	lines := append([]string{err.Error()}, given...)
	if strings.Contains(err.Error(), "--input") {
		lines = append(lines, inputAdvice(options))
	}
	return nil, t.mask(errors.New(strings.Join(lines, "\n")))
}

func configure(root *module.Module, options Options) (config eval.Config, err error) {
	config = eval.Config{
		Module: root, NeedsSecrets: options.ToRun,
		Exports: func(block *hcl.Block) func(eval.Arguments) cty.Value { return kindOf(block).exports },
	}
	if config.Variables, err = root.Values(options.Assignments); err != nil {
		return config, err
	}
	for _, assignment := range options.Inputs {
		input, err := eval.ParseInput(assignment)
		if err != nil {
			return config, fmt.Errorf("--input: %w", err)
		}
		config.Inputs = append(config.Inputs, input)
	}
	if options.State == "" {
		return config, nil
	}
	text, err := textfile.ReadFileBytes(options.State, maxStateSize)
	if err == nil {
		text, err = textfile.Decode(options.State, text)
	}
	if err != nil {
		return config, fmt.Errorf("--state: %w", err)
	}
	if config.State, err = eval.ParseState(text); err != nil {
		return config, fmt.Errorf("--state %s: %w", options.State, err)
	}
	return config, nil
}

func inputWarnings(inputs []*eval.Input) (warnings []string) {
	for _, input := range inputs {
		if !input.IsUsed {
			warnings = append(warnings, fmt.Sprintf("--input %s: nothing that is converted refers to this", input.Address))
		} else if input.IsAmbiguous {
			warnings = append(warnings, fmt.Sprintf(
				"--input %s is taken as text; for a number or a boolean, write := in place of =", input.Address))
		}
	}
	return warnings
}

func inputAdvice(options Options) string {
	advice := "An input is text, or a list if it starts with [. With := in place of =, it is HCL such as true or {a = 1}."
	if options.State == "" {
		advice += " To fill in all of them, pass the output of `terraform show -json` as --state FILE."
	}
	return advice
}

func (t *translation) nothingToConvert() error {
	if off := t.turnedOff(); len(off) > 0 {
		return fmt.Errorf("there is nothing to convert with these variables:\n%s", strings.Join(off, "\n"))
	}
	return errors.New("there is no helm_release, kubernetes_namespace, Tiller module or OLM module to convert")
}

func (t *translation) turnedOff() (lines []string) {
	for _, off := range t.TurnedOff {
		why := "its for_each is empty"
		if module.Attribute(off.Block.Body, "count") != nil {
			why = "its count is 0"
		}
		lines = append(
			lines,
			fmt.Sprintf("%s: %s is left out, since %s", module.Position(off.Block.DefRange), off.Address, why),
		)
	}
	return lines
}
