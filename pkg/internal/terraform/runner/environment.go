package runner

import (
	"context"
	"fmt"
	"os"
	"regexp"

	"github.com/hashicorp/terraform-exec/tfexec"
)

// refuseOtherState fails if the environment would make Terraform use another state file than the one that is saved.
// It would then make everything twice, and forget it. TF_WORKSPACE is no danger: terraform-exec unsets it.
func refuseOtherState(ctx context.Context, tf *tfexec.Terraform) error {
	for _, name := range []string{"TF_CLI_ARGS", "TF_CLI_ARGS_plan", "TF_CLI_ARGS_apply"} {
		if found := regexp.MustCompile(
			`(?:^|[\s"'])(--?state(?:-out)?)\b`,
		).FindStringSubmatch(os.Getenv(name)); found != nil {
			return fmt.Errorf("%s has %s, but the state is kept in the cluster: take it out", name, found[1])
		}
	}
	if os.Getenv("TF_DATA_DIR") == "" {
		return nil
	}
	selected, err := tf.WorkspaceShow(ctx)
	if err != nil {
		return failure(ctx, "workspace show", err)
	}
	if selected != "default" {
		return fmt.Errorf("TF_DATA_DIR selects the workspace %q, but only the default one is kept in the cluster: unset it",
			selected)
	}
	return nil
}
