package cmd

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// ignoreDriftFlag adds each use of --ignore-drift to a step.
type ignoreDriftFlag struct{ step *spec.Step }

func addIgnoreDrift(flags *pflag.FlagSet, step *spec.Step) {
	flags.Var(ignoreDriftFlag{step}, "ignore-drift",
		"Let a field keep its value in the cluster, as in deployment/web=/spec/replicas; repeat it for more")
	nameValue(flags, "ignore-drift", "TYPE/NAME=POINTER")
}

func (f ignoreDriftFlag) Set(text string) error {
	object, pointer, found := strings.Cut(text, "=/")
	if kind, name, _ := strings.Cut(object, "/"); !found || kind == "" || name == "" || strings.Contains(name, "/") {
		return errors.New("write TYPE/NAME=POINTER with a JSON pointer, as in deployment/web=/spec/replicas")
	}
	f.step.IgnoreDrift = append(f.step.IgnoreDrift, spec.IgnoreDrift{Object: object, Paths: []string{"/" + pointer}})
	return nil
}

func (ignoreDriftFlag) String() string { return "" }

// Type tells shell completion that the flag may be repeated.
func (ignoreDriftFlag) Type() string { return "stringArray" }
