package functions

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

func forEncodings() Table {
	anything := cty.DynamicPseudoType
	return Table{
		"textencodebase64": Of(encodeText, cty.String, cty.String),
		"textdecodebase64": Of(decodeText, cty.String, cty.String),
		"base64gunzip":     Of(decompress, cty.String),
		"urldecode": Of(func(args []cty.Value) (cty.Value, error) {
			text, err := url.QueryUnescape(args[0].AsString())
			return cty.StringVal(text), err
		}, cty.String),

		"provider::terraform::encode_tfvars": whenKnown(encodeVariables, anything),
		"provider::terraform::decode_tfvars": Of(decodeVariables, cty.String),
		"provider::terraform::encode_expr": whenKnown(func(args []cty.Value) (cty.Value, error) {
			return cty.StringVal(string(hclwrite.TokensForValue(args[0]).Bytes())), nil
		}, anything),
	}
}

func encodingNamed(name cty.Value) (encoding.Encoding, error) {
	found, err := ianaindex.IANA.Encoding(name.AsString())
	if err != nil || found == nil {
		return nil, fmt.Errorf("%q is not the IANA name of a supported encoding", name.AsString())
	}
	return found, nil
}

func encodeText(args []cty.Value) (cty.Value, error) {
	target, err := encodingNamed(args[1])
	if err != nil {
		return cty.NilVal, err
	}
	encoded, err := target.NewEncoder().Bytes([]byte(args[0].AsString()))
	return cty.StringVal(base64.StdEncoding.EncodeToString(encoded)), err
}

func decodeText(args []cty.Value) (cty.Value, error) {
	source, err := encodingNamed(args[1])
	if err != nil {
		return cty.NilVal, err
	}
	encoded, err := base64.StdEncoding.DecodeString(args[0].AsString())
	if err != nil {
		return cty.NilVal, err
	}
	text, err := source.NewDecoder().Bytes(encoded)
	if err != nil || bytes.ContainsRune(text, utf8.RuneError) {
		return cty.NilVal, fmt.Errorf("the text is not valid %s", args[1].AsString())
	}
	return cty.StringVal(string(text)), nil
}

func decompress(args []cty.Value) (cty.Value, error) {
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(args[0].AsString())))
	if err != nil {
		return cty.NilVal, err
	}
	text, err := textfile.ReadBytes("the text", unzipped, textfile.MaxSize)
	return cty.StringVal(string(text)), err
}

func encodeVariables(args []cty.Value) (cty.Value, error) {
	if kind := args[0].Type(); args[0].IsNull() || !kind.IsObjectType() && !kind.IsMapType() {
		return cty.NilVal, errors.New("it takes an object")
	}
	file := hclwrite.NewEmptyFile()
	for name, value := range args[0].Elements() {
		if !hclsyntax.ValidIdentifier(name.AsString()) {
			return cty.NilVal, fmt.Errorf("%q is not the name of a variable", name.AsString())
		}
		file.Body().SetAttributeValue(name.AsString(), value)
	}
	return cty.StringVal(string(file.Bytes())), nil
}

func decodeVariables(args []cty.Value) (cty.Value, error) {
	file, problems := hclsyntax.ParseConfig([]byte(args[0].AsString()), "the text", hcl.InitialPos)
	attributes, more := file.Body.JustAttributes()
	problems = append(problems, more...)
	values := map[string]cty.Value{}
	for name, attribute := range attributes {
		values[name], more = attribute.Expr.Value(nil)
		problems = append(problems, more...)
	}
	return cty.ObjectVal(values), module.Error(problems)
}
