// Package eval evaluates a Terraform configuration as far as that is possible
// without providers. Everything is evaluated on demand, so what the caller does
// not ask for may need a cloud, or be broken.
package eval

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/symbolic"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/functions"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// Config is a root module and what it is given.
type Config struct {
	Module    *module.Module
	Variables map[string]cty.Value
	// Inputs and State tell what only Terraform could find out. State may be nil.
	Inputs []*Input
	State  State
	// Exports returns what an instance of a known resource or remote module offers to others.
	// It is nil for the rest. What is known only after an apply is Computed.
	Exports func(*hcl.Block) func(Arguments) cty.Value
	// Secrets gets every sensitive value. Unless NeedsSecrets, a sensitive variable can do without its value.
	Secrets      *symbolic.Secrets
	NeedsSecrets bool
	// ReadFile hears of each call of file() and filebase64().
	ReadFile func(path, content string)
}

// computed marks what Computed returns.
type computed struct{}

// Computed returns the value of an attribute that the provider works out.
func Computed() cty.Value { return cty.DynamicVal.Mark(computed{}) }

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
	if r.err == nil && !symbolic.IsMissing(r.Value) {
		return nil
	}
	return cmp.Or(Join(r.err, r.lacks()), errors.New("the value is known only once Terraform has applied"))
}

// lacks returns what the user has to give, or nil.
func (r Result) lacks() error {
	if len(r.needs) == 0 {
		return nil
	}
	return errors.New(strings.Join(r.needs, "\n"))
}

// Join is errors.Join without the lines that repeat, as they do for every instance of a block.
func Join(errs ...error) error {
	joined := errors.Join(errs...)
	if joined == nil {
		return nil
	}
	var lines []string
	for line := range strings.SplitSeq(joined.Error(), "\n") {
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return errors.New(strings.Join(lines, "\n"))
}

// absorb makes r depend on whatever other depends on, and returns other's value.
func (r *Result) absorb(other Result) cty.Value {
	r.After, r.needs = union(r.After, other.After), union(r.needs, other.needs)
	if other.err == nil {
		return other.Value
	}
	r.err = Join(r.err, other.err)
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
	// TurnedOff are the known blocks and the local modules to which count or for_each leaves no instance.
	TurnedOff []*Instance

	config    Config
	functions functions.Table
	modules   map[string]*module.Module
	errs      []error
	// marked holds the texts that the state calls sensitive.
	marked []string
}

// Evaluate expands the configuration. A fault in an argument is that argument's, and no error here.
func Evaluate(config Config) (*Evaluation, error) {
	e := &Evaluation{
		config:    config,
		modules:   map[string]*module.Module{},
		functions: functions.For(config.Module.Dir),
	}
	e.reportReads("file", func(text string) ([]byte, error) { return []byte(text), nil })
	e.reportReads("filebase64", base64.StdEncoding.DecodeString)
	root := e.newScope(config.Module, ".")
	e.marked = root.learnSecrets()
	root.collect(nil)
	return e, Join(e.errs...)
}

func (e *Evaluation) reportReads(function string, decode func(string) ([]byte, error)) {
	read := e.functions[function]
	e.functions[function] = functions.Of(func(args []cty.Value) (cty.Value, error) {
		result, err := read.Call(args)
		if err != nil {
			return result, err
		}
		content, err := decode(result.AsString())
		e.config.ReadFile(args[0].AsString(), string(content))
		return result, err
	}, cty.String)
}
