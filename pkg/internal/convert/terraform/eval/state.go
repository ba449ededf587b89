package eval

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/symbolic"
)

// State holds the attributes of each resource and data source that Terraform has applied, by the path of its address.
type State map[string]cty.Value

// sensitive marks a value in the state.
type sensitive struct{}

type stateModule struct {
	Resources []struct {
		Address   string                  `json:"address"`
		Deposed   string                  `json:"deposed_key"`
		Values    ctyjson.SimpleJSONValue `json:"values"`
		Sensitive any                     `json:"sensitive_values"`
	} `json:"resources"`
	Modules []stateModule `json:"child_modules"`
}

// ParseState reads what terraform show -json prints.
func ParseState(text []byte) (State, error) {
	var shown struct {
		Format  string          `json:"format_version"`
		Planned json.RawMessage `json:"planned_values"`
		Values  struct {
			Root stateModule `json:"root_module"`
		} `json:"values"`
	}
	state := State{}
	// The decoder's message may quote a secret.
	switch err := json.Unmarshal(text, &shown); {
	case err != nil || shown.Format == "":
		return nil, errors.New("it is not what `terraform show -json` prints; a .tfstate file has another format")
	case shown.Planned != nil:
		return nil, errors.New("it is a plan; run `terraform show -json` without a plan's file")
	}
	if state.add(shown.Values.Root); len(state) == 0 {
		return nil, errors.New("it holds no resources; run `terraform show -json` in the workspace that was applied")
	}
	return state, nil
}

func (s State) add(from stateModule) {
	for _, resource := range from.Resources {
		if resource.Deposed != "" || resource.Values.IsNull() {
			continue
		}
		s[stateKey(resource.Address)] = symbolic.MapLeaves(resource.Values.Value,
			func(keys []cty.Value, leaf cty.Value) cty.Value {
				if isSensitive(resource.Sensitive, keys) {
					return leaf.Mark(sensitive{})
				}
				return leaf
			})
	}
	for _, child := range from.Modules {
		s.add(child)
	}
}

// isSensitive follows keys in a tree that has true at the top of what is sensitive.
func isSensitive(marks any, keys []cty.Value) bool {
	for _, key := range keys {
		switch tree := marks.(type) {
		case map[string]any:
			marks = tree[nameOf(key)]
		case []any:
			// The marks of a set are not in the order of its values.
			marks = slices.ContainsFunc(tree, func(item any) bool { return isSensitive(item, keys[1:]) })
		}
		keys = keys[1:]
	}
	return marks == true
}

func stateKey(address string) string {
	path := pathOf(address)
	for i, name := range path {
		path[i] = strconv.Quote(name)
	}
	return strings.Join(path, ".")
}

func (s State) resource(address string) *cty.Value {
	if value, found := s[stateKey(address)]; found {
		return &value
	}
	return nil
}

// enterDownloaded returns the scope of a remote module's instance, or nil if terraform init has left no usable copy.
// Its outputs are then asked for as inputs.
func (s *scope) enterDownloaded(call *Instance) *scope {
	if call.downloaded != nil {
		return call.downloaded
	}
	var manifest struct{ Modules []struct{ Key, Dir string } }
	text, _ := os.ReadFile(filepath.Join(s.dataDir(), "modules", "modules.json"))
	_ = json.Unmarshal(text, &manifest)
	key := strings.ReplaceAll("."+call.BlockAddress(), ".module.", ".")[1:]
	for _, entry := range manifest.Modules {
		if entry.Key != key {
			continue
		}
		if call.downloaded, _ = s.enter(call, entry.Dir); call.downloaded != nil {
			call.downloaded.isRemote = true
		}
	}
	return call.downloaded
}
