package bundle

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// Pack bundles a root module, the local modules that it calls, and the values of its variables.
func Pack(loaded *module.Module, values map[string]cty.Value) (*Bundle, error) {
	if err := RefuseBackend(loaded); err != nil {
		return nil, err
	}
	root, err := filepath.Abs(loaded.Dir)
	if err != nil {
		return nil, err
	}
	folders := []string{root}
	if err := addCalledModules(loaded, &folders); err != nil {
		return nil, err
	}
	top := root
	for _, folder := range folders {
		for !isWithin(top, folder) {
			top = filepath.Dir(top)
		}
	}
	files, err := collect(top, folders)
	if err != nil {
		return nil, err
	}
	b, err := encode(files, relative(top, root))
	if err != nil {
		return nil, err
	}
	if b.Variables = encodeVariables(values); len(b.Variables) > maxSize {
		return nil, fmt.Errorf("the variables are larger than %d KiB", maxSize>>10)
	}
	return b, nil
}

// RefuseBackend fails for a configuration that would keep its state elsewhere.
func RefuseBackend(loaded *module.Module) error {
	for _, settings := range loaded.Blocks.OfType("terraform") {
		content, _, _ := settings.Body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
			{Type: "backend", LabelNames: []string{"type"}}, {Type: "cloud"}, {Type: "encryption"},
		}})
		if len(content.Blocks) > 0 {
			block := content.Blocks[0]
			return fmt.Errorf(
				"%s: the state is kept in the cluster, so remove this %s block; to bring a state along, use \"terraform state "+
					"pull\" first and then \"kubectl bootstrap terraform state push\"",
				module.Position(block.DefRange),
				block.Type,
			)
		}
	}
	return nil
}

// addCalledModules finds modules outside the root's folder, such as ../modules/network.
func addCalledModules(loaded *module.Module, folders *[]string) error {
	for _, call := range loaded.Blocks.OfType("module") {
		source := module.Literal(call.Body, "source")
		if !module.IsLocalSource(source) {
			continue
		}
		dir := filepath.Join(loaded.Dir, source)
		folder, err := filepath.Abs(dir)
		if err != nil {
			return err
		}
		if slices.Contains(*folders, folder) {
			continue
		}
		*folders = append(*folders, folder)
		called, err := module.Load(dir)
		if errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("%s: the module's folder %s does not exist", module.Position(call.DefRange), dir)
		} else if err != nil {
			return err
		}
		if err := addCalledModules(called, folders); err != nil {
			return err
		}
	}
	return nil
}

func encodeVariables(values map[string]cty.Value) []byte {
	out := hclwrite.NewEmptyFile()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := values[name]
		if value.IsNull() {
			value = cty.NullVal(cty.DynamicPseudoType)
		}
		out.Body().SetAttributeValue(name, value)
	}
	return append([]byte{}, out.Bytes()...)
}

func relative(top, path string) string {
	name, _ := filepath.Rel(top, path)
	return filepath.ToSlash(name)
}

func isWithin(top, path string) bool {
	return filepath.IsLocal(relative(top, path))
}
