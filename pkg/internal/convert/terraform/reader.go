package terraform

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/gocty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/eval"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/symbolic"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
)

// fields is a part of the bootstrap file.
type fields = writer.Fields

// kind is a sort of block that can be converted.
type kind struct {
	exports func(eval.Arguments) cty.Value
	step    func(*reader) fields
}

// kindOf returns the zero kind for any other block.
func kindOf(block *hcl.Block) kind {
	if block.Type == "module" {
		switch source := module.Literal(block.Body, "source"); {
		case strings.Contains(source, "terraform-tiller-module"):
			return kind{exports: func(eval.Arguments) cty.Value { return cty.EmptyObjectVal }, step: (*reader).tiller}
		case strings.Contains(source, "terraform-module-olm"), strings.Contains(source, "e-breuninger/olm/module"):
			return kind{exports: olmExports, step: (*reader).olm}
		}
	}
	if block.Type == "resource" {
		switch block.Labels[0] {
		case "helm_release":
			return kind{exports: releaseExports, step: (*reader).release}
		case "kubernetes_namespace", "kubernetes_namespace_v1":
			return kind{exports: namespaceExports, step: (*reader).namespace}
		}
	}
	return kind{}
}

// reader takes an instance's arguments, and notes what is wrong with them.
type reader struct {
	*translation
	*eval.Instance
	asked []string
}

func (r *reader) step() fields {
	step := kindOf(r.Block).step(r)
	for _, name := range slices.Sorted(maps.Keys(r.Arguments)) {
		if !slices.Contains(r.asked, name) {
			r.fail(name, "cannot be converted%s", suggest.Hint(name, r.asked))
		}
	}
	content, _, _ := r.Block.Body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "lifecycle"}}})
	for _, lifecycle := range content.Blocks {
		if module.IsTrue(lifecycle.Body, "prevent_destroy") {
			step["protect"] = true
		}
		if ignore := module.Attribute(lifecycle.Body, "ignore_changes"); ignore != nil &&
			hcl.ExprAsKeyword(ignore.Expr) == "all" {
			step["installOnly"] = true
		} else if ignore != nil {
			r.warn(ignore.Range, "ignore_changes is not carried over: the step applies all that it says")
		}
	}
	return step
}

func (r *reader) fail(name, format string, args ...any) {
	at := r.Block.DefRange
	if argument, ok := r.Arguments[name]; ok {
		at = argument.Range
	}
	r.errs = append(r.errs,
		fmt.Errorf("%s: %s of %s %s", module.Position(at), name, r.BlockAddress(), fmt.Sprintf(format, args...)))
}

func (r *reader) warn(at hcl.Range, text string) {
	if text = module.Position(at) + ": " + text; !slices.Contains(r.warnings, text) {
		r.warnings = append(r.warnings, text)
	}
}

// ignore accepts arguments that mean nothing outside Terraform.
func (r *reader) ignore(names ...string) { r.asked = append(r.asked, names...) }

// value returns an argument that is there, known and not null.
func (r *reader) value(name string) (cty.Value, bool) {
	r.ignore(name)
	argument, ok := r.Arguments[name]
	if !ok {
		return cty.NilVal, false
	}
	if err := argument.Err(); err != nil {
		r.errs = append(r.errs, err)
		return cty.NilVal, false
	}
	return argument.Value, !argument.Value.IsNull()
}

// objects returns the nested blocks of a type, or the one object or list of objects in their place.
func (r *reader) objects(name string) (all []map[string]cty.Value) {
	value, ok := r.value(name)
	if !ok {
		return nil
	}
	for _, item := range itemsOf(r.open(name, value)) {
		if item = r.open(name, item); symbolic.IsMissing(item) {
			return nil
		} else if !isObject(item) {
			r.fail(name, "must hold objects")
			return nil
		}
		all = append(all, item.AsValueMap())
	}
	return all
}

func (r *reader) run(name string) *symbolic.Run { return r.secrets.At(r.Arguments[name].Range) }

// decide and open are those of symbolic.Run, for a value within the named argument.
func (r *reader) decide(name string, value cty.Value) cty.Value {
	return r.replace(name, value, (*symbolic.Run).Decide)
}

func (r *reader) open(name string, value cty.Value) cty.Value {
	return r.replace(name, value, (*symbolic.Run).Open)
}

func (r *reader) replace(name string, value cty.Value, with func(*symbolic.Run, cty.Value) cty.Value) cty.Value {
	if !value.IsMarked() {
		return value
	}
	run := r.run(name)
	value = with(run, value)
	for _, need := range run.Needs {
		r.errs = append(r.errs, errors.New(need))
	}
	return value
}

func isObject(value cty.Value) bool {
	return value.IsKnown() && !value.IsNull() && (value.Type().IsObjectType() || value.Type().IsMapType())
}

func itemsOf(value cty.Value) []cty.Value {
	if !value.IsKnown() || value.IsNull() || isObject(value) || !value.CanIterateElements() {
		return []cty.Value{value}
	}
	return value.AsValueSlice()
}

// read returns an argument as a T, and whether it was given.
func read[T any](r *reader, name string) (T, bool) {
	value, _ := r.value(name)
	return decode[T](r, name, value)
}

// decode is read for a value within the named argument. A text has a token in place of each secret.
func decode[T any](r *reader, name string, value cty.Value) (result T, given bool) {
	if value.IsNull() {
		return result, false
	}
	wanted, _ := gocty.ImpliedType(result)
	if wanted == cty.Bool || wanted == cty.Number {
		value = r.decide(name, value)
	} else if wanted != cty.String {
		value = r.open(name, value)
	}
	if symbolic.IsMissing(value) || value.IsNull() {
		return result, false
	}
	value, err := convert.Convert(r.secrets.Tokenize(value), wanted)
	if err == nil {
		err = gocty.FromCtyValue(value, &result)
	}
	if err != nil {
		r.fail(name, "is not valid: %v", err)
	}
	return result, err == nil
}

// copyTo sets a field from an argument, unless that has its usual value.
func copyTo[T comparable](r *reader, name string, to fields, field string, usual T) {
	if value, given := read[T](r, name); given && value != usual {
		to[field] = value
	}
}
