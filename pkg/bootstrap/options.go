package bootstrap

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/workflow"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Options say where and how to run. Only Config is required. Later releases add fields, so name them in struct
// literals.
type Options struct {
	// Config is how to reach the cluster. Its Timeout bounds each request, but no watch.
	// Its RateLimiter, if set, takes the place of the plugin's own.
	Config *rest.Config
	// Context names the cluster in the report, and to requireCluster.
	Context string
	// WaitForCluster is how long to wait for a cluster that is still starting.
	WaitForCluster time.Duration

	// Environment picks one of the file's environments. If that names a context, Context must be the same.
	Environment string
	// PreviousEnvironment lets the run take over the record of that environment, as after renaming it.
	PreviousEnvironment string
	// Vars gives variables their values: anything that encoding/json can encode.
	// A name with dots sets one key of a map.
	Vars map[string]any
	// VarFiles are YAML or JSON files of variables. Later ones win, and Vars wins over all.
	VarFiles []string

	// Bundle, if set, is the path of a file from bundle create. Every source comes from there, and none is downloaded.
	Bundle string
	// Only, if set, names the steps to run, with what they need.
	Only []string
	// Selectors, if set, are label selectors in kubectl's syntax. A step that any of them matches runs, with what it
	// needs.
	Selectors []string
	// NoNeeds leaves out what the selected steps need. In Destroy, it lets steps go that others still need.
	NoNeeds bool
	// Skip names steps to leave out. Their dependents run.
	Skip []string
	// Prune makes Apply remove the steps that have left the file, without asking.
	Prune bool
	// Forget makes Apply drop these steps, which have left the file, from its record, and remove nothing.
	Forget []string
	// Concurrency is how many steps may run at once. 0 means the command's default.
	Concurrency int
	// Wait and Timeout, unless nil, take the place of every step's own. A timeout of 0 is none.
	Wait    *bool
	Timeout *spec.Duration
	// FailFast, unless 0, ends a wait once a pod has been failing for that long.
	FailFast time.Duration

	// Force overrides the refusals of tiller, olm and operator steps.
	Force bool
	// Unlock overrides a revision that helm left pending, and Terraform's lock.
	Unlock bool
	// AllowDataLoss permits deleting PersistentVolumeClaims, and CRDs and namespaces that hold what belongs to others.
	AllowDataLoss bool
	// StrictValues fails a release, and does not only warn, if one of its values has no effect.
	StrictValues bool

	// Log, if set, gets the lines that the command would print as it runs. Their wording may change.
	Log io.Writer
}

func (o Options) setup(mode engine.Mode) workflow.Setup {
	log := o.Log
	if log == nil {
		log = io.Discard
	}
	return workflow.Setup{
		Options: engine.Options{
			Mode:          mode,
			Force:         o.Force,
			Unlock:        o.Unlock,
			AllowDataLoss: o.AllowDataLoss,
			StrictValues:  o.StrictValues,
			FailFast:      o.FailFast,
			ForAllSteps:   engine.Waiting{Wait: o.Wait, Timeout: o.Timeout},
		},
		Results: log,
		Log:     log,
		UseContext: func(name string) error {
			if name != o.Context {
				return fmt.Errorf("and Options.Context is %q", o.Context)
			}
			return nil
		},
		Connect: func(ctx context.Context) (string, *kube.Cluster, error) {
			cluster, err := kube.New(o.Context, o.Config)
			if err == nil {
				err = cluster.Reach(ctx, o.WaitForCluster)
			}
			return o.Context, cluster, err
		},
	}
}

func (o Options) forWorkflow() (workflow.Options, error) {
	options := workflow.Options{
		Only: o.Only, Selectors: o.Selectors, NoNeeds: o.NoNeeds, Skip: o.Skip, Prune: o.Prune, Forget: o.Forget,
		Concurrency: o.Concurrency, PreviousEnvironment: o.PreviousEnvironment, Bundle: o.Bundle,
	}
	options.Environment, options.Variables.Files = o.Environment, o.VarFiles
	// References and masking look only into the maps and lists that JSON has.
	data, err := json.Marshal(o.Vars)
	if err != nil {
		return options, fmt.Errorf("encoding Vars: %w", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&options.Variables.Values)
	return options, err
}
