package terraform

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/symbolic"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/expression"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// variables turns the tokens of secrets into references, and declares what they refer to.
type variables struct {
	secrets *symbolic.Secrets
	dir     string
	// toRun makes each secret a variable that is given its value, since nobody is to read the file.
	toRun bool

	declared fields
	values   map[string]any
	// environment says what each environment variable is to hold.
	environment []string

	names     writer.Names
	ofSource  map[*symbolic.Source]string
	ofDecoder map[*symbolic.Source]string
	ofSecret  map[string]string
	evaluator expression.Evaluator
}

func newVariables(secrets *symbolic.Secrets, root *module.Module, toRun bool) *variables {
	v := &variables{
		secrets: secrets, dir: root.Dir, toRun: toRun, declared: fields{}, values: map[string]any{},
		names: writer.Names{}, ofSource: map[*symbolic.Source]string{}, ofSecret: map[string]string{},
		ofDecoder: map[*symbolic.Source]string{},
	}
	for name, variable := range root.Variables {
		v.names[strings.ToLower(name)] = variable.Sensitive || module.IsTrue(variable.Block.Body, "ephemeral")
	}
	return v
}

// refer returns a part of a step as the file has it. The place names a new variable.
func (v *variables) refer(value any, place string) any {
	switch value := value.(type) {
	case fields:
		written := fields{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			written[v.text(key, place+"_key")] = v.refer(value[key], place+"_"+v.placeOf(value, key))
		}
		return written
	case []any:
		written := make([]any, len(value))
		for i, item := range value {
			written[i] = v.refer(item, place)
		}
		return written
	case string:
		return v.text(value, place)
	default:
		return value
	}
}

// placeOf keeps the names of variables short: shop_db_password.
func (v *variables) placeOf(parent fields, key string) string {
	if name, ok := parent["name"].(string); ok && key == "value" {
		key = name
	} else if slices.Contains([]string{"release", "values", "valuesFrom", "set", "setList", "setSensitive"}, key) {
		return ""
	}
	return withoutTokens(v.secrets, key)
}

func withoutTokens(secrets *symbolic.Secrets, text string) string {
	return secrets.ReplaceTokens(text, func(*symbolic.Secret) string { return "" })
}

func (v *variables) text(text, place string) string {
	// A dollar sign would escape the reference that follows it.
	if strings.Contains(v.secrets.ReplaceTokens(text, func(*symbolic.Secret) string { return "\x00" }), "$\x00") {
		return v.reference(v.secrets.Of(v.secrets.Untokenize(text)), place)
	}
	return v.secrets.ReplaceTokens(writer.Escape(text), func(secret *symbolic.Secret) string {
		return v.reference(secret, place)
	})
}

func (v *variables) reference(secret *symbolic.Secret, place string) string {
	key := secret.Expression(func(source *symbolic.Source) string { return fmt.Sprintf("%p", source) })
	if v.ofSecret[key] == "" {
		v.ofSecret[key] = v.declare(secret, place)
	}
	return "${var." + v.ofSecret[key] + "}"
}

func (v *variables) declare(secret *symbolic.Secret, place string) (name string) {
	if v.toRun {
		name = v.names.Variable(place)
		v.declared[name] = fields{"sensitive": true, "expr": "null"}
		if !secret.Value.IsNull() {
			v.values[name] = dataOf(secret.Value, true)
		}
		return name
	}
	sources := secret.Sources
	if !v.isReproduced(secret) {
		sources = []*symbolic.Source{{Origin: "what Terraform computes for " + strings.Trim(place, "_"), Value: secret.Value}}
	} else if !secret.IsSource {
		name = v.names.Variable(place)
		text := secret.Expression(func(source *symbolic.Source) string { return v.read(source, source.Origin) })
		v.declared[name] = fields{"expr": text, "sensitive": true}
		return name
	}
	text := v.read(sources[0], place)
	if name = cmp.Or(v.ofDecoder[sources[0]], v.ofSource[sources[0]]); text != "var."+name {
		name = v.names.Variable(name + "_value")
		v.declared[name] = fields{"expr": text, "sensitive": true}
	}
	return name
}

