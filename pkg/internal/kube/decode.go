package kube

import (
	"net/http"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// newDynamicClient returns client-go's dynamic client with a decoder that parses a reply once. Its own parses an object
// three times and a list five times, which counts for megabytes of CRDs.
func newDynamicClient(config *rest.Config, client *http.Client) (dynamic.Interface, error) {
	config = dynamic.ConfigFor(config)
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.NegotiatedSerializer = onePassSerializer{config.NegotiatedSerializer}
	restClient, err := rest.UnversionedRESTClientForConfigAndClient(config, client)
	if err != nil {
		return nil, err
	}
	return dynamic.New(restClient), nil
}

type onePassSerializer struct{ runtime.NegotiatedSerializer }

func (s onePassSerializer) DecoderToVersion(decoder runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return onePassDecoder{s.NegotiatedSerializer.DecoderToVersion(decoder, version)}
}

type onePassDecoder struct{ usual runtime.Decoder }

// Decode leaves errors, statuses and the events of a watch to the usual decoder.
func (d onePassDecoder) Decode(
	data []byte,
	defaults *schema.GroupVersionKind,
	into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	target, isUnstructured := into.(runtime.Unstructured)
	reply := &object.Object{}
	if !isUnstructured || json.Unmarshal(data, &reply.Object) != nil || reply.GetKind() == "" {
		return d.usual.Decode(data, defaults, into)
	}
	if list, isList := into.(*unstructured.UnstructuredList); isList {
		object.NameItems(reply.Object)
		list.SetUnstructuredContent(reply.Object)
		delete(list.Object, "items")
	} else {
		target.SetUnstructuredContent(reply.Object)
	}
	return into, new(reply.GroupVersionKind()), nil
}
