// Package eval evaluates a Terraform configuration as far as that is possible
// without providers. Everything is evaluated on demand, so what the caller does
// not ask for may need a cloud, or be broken.
package eval

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/functions"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// Config is a root module and what it is given.
type Config struct {
	Module    *module.Module
	Variables map[string]cty.Value
	// Inputs stand for what only Terraform could find out, by address.
	Inputs map[string]cty.Value
	// Exports returns what an instance of a known resource or remote module offers to others.
	// It is nil for the rest.
	Exports func(*hcl.Block) func(Arguments) cty.Value
	// Sensitive sees every sensitive value at its source, and returns the value to use.
	// The name is that of a root variable, or else empty.
	Sensitive func(name string, value cty.Value) cty.Value
	// ReadFile hears of each call of file().
	ReadFile func(path, content string)
}

// Result is a value, and what went into it.
type Result struct {
	Value cty.Value
	// After holds the addresses of the instances that must exist first.
	After []string
	// needs says what would make an unknown Value known.
	needs []string
	err   error
}

// Err returns why the value cannot be used, if it cannot.
func (r Result) Err() error {
	switch {
	case r.err != nil:
		return r.err
	case r.Value.IsWhollyKnown():
		return nil
	case len(r.needs) == 0:
		return errors.New("the value is known only once Terraform has applied")
	}
	return errors.New(strings.Join(r.needs, "\n"))
}

// absorb makes r depend on whatever other depends on, and returns other's value.
func (r *Result) absorb(other Result) cty.Value {
	r.After, r.needs = union(r.After, other.After), union(r.needs, other.needs)
	if other.err == nil {
		return other.Value
	}
	if r.err == nil {
		r.err = other.err
	}
	return cty.DynamicVal
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func failed(err error) Result { return Result{Value: cty.DynamicVal, err: err} }

func failedAt(at hcl.Range, format string, args ...any) Result {
	return failed(fmt.Errorf("%s: %s", module.Position(at), fmt.Sprintf(format, args...)))
}

// Evaluation is what a configuration comes to.
type Evaluation struct {
	// Instances are those of the known resources and modules, and Providers the provider blocks.
	Instances, Providers []*Instance
	// Others are the resources and remote modules that only Terraform can apply.
	Others []*Instance
	// UsedInputs holds the addresses of the inputs that something referred to.
	UsedInputs map[string]bool

	config    Config
	functions functions.Table
	modules   map[string]*module.Module
	errs      []error
}

// Evaluate expands the configuration. A fault in an argument is that argument's, and no error here.
func Evaluate(config Config) (*Evaluation, error) {
	e := &Evaluation{
		config:     config,
		UsedInputs: map[string]bool{},
		modules:    map[string]*module.Module{},
		functions:  functions.For(config.Module.Dir),
	}
	read := e.functions["file"]
	e.functions["file"] = functions.Of(func(args []cty.Value) (cty.Value, error) {
		content, err := read.Call(args)
		if err == nil {
			config.ReadFile(args[0].AsString(), content.AsString())
		}
		return content, err
	}, cty.String)
	e.functions["sensitive"] = functions.Of(
		func(args []cty.Value) (cty.Value, error) { return config.Sensitive("", args[0]), nil },
		cty.DynamicPseudoType,
	)
	e.functions["nonsensitive"] = functions.Of(func(args []cty.Value) (cty.Value, error) { return args[0], nil },
		cty.DynamicPseudoType)

	e.newScope(config.Module, ".").collect(nil)
	return e, errors.Join(e.errs...)
}
