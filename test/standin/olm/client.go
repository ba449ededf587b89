package main

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// client talks JSON to the API server, until the process is told to end.
type client struct {
	ctx  context.Context
	rest *rest.RESTClient
}

func connect(ctx context.Context) (client, error) {
	config, err := rest.InClusterConfig()
	if err != nil {
		return client{}, err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	restClient, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	return client{ctx: ctx, rest: restClient}, err
}

func at(collection, namespace string, name ...string) string {
	version, resource, _ := strings.Cut(collection, " ")
	if namespace != "" {
		version = path.Join(version, "namespaces", namespace)
	}
	return path.Join(version, resource, path.Join(name...))
}

func (c client) read(request *rest.Request, into any) error {
	result := request.Do(c.ctx)
	if err := result.Error(); err != nil {
		return err
	}
	data, _ := result.Raw()
	return json.Unmarshal(data, into)
}

func (c client) get(path string, into any) error { return c.read(c.rest.Get().AbsPath(path), into) }

func list[T any](c client, path string) ([]T, error) {
	var all struct{ Items []T }
	err := c.get(path, &all)
	return all.Items, err
}

// each syncs every object of a collection, whatever becomes of the others.
func each[T any](c client, collection string, sync func(T) error) error {
	items, err := list[T](c, at(collection, ""))
	for _, item := range items {
		err = errors.Join(err, sync(item))
	}
	return err
}

func (c client) send(request *rest.Request, body any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return request.Body(data).Do(c.ctx).Error()
}

// create leaves an object that exists as it is.
func (c client) create(path string, body any) error {
	err := c.send(c.rest.Post().AbsPath(path).SetHeader("Content-Type", "application/json"), body)
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func (c client) patch(path string, patch fields) error {
	return c.send(c.rest.Patch(types.MergePatchType).AbsPath(path), patch)
}

func (c client) setStatus(collection string, o object, status any) error {
	return c.patch(at(collection, o.Namespace, o.Name, "status"), fields{"status": status})
}

func (c client) remove(path string) error {
	if err := c.rest.Delete().AbsPath(path).Do(c.ctx).Error(); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

func (c client) removeAll(path string, with labels.Set) error {
	return c.rest.Delete().AbsPath(path).Param("labelSelector", with.String()).Do(c.ctx).Error()
}
