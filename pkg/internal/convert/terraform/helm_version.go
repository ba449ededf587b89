package terraform

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/charts"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/release"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// chooseHelm gives a release helmVersion: 4 if that is sure to render what Terraform's Helm 3 does. It returns the
// names of the other releases. Only a local chart can tell, since a conversion downloads nothing.
func chooseHelm(dir string, converted []byte, steps []any) (onHelm3 []string) {
	file, err := spec.Read("as converted", bytes.NewReader(converted))
	if err != nil {
		return nil // Whoever uses the file gets this error.
	}
	for i, step := range file.Steps {
		written, _ := steps[i].(fields)
		switch settings, isRelease := written["release"].(fields); {
		case !isRelease:
		case sameInBothHelms(dir, step):
			settings["helmVersion"] = 4
		default:
			onHelm3 = append(onHelm3, step.Name)
		}
	}
	return onHelm3
}

func sameInBothHelms(dir string, step spec.Step) bool {
	step.SetDefaults()
	settings.AnchorPaths(&step, func(string) string { return dir })
	local := *step.Release
	chart := local.Chart
	if !filepath.IsAbs(chart) {
		chart = filepath.Join(dir, chart)
	}
	isURL := func(name string) bool { return strings.Contains(name, "://") }
	if _, err := os.Stat(chart); err != nil || local.Repository != "" || slices.ContainsFunc(local.ValuesFiles, isURL) {
		return false
	}
	// Each of these may download something.
	local.DependencyUpdate, local.Lint, local.SkipSchemaValidation = false, false, true
	helm.MuteLog()
	ctx, env := progress.Muted(context.Background()), &engine.Env{Secrets: &redact.Redactor{}}
	component := release.New(local, release.Inputs{Charts: charts.NewFinder(), DirOf: func(string) string { return dir }})
	return component.Load(ctx, env) == nil && component.SameInBothVersions(ctx, env)
}
