package bootstrap_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/bootstrap"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Bring the cluster of $KUBECONFIG to a file's state.
func ExampleApply() {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		panic(err)
	}
	file, err := spec.ReadFile("bootstrap.yaml")
	if err != nil {
		panic(err)
	}
	result, err := bootstrap.Apply(context.Background(), file, bootstrap.Options{
		Config: config,
		Vars:   map[string]any{"environment": "staging"},
		Log:    os.Stderr,
	})
	for _, step := range result.Steps {
		fmt.Println(step.Name, step.Action)
	}
	if err != nil {
		panic(err)
	}
}

// A file is checked before anything contacts a cluster.
func Example_mistakes() {
	_, err := spec.Read("bootstrap.yaml", strings.NewReader(`apiVersion: bootstrap/v1
kind: Bootstrap
name: platform
steps:
  - name: web
    release: {chart: ./web, atomik: true}
`))
	fmt.Println(err)
	// Output: bootstrap.yaml:6: unknown field "atomik"; did you mean "atomic"?
}

// A program can build the file itself, and use one step's output in another.
func ExamplePlan() {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		panic(err)
	}
	file := &spec.Bootstrap{Name: "platform", Steps: []spec.Step{
		{Name: "network", Terraform: &spec.Terraform{Dir: "network", Local: true}},
		{
			Name:    "shop",
			Release: &spec.Release{Chart: "./charts/shop", Values: map[string]any{"vpc": "${step.network.vpc_id}"}},
		},
	}}
	result, err := bootstrap.Plan(context.Background(), file, bootstrap.Options{Config: config})
	if err != nil {
		panic(err)
	}
	for _, step := range result.Steps {
		for _, change := range step.Changes {
			fmt.Println(step.Name, change.Object, change.Change)
		}
	}
}
