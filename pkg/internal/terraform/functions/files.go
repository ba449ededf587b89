package functions

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash"
	"path/filepath"

	"github.com/hashicorp/go-cty-funcs/filesystem"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

const maxTemplateDepth = 64

func addFiles(all Table, dir string) {
	all["file"] = filesystem.MakeFileFunc(dir, false)
	all["filebase64"] = filesystem.MakeFileFunc(dir, true)
	all["fileexists"] = filesystem.MakeFileExistsFunc(dir)
	all["fileset"] = filesystem.MakeFileSetFunc(dir)
	all["basename"], all["dirname"], all["pathexpand"] = filesystem.BasenameFunc, filesystem.DirnameFunc,
		filesystem.PathExpandFunc
	all["abspath"] = Of(func(args []cty.Value) (cty.Value, error) {
		if path := args[0].AsString(); !filepath.IsAbs(path) {
			args[0] = cty.StringVal(filepath.Join(dir, path))
		}
		return filesystem.AbsPathFunc.Call(args)
	}, cty.String)

	for name, algorithm := range map[string]func() hash.Hash{
		"md5": md5.New, "sha1": sha1.New, "sha256": sha256.New,
		"sha512": sha512.New,
	} {
		all["file"+name] = fileHash(all["filebase64"], algorithm, hex.EncodeToString)
	}
	all["filebase64sha256"] = fileHash(all["filebase64"], sha256.New, base64.StdEncoding.EncodeToString)
	all["filebase64sha512"] = fileHash(all["filebase64"], sha512.New, base64.StdEncoding.EncodeToString)

	templates := &templates{functions: all}
	all["templatestring"] = Of(func(args []cty.Value) (cty.Value, error) {
		return templates.render("template", args[0].AsString(), args[1])
	}, cty.String, cty.DynamicPseudoType)
	all["templatefile"] = Of(func(args []cty.Value) (cty.Value, error) {
		text, err := all["file"].Call(args[:1])
		if err != nil {
			return cty.NilVal, err
		}
		return templates.render(args[0].AsString(), text.AsString(), args[1])
	}, cty.String, cty.DynamicPseudoType)
}

func fileHash(readBase64 function.Function, algorithm func() hash.Hash, encode func([]byte) string) function.Function {
	return Of(func(args []cty.Value) (cty.Value, error) {
		encoded, err := readBase64.Call(args)
		if err != nil {
			return cty.NilVal, err
		}
		content, err := base64.StdEncoding.DecodeString(encoded.AsString())
		sum := algorithm()
		sum.Write(content)
		return cty.StringVal(encode(sum.Sum(nil))), err
	}, cty.String)
}

type templates struct {
	functions Table
	depth     int
}

func (t *templates) render(name, text string, variables cty.Value) (cty.Value, error) {
	if variables.IsNull() || !variables.Type().IsObjectType() && !variables.Type().IsMapType() {
		return cty.NilVal, errors.New("the template's variables must be a map")
	}
	if t.depth == maxTemplateDepth {
		return cty.NilVal, errors.New("the template includes itself")
	}
	t.depth++
	defer func() { t.depth-- }()
	template, problems := hclsyntax.ParseTemplate([]byte(text), name, hcl.InitialPos)
	if problems.HasErrors() {
		return cty.NilVal, module.Error(problems)
	}
	value, problems := template.Value(&hcl.EvalContext{Variables: variables.AsValueMap(), Functions: t.functions})
	return value, module.Error(problems)
}
