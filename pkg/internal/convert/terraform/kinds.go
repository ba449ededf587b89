package terraform

import (
	"maps"

	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/eval"
)

func (r *reader) tiller() fields {
	r.ignore("source", "version")
	tiller := fields{}
	copyTo(r, "tiller_namespace", tiller, "namespace", "kube-system")
	copyTo(r, "tiller_replicas", tiller, "replicas", 1)
	copyTo(r, "tiller_service_account", tiller, "serviceAccount", "tiller")
	copyTo(r, "tiller_image", tiller, "image", "gcr.io/kubernetes-helm/tiller") // which no longer exists
	copyTo(r, "tiller_version", tiller, "version", "")
	copyTo(r, "tiller_history", tiller, "history", 0)
	copyTo(r, "tiller_net_host", tiller, "netHost", true)
	for _, labels := range r.objects("tiller_node_selector") {
		r.copyLabels("tiller_node_selector", cty.ObjectVal(labels), tiller, "nodeSelector")
	}
	return fields{"name": "tiller", "tiller": tiller}
}

func (r *reader) olm() fields {
	r.ignore("source", "version")
	olm := fields{}
	copyTo(r, "olm_version", olm, "version", "")
	return fields{"name": "olm", "olm": olm}
}

func olmExports(eval.Arguments) cty.Value {
	return cty.ObjectVal(map[string]cty.Value{"subscription_resource": eval.Computed()})
}

func (r *reader) namespace() fields {
	r.ignore("wait_for_default_service_account", "timeouts")
	metadata := fields{}
	for _, given := range r.objects("metadata") {
		if name, ok := decode[string](r, "metadata", given["name"]); ok {
			metadata["name"] = name
		} else {
			r.fail("metadata", "needs a name")
		}
		r.copyLabels("metadata", given["labels"], metadata, "labels")
		r.copyLabels("metadata", given["annotations"], metadata, "annotations")
	}
	if _, ok := r.Arguments["metadata"]; !ok {
		r.fail("metadata", "is required")
	}
	name, _ := metadata["name"].(string)
	namespace := fields{"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
	return fields{"name": name + "-namespace", "manifests": fields{"objects": []any{namespace}}}
}

func namespaceExports(arguments eval.Arguments) cty.Value {
	metadata := map[string]cty.Value{
		"name":        eval.Computed(),
		"labels":      cty.EmptyObjectVal,
		"annotations": cty.EmptyObjectVal,
	}
	if items := itemsOf(arguments["metadata"].Value); len(items) == 1 && isObject(items[0]) {
		maps.Copy(metadata, items[0].AsValueMap())
	}
	metadata["uid"] = eval.Computed()
	return cty.ObjectVal(
		map[string]cty.Value{"id": metadata["name"], "metadata": cty.TupleVal([]cty.Value{cty.ObjectVal(metadata)})},
	)
}

func (r *reader) copyLabels(name string, value cty.Value, to fields, field string) {
	given, _ := decode[map[string]*string](r, name, value)
	labels := fields{}
	for key, text := range given {
		if text != nil {
			labels[key] = *text
		}
	}
	if len(labels) > 0 {
		to[field] = labels
	}
}
