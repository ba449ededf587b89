package spec

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Run is a program that runs on the user's machine, with a KUBECONFIG for the run's cluster. No shell is involved.
type Run struct {
	Name      string            `json:"name,omitempty" help:"The name under which its state is stored, if not the step's. Set it to keep the state through a rename"`
	Command   []string          `json:"command,omitempty" help:"The program and its arguments. It runs in every apply, unless there is an unless"`
	Unless    []string          `json:"unless,omitempty" help:"A program that exits with 0 if there is nothing to do. A plan runs it too, so it must change nothing"`
	Destroy   []string          `json:"destroy,omitempty" help:"The program that undoes the command when the step is removed. It gets the step's outputs on stdin"`
	Env       map[string]string `json:"env,omitempty" help:"Further environment variables for all three"`
	Dir       string            `json:"dir,omitempty" path:"true" help:"The folder in which they run, if not the file's"`
	Namespace string            `json:"namespace,omitempty" help:"The namespace of the context that they get"`
	Outputs   bool              `json:"outputs,omitempty" help:"Take the step's outputs from the JSON object that the command prints"`
	Sensitive bool              `json:"sensitive,omitempty" help:"Keep those outputs out of all output"`
}

func (r *Run) setDefaults(step *Step) { r.Name = cmp.Or(r.Name, step.Name) }

func (r *Run) validate(check *checker) {
	check.dnsLabel("name", r.Name)
	check.dnsLabel("namespace", r.Namespace)
	check.program("command", r.Command)
	check.program("unless", r.Unless)
	check.program("destroy", r.Destroy)
	check.require(r.Outputs || !r.Sensitive, "sensitive", "is about the outputs, so it needs outputs: true")
	for _, name := range slices.Sorted(maps.Keys(r.Env)) {
		check.valid("env", name, validation.IsRelaxedEnvVarName)
		check.require(name != "KUBECONFIG", "env", "KUBECONFIG is set for the cluster of the run")
	}
}

func (c *checker) program(field string, arguments []string) {
	c.require(len(arguments) == 0 || arguments[0] != "", field, "names no program")
}
