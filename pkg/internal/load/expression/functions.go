package expression

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty-funcs/filesystem"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/sops"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/functions"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// functionsFor returns Terraform's functions, with a check before each of those that can make far more than they get.
func (e *Evaluator) functionsFor(dir string) functions.Table {
	if table := e.functions[dir]; table != nil {
		return table
	}
	table := functions.For(cmp.Or(dir, "."))
	table["sensitive"] = functions.Of(func(args []cty.Value) (cty.Value, error) {
		return args[0].Mark(sensitive{}), nil
	}, cty.DynamicPseudoType)
	table["nonsensitive"] = function.New(&function.Spec{
		Params: []function.Parameter{
			{Type: cty.DynamicPseudoType, AllowNull: true, AllowMarked: true, AllowDynamicType: true},
		},
		Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			plain, _ := args[0].UnmarkDeep()
			return plain, nil
		},
	})
	table["deepmerge"] = function.New(&function.Spec{
		VarParam: &function.Parameter{
			Type:             cty.DynamicPseudoType,
			AllowNull:        true,
			AllowMarked:      true,
			AllowDynamicType: true,
		},
		Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: deepMerge,
	})
	check := func(name string, refuse func([]cty.Value) error) {
		unchecked := table[name]
		table[name] = function.New(&function.Spec{
			Params: unchecked.Params(), VarParam: unchecked.VarParam(), Type: unchecked.ReturnTypeForValues,
			Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
				plain, _ := cty.TupleVal(args).UnmarkDeep()
				if err := refuse(plain.AsValueSlice()); err != nil {
					return cty.NilVal, err
				}
				return unchecked.Call(args)
			},
		})
	}
	for name, estimate := range estimates() {
		check(name, func(args []cty.Value) error {
			if !slices.ContainsFunc(args, func(arg cty.Value) bool { return arg.IsNull() || !arg.IsWhollyKnown() }) &&
				estimate(args) > maxWork {
				return errTooMuchWork
			}
			return nil
		})
	}
	for _, name := range []string{"file", "filebase64"} {
		check(name, func(args []cty.Value) error { return checkFile(dir, args[0].AsString()) })
	}
	if e.functions == nil {
		e.functions = map[string]functions.Table{}
	}
	e.functions[dir] = table
	return table
}

// deepMerge merges maps as layers of values merge. It passes over null.
func deepMerge(args []cty.Value, _ cty.Type) (cty.Value, error) {
	var merged any = map[string]any{}
	for _, arg := range args {
		if !arg.IsWhollyKnown() {
			return cty.DynamicVal, nil
		}
		layer, err := fromCty(arg)
		if _, isMap := layer.(map[string]any); isMap {
			merged = yamlfile.Overlay(merged, layer)
		} else if layer != nil || err != nil {
			return cty.NilVal, cmp.Or(err, errors.New("each argument must be a map"))
		}
	}
	return toCty(merged)
}

func checkFile(dir, path string) error {
	if strings.HasPrefix(path, "~") {
		expanded, err := filesystem.Pathexpand(cty.StringVal(path))
		if err != nil {
			return err
		}
		path = expanded.AsString()
	}
	content, err := textfile.ReadFileBytes(settings.Anchored(dir, path), textfile.MaxSize)
	if err == nil && sops.IsEncrypted(content) {
		return fmt.Errorf("%s is encrypted with SOPS; read it with varFiles, valuesFrom, or the file of a sensitive variable",
			path)
	}
	return err
}
