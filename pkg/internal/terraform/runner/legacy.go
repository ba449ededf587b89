package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/state"
)

// RefuseLegacyState fails, with the steps to take, for a state that OpenTofu and Terraform 0.14 or later cannot use.
// It is not upgraded unasked: only the user knows where each provider comes from, and which version can read the rest.
func RefuseLegacyState(file *state.File, namespace, stateName string) error {
	if len(file.LegacyProviders) == 0 {
		return nil
	}
	target := fmt.Sprintf("-n %s %s", namespace, strings.TrimSuffix(stateName, ".tf-state"))
	lines := []string{
		"the state is from Terraform 0.12 or older, and its provider addresses have no namespace. Upgrade them in an " +
			"empty folder, with each provider's own source if that is not hashicorp:",
		"  kubectl bootstrap terraform state pull " + target + " > terraform.tfstate",
	}
	for _, name := range file.LegacyProviders {
		lines = append(lines, fmt.Sprintf("  tofu state replace-provider -auto-approve -- -/%s hashicorp/%[1]s", name))
	}
	lines = append(lines, "  kubectl bootstrap terraform state push "+target+" terraform.tfstate",
		"The old state stays as the backup. If it is from Terraform 0.11, the next apply needs provider versions that can "+
			"still read it.")
	return &FinalError{errors.New(strings.Join(lines, "\n"))}
}

// readsLegacyState reports whether the program on PATH is an old Terraform, which upgrades the addresses itself.
func readsLegacyState(ctx context.Context, dir string) bool {
	program, err := FindProgram()
	if err != nil {
		return false
	}
	tf, err := tfexec.NewTerraform(dir, program)
	if err != nil {
		return false
	}
	version, _, err := tf.Version(ctx, false)
	return err == nil && version.Segments()[0] == 0 && version.Segments()[1] < 14
}