// read declares a source, and returns the expression for its value, which the environment holds as text.
func (v *variables) read(source *symbolic.Source, place string) string {
	kind := source.Value.Type()
	if v.ofSource[source] == "" {
		name, env := source.Variable, "TF_VAR_"+source.Variable
		if name == "" {
			name = v.names.Variable(place)
			env = strings.ToUpper(name)
		}
		declaration, holds := fields{"env": env, "sensitive": true}, env+": "+source.Origin
		if !kind.IsPrimitiveType() && kind != cty.DynamicPseudoType {
			holds += formatOf(source)
		}
		// Any other default would be a secret in the file.
		if symbolic.IsEmpty(source.Value) {
			if holds += " (optional)"; kind == cty.String && source.Value.IsNull() || kind == cty.DynamicPseudoType {
				declaration["expr"] = "null"
			} else {
				declaration["default"] = textOf(source.Value)
			}
		}
		v.ofSource[source], v.declared[name], v.environment = name, declaration, append(v.environment, holds)
	}
	if source.Decoder != "" {
		return "var." + v.decodedVariable(source)
	}
	if kind == cty.String || kind == cty.DynamicPseudoType {
		return "var." + v.ofSource[source]
	}
	return decoded(kind, "var."+v.ofSource[source])
}

func formatOf(source *symbolic.Source) string {
	switch {
	case source.Decoder == "":
		return ", as JSON with every attribute"
	case strings.Contains(source.Decoder, "decode_tfvars"):
		return ", as HCL or JSON"
	default:
		return ", as JSON"
	}
}

// decodedVariable writes a source's decoder once, since it is long.
func (v *variables) decodedVariable(source *symbolic.Source) string {
	if v.ofDecoder[source] == "" {
		v.ofDecoder[source] = v.names.Variable(v.ofSource[source] + "_value")
		v.declared[v.ofDecoder[source]] = fields{"expr": source.Decoder, "sensitive": true}
	}
	return v.ofDecoder[source]
}

func decoded(kind cty.Type, text string) string {
	if kind.IsSetType() {
		return "toset(jsondecode(" + text + "))"
	}
	return "jsondecode(" + text + ")"
}

// isReproduced reports whether the file's expression would give what Terraform's does. It might be too long, or meet
// one of the differences between the two. Without the real values, it is taken to.
func (v *variables) isReproduced(secret *symbolic.Secret) bool {
	if !secret.Given || secret.IsSource {
		return true
	}
	text := secret.Expression(func(source *symbolic.Source) string {
		name := fmt.Sprintf("var.v%d", slices.Index(secret.Sources, source))
		if source.Value.Type().IsSetType() {
			return "toset(" + name + ")"
		}
		return name
	})
	lookup := func(ref reference.Reference) (reference.Value, error) {
		i, err := strconv.Atoi(strings.TrimPrefix(ref.Keys[0], "v"))
		data, _ := reference.Descend(dataOf(secret.Sources[i].Value, true), ref.Keys[1:])
		return reference.Value{Data: data}, err
	}
	got, err := v.evaluator.Evaluate(context.Background(), text, v.dir, lookup, &v.secrets.Redactor)
	gotJSON, _ := json.Marshal(got.Data)
	wantJSON, _ := json.Marshal(dataOf(secret.Value, true))
	return err == nil && string(gotJSON) == string(wantJSON)
}

// textOf returns a value as its environment variable holds it.
func textOf(value cty.Value) string {
	if value.Type() == cty.String && !value.IsNull() {
		return value.AsString()
	}
	text, _ := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	return string(text)
}

// dataOf returns a known value as maps, lists and scalars. Unless it keeps digits, a number is a float, as in Helm.
func dataOf(value cty.Value, keepsDigits bool) (data any) {
	text, _ := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	if keepsDigits {
		decoder.UseNumber()
	}
	_ = decoder.Decode(&data) // It is the JSON from above.
	return data
}
