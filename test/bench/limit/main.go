// Command limit does the least that any installer must: it creates the objects
// of some releases, one after the other, and watches for each Deployment to be ready.
//
//	limit NAMESPACE TEMPLATE CHAIN...
//
// A chain is the names of releases, joined by commas. Chains run side by side.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/template"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

type installer struct {
	client    dynamic.Interface
	namespace string
	objects   *template.Template
}

func run(ctx context.Context, args []string) error {
	if len(args) < 3 {
		return errors.New("usage: limit NAMESPACE TEMPLATE CHAIN [CHAIN...]")
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	config.QPS = -1
	i := installer{namespace: args[0]}
	if i.client, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	if i.objects, err = template.ParseFiles(args[1]); err != nil {
		return err
	}
	chains, ctx := errgroup.WithContext(ctx)
	for _, chain := range args[2:] {
		chains.Go(func() error {
			for name := range strings.SplitSeq(chain, ",") {
				if err := i.install(ctx, name); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
			}
			return nil
		})
	}
	return chains.Wait()
}

func (i installer) install(ctx context.Context, name string) error {
	var manifest strings.Builder
	if err := i.objects.Execute(&manifest,
		map[string]map[string]string{"Release": {"Name": name}, "Values": {"greeting": "hello"}}); err != nil {
		return err
	}
	for document := range strings.SplitSeq(manifest.String(), "---\n") {
		obj := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(document), obj); err != nil {
			return err
		}
		resource, _ := meta.UnsafeGuessKindToResource(obj.GroupVersionKind())
		client := i.client.Resource(resource).Namespace(i.namespace)
		created, err := client.Create(ctx, obj, metav1.CreateOptions{})
		if err == nil && obj.GetKind() == "Deployment" {
			err = awaitAvailable(ctx, client, created)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func awaitAvailable(
	ctx context.Context,
	client dynamic.ResourceInterface,
	deployment *unstructured.Unstructured,
) error {
	stream, err := client.Watch(
		ctx,
		metav1.SingleObject(metav1.ObjectMeta{Name: deployment.GetName(), ResourceVersion: deployment.GetResourceVersion()}),
	)
	if err != nil {
		return err
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		if live, ok := event.Object.(*unstructured.Unstructured); ok {
			if available, _, _ := unstructured.NestedInt64(live.Object, "status", "availableReplicas"); available > 0 {
				return nil
			}
		}
	}
	return errors.New("the watch ended early")
}
