package cmd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/workflow"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// isTerraform tells whether -f names Terraform files. In a folder, a bootstrap file wins.
func isTerraform(path string) bool {
	entries, err := os.ReadDir(path)
	if err != nil {
		return module.IsConfiguration(path)
	}
	return bootstrapFileIn(path) == "" &&
		slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return module.IsConfiguration(entry.Name()) })
}

// readTerraform converts Terraform files in memory, and sets the options that go with them.
func (s *session) readTerraform(
	ctx context.Context,
	flags *fileFlags,
	options *workflow.Options,
) (*spec.Bootstrap, error) {
	if flags.destroys || options.Prune || len(options.Forget) > 0 {
		return nil, fmt.Errorf(
			"no record is kept of Terraform files, so nothing can be removed: use the file from `kubectl bootstrap convert %s`",
			flags.path,
		)
	}
	settings, err := conversionOptions(flags.variables, flags.inputs)
	if err != nil {
		return nil, err
	}
	settings.ToRun = true
	conversion, err := terraform.Convert(flags.path, settings)
	if err != nil {
		return nil, err
	}
	if unsupported := strings.Join(conversion.Unsupported, "\n"); unsupported != "" && !flags.skipUnsupported {
		if s.Mode == engine.Apply {
			return nil, fmt.Errorf("only Terraform can apply these; pass --skip-unsupported to go on without them:\n%s",
				unsupported)
		}
		progress.Warn(ctx, "only Terraform can apply these, so apply needs --skip-unsupported:\n%s", unsupported)
	}
	for _, warning := range conversion.Warnings {
		progress.Warn(ctx, "%s", warning)
	}
	if err := s.follow(conversion.Cluster); err != nil && s.Mode != engine.Render {
		return nil, err
	}

	file, err := spec.Read("as converted", bytes.NewReader(conversion.File))
	if err != nil {
		return nil, errors.Join(err, errors.New("`kubectl bootstrap convert` prints these lines"))
	}
	file.Dir, options.Variables.Values, options.NoRecord = conversion.Dir, conversion.Secrets, true
	return file, nil
}

// follow takes the providers' cluster where the flags name none. The kubeconfig must not have been read yet.
func (a *app) follow(cluster terraform.Cluster) error {
	c := a.connection
	if *c.flags.APIServer != "" {
		return nil
	}
	if cluster.Unresolved != "" && *c.flags.Context == "" {
		return fmt.Errorf("%s, and the current context may be another cluster: pass --context", cluster.Unresolved)
	}
	// Helm turns --kubeconfig, which wins over the providers, into the variable, which does not.
	named := os.Getenv("KUBECONFIG")
	if a.name == ui.UnderHelm && named != "" && cluster.Kubeconfig != "" && !sameFile(named, cluster.Kubeconfig) {
		return fmt.Errorf(
			"the providers use the kubeconfig %s and Helm uses %s; pass the first as --kubeconfig, or use the file from "+
				"`kubectl bootstrap convert`",
			cluster.Kubeconfig,
			named,
		)
	}
	*c.flags.KubeConfig = cmp.Or(*c.flags.KubeConfig, cluster.Kubeconfig)
	*c.flags.Context = cmp.Or(*c.flags.Context, cluster.Context)
	return nil
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
