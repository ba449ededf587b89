// Package state keeps a Terraform state in a Secret or a ConfigMap.
package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/uuid"
)

// File is what this program reads of a state.
type File struct {
	Lineage string
	Serial  uint64
	Outputs map[string]Output
	// Resources holds a checksum of each managed resource's attributes, by its address.
	Resources map[string]string
	// Sensitive holds the texts that are marked as sensitive in some attribute. Another one may have them unmarked.
	Sensitive []string
	// LegacyProviders names, in order, the providers whose addresses are those of Terraform 0.12 or older.
	LegacyProviders []string
}

// Output is a root module's output.
type Output struct {
	Value     json.RawMessage `json:"value"`
	Sensitive bool            `json:"sensitive"`
}

// Decoded returns the value with its numbers as they are written.
func (o Output) Decoded() (value any) {
	decoder := json.NewDecoder(bytes.NewReader(o.Value))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // Parse has accepted it
	return value
}

type document struct {
	Version   int               `json:"version"`
	Lineage   string            `json:"lineage"`
	Serial    uint64            `json:"serial"`
	Outputs   map[string]Output `json:"outputs"`
	Resources []struct {
		Module    string `json:"module"`
		Mode      string `json:"mode"`
		Type      string `json:"type"`
		Name      string `json:"name"`
		Provider  string `json:"provider"`
		Instances []struct {
			Key        json.RawMessage `json:"index_key"`
			Attributes json.RawMessage `json:"attributes"`
			Sensitive  json.RawMessage `json:"sensitive_attributes"`
		} `json:"instances"`
	} `json:"resources"`
	// Modules is where Terraform 0.11 and older kept everything.
	Modules []struct {
		Path      []string                   `json:"path"`
		Outputs   map[string]Output          `json:"outputs"`
		Resources map[string]json.RawMessage `json:"resources"`
	} `json:"modules"`
}

// Parse reads a state. No text at all is the state of nothing; a torn one is an error.
func Parse(text []byte) (*File, error) {
	file := &File{Resources: map[string]string{}}
	if IsEmpty(text) {
		return file, nil
	}
	var d document
	if err := json.Unmarshal(text, &d); err != nil {
		return nil, fmt.Errorf("not a whole Terraform state: %w", err)
	}
	if d.Version < 2 || d.Version > 4 {
		return nil, errors.New("not a Terraform state of format 2, 3 or 4")
	}
	file.Lineage, file.Serial, file.Outputs = d.Lineage, d.Serial, d.Outputs
	for _, resource := range d.Resources {
		file.noteProvider(resource.Provider, resource.Type)
		for _, instance := range resource.Instances {
			address := strings.TrimPrefix(resource.Module+"."+resource.Type+"."+resource.Name, ".")
			if instance.Key != nil {
				address += "[" + string(instance.Key) + "]"
			}
			file.Sensitive = append(file.Sensitive, markedTexts(instance.Attributes, instance.Sensitive)...)
			if resource.Mode != "data" {
				file.Resources[address] = checksum(compact(instance.Attributes))
			}
		}
	}
	for i, module := range d.Modules {
		if i == 0 {
			file.Outputs = module.Outputs
		}
		prefix := strings.TrimPrefix(strings.TrimPrefix(strings.Join(module.Path, ".module.")+".", "root"), ".")
		for name, attributes := range module.Resources {
			var resource struct{ Provider, Type string }
			_ = json.Unmarshal(attributes, &resource) // Terraform reports what else is wrong with it
			file.noteProvider(resource.Provider, resource.Type)
			if !strings.HasPrefix(name, "data.") {
				file.Resources[prefix+name] = checksum(compact(attributes))
			}
		}
	}
	return file, nil
}

// IsEmpty tells whether text stands for no state.
func IsEmpty(text []byte) bool {
	return len(bytes.TrimSpace(text)) == 0
}

// Blank returns a state with no resources. Started from no state at all,
// OpenTofu leaves the first resource out of what it writes during a run.
func Blank() []byte {
	return fmt.Appendf(nil,
		`{"version":4,"terraform_version":"1.0.0","serial":0,"lineage":%q,"outputs":{},"resources":[]}`, uuid.NewUUID())
}

// CheckSuccessor fails unless next continues current, as "terraform state push" checks it.
func CheckSuccessor(current, next []byte) error {
	from, err := Parse(current)
	if err != nil {
		return fmt.Errorf("the stored state is %w", err)
	}
	to, err := Parse(next)
	switch {
	case err != nil:
		return err
	case len(from.Resources) == 0 && len(from.Outputs) == 0 && from.Lineage != to.Lineage:
		return nil
	case from.Lineage != to.Lineage:
		return fmt.Errorf("its lineage is %q and the stored state's is %q, so it describes other infrastructure", to.Lineage,
			from.Lineage)
	case to.Serial < from.Serial:
		return fmt.Errorf("its serial %d is older than the stored state's, %d", to.Serial, from.Serial)
	case to.Serial == from.Serial && !bytes.Equal(compact(current), compact(next)):
		return fmt.Errorf("it differs from the stored state but has the same serial, %d", to.Serial)
	}
	return nil
}

func compact(text []byte) []byte {
	var out bytes.Buffer
	_ = json.Compact(&out, text) // Parse has accepted it
	return out.Bytes()
}
