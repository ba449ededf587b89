// Package functions holds Terraform's pure functions and those that read files.
package functions

import (
	"errors"
	"maps"

	"github.com/hashicorp/go-cty-funcs/cidr"
	"github.com/hashicorp/go-cty-funcs/collection"
	"github.com/hashicorp/go-cty-funcs/crypto"
	"github.com/hashicorp/go-cty-funcs/uuid"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// Table holds functions by name.
type Table = map[string]function.Function

// For returns the functions of a configuration whose relative paths start at dir.
func For(dir string) Table {
	all := fromLibraries()
	maps.Copy(all, forText())
	maps.Copy(all, forCollections())
	maps.Copy(all, forEncodings())
	addFiles(all, dir)
	all["issensitive"] = function.New(&function.Spec{
		Params: []function.Parameter{
			{Type: cty.DynamicPseudoType, AllowNull: true, AllowUnknown: true, AllowMarked: true, AllowDynamicType: true},
		},
		Type: function.StaticReturnType(cty.Bool),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if !args[0].IsKnown() && !args[0].IsMarked() {
				return cty.UnknownVal(cty.Bool), nil
			}
			return cty.BoolVal(args[0].IsMarked()), nil
		},
	})
	for _, name := range []string{"timestamp", "plantimestamp", "uuid", "bcrypt"} {
		all[name] = variadic(func([]cty.Value) (cty.Value, error) {
			return cty.NilVal, errors.New(
				"its result differs on every run, so nothing that uses it could ever be unchanged: use a variable",
			)
		})
	}
	return all
}

func fromLibraries() Table {
	return Table{
		"abs":      stdlib.AbsoluteFunc,
		"ceil":     stdlib.CeilFunc,
		"floor":    stdlib.FloorFunc,
		"log":      stdlib.LogFunc,
		"max":      stdlib.MaxFunc,
		"min":      stdlib.MinFunc,
		"parseint": stdlib.ParseIntFunc,
		"pow":      stdlib.PowFunc,
		"signum":   stdlib.SignumFunc,

		"chomp":      stdlib.ChompFunc,
		"format":     stdlib.FormatFunc,
		"formatlist": stdlib.FormatListFunc,
		"indent":     stdlib.IndentFunc,
		"join":       stdlib.JoinFunc,
		"lower":      stdlib.LowerFunc,
		"regex":      stdlib.RegexFunc,
		"regexall":   stdlib.RegexAllFunc,
		"split":      stdlib.SplitFunc,
		"strrev":     stdlib.ReverseFunc,
		"substr":     stdlib.SubstrFunc,
		"title":      stdlib.TitleFunc,
		"trim":       stdlib.TrimFunc,
		"trimprefix": stdlib.TrimPrefixFunc,
		"trimspace":  stdlib.TrimSpaceFunc,
		"trimsuffix": stdlib.TrimSuffixFunc,
		"upper":      stdlib.UpperFunc,

		"chunklist":       stdlib.ChunklistFunc,
		"coalescelist":    stdlib.CoalesceListFunc,
		"coalesce":        collection.CoalesceFunc,
		"compact":         stdlib.CompactFunc,
		"concat":          stdlib.ConcatFunc,
		"contains":        stdlib.ContainsFunc,
		"distinct":        stdlib.DistinctFunc,
		"element":         stdlib.ElementFunc,
		"flatten":         stdlib.FlattenFunc,
		"keys":            stdlib.KeysFunc,
		"merge":           stdlib.MergeFunc,
		"range":           stdlib.RangeFunc,
		"reverse":         stdlib.ReverseListFunc,
		"setintersection": stdlib.SetIntersectionFunc,
		"setproduct":      stdlib.SetProductFunc,
		"setsubtract":     stdlib.SetSubtractFunc,
		"setunion":        stdlib.SetUnionFunc,
		"slice":           stdlib.SliceFunc,
		"sort":            stdlib.SortFunc,
		"values":          stdlib.ValuesFunc,
		"zipmap":          stdlib.ZipmapFunc,

		"csvdecode":   stdlib.CSVDecodeFunc,
		"jsondecode":  stdlib.JSONDecodeFunc,
		"jsonencode":  stdlib.JSONEncodeFunc,
		"yamldecode":  ctyyaml.YAMLDecodeFunc,
		"yamlencode":  ctyyaml.YAMLEncodeFunc,
		"formatdate":  stdlib.FormatDateFunc,
		"timeadd":     stdlib.TimeAddFunc,
		"md5":         crypto.Md5Func,
		"sha1":        crypto.Sha1Func,
		"sha256":      crypto.Sha256Func,
		"sha512":      crypto.Sha512Func,
		"rsadecrypt":  crypto.RsaDecryptFunc,
		"uuidv5":      uuid.V5Func,
		"cidrhost":    cidr.HostFunc,
		"cidrnetmask": cidr.NetmaskFunc,
		"cidrsubnet":  cidr.SubnetFunc,
		"cidrsubnets": cidr.SubnetsFunc,

		"can":      tryfunc.CanFunc,
		"try":      tryfunc.TryFunc,
		"tobool":   stdlib.MakeToFunc(cty.Bool),
		"tonumber": stdlib.MakeToFunc(cty.Number),
		"tostring": stdlib.MakeToFunc(cty.String),
		"tolist":   stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)),
		"tomap":    stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
		"toset":    stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
	}
}

// Of makes a function with parameters of the given types. An unknown argument makes its result unknown.
func Of(call func(args []cty.Value) (cty.Value, error), types ...cty.Type) function.Function {
	spec := specOf(call)
	for _, kind := range types {
		spec.Params = append(spec.Params,
			function.Parameter{Type: kind, AllowNull: kind == cty.DynamicPseudoType, AllowDynamicType: true})
	}
	return function.New(spec)
}

func variadic(call func(args []cty.Value) (cty.Value, error)) function.Function {
	spec := specOf(call)
	spec.VarParam = &function.Parameter{Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true}
	return function.New(spec)
}

func specOf(call func(args []cty.Value) (cty.Value, error)) *function.Spec {
	return &function.Spec{
		Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) { return call(args) },
	}
}
