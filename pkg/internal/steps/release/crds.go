package release

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/patch"
)

func isCRDHook(hook *helm.Hook) bool { return slices.Contains(hook.Events, helm.HookCRDInstall) }

// chartCRDs returns what is in the crds/ folders of a chart and its enabled subcharts, unless those are skipped.
func (r *Release) chartCRDs(
	ctx context.Context,
	env *engine.Env,
	loaded *helm.Chart,
	patches *patch.Pass,
) (crds []*object.Object, err error) {
	if r.spec.SkipCRDs {
		return nil, nil
	}
	for _, file := range loaded.CRDObjects() {
		found, err := object.Parse(file.Filename, file.File.Data)
		if err != nil {
			return nil, err
		}
		crds = addNew(crds, found...)
	}
	if patches.IsEmpty() || len(crds) == 0 {
		return env.Mirrors.Apply(crds), nil
	}
	target, err := helm.NewTarget(ctx, env.Cluster, env.Offline, nil)
	if err != nil {
		return nil, err
	}
	crds, err = patches.Apply(crds, target.Placer(r.spec.Namespace, crds))
	return env.Mirrors.Apply(crds), err
}

// withCRDHooks adds the crd-install hooks to crds. A chart for both Helms has each CRD in both places.
func (r *Release) withCRDHooks(
	ctx context.Context,
	crds []*object.Object,
	loaded *helm.Chart,
	hooks []*helm.Hook,
) (_ []*object.Object, err error) {
	if r.spec.DisableCRDHooks || (r.spec.SkipCRDs && len(loaded.CRDObjects()) > 0) {
		return crds, nil
	}
	for _, hook := range hooks {
		if !isCRDHook(hook) {
			continue
		}
		found, err := object.Parse(hook.Path, []byte(hook.Manifest))
		if err != nil {
			return nil, err
		}
		crds = addNew(crds, found...)
		for i, crd := range crds {
			if crd.GetName() == hook.Name &&
				crd.GroupVersionKind() == v1beta1.SchemeGroupVersion.WithKind("CustomResourceDefinition") {
				if crds[i], err = modernize(ctx, crd); err != nil {
					return nil, fmt.Errorf("%s: converting the CRD to v1: %w", hook.Path, err)
				}
			}
		}
	}
	return crds, nil
}

// addNew appends the objects that crds does not have yet. Subcharts often share some.
func addNew(crds []*object.Object, found ...*object.Object) []*object.Object {
	for _, crd := range found {
		if !slices.Contains(object.RefsOf(crds), object.RefOf(crd)) {
			crds = append(crds, crd)
		}
	}
	return crds
}

// modernize converts a CRD from the API that Helm 2 charts use, and that no supported cluster serves.
func modernize(ctx context.Context, obj *object.Object) (*object.Object, error) {
	old := object.As[v1beta1.CustomResourceDefinition](obj)
	v1beta1.SetObjectDefaults_CustomResourceDefinition(old)
	if *old.Spec.PreserveUnknownFields {
		// In v1 a schema prunes what it does not name, which would lose users' data.
		progress.Warn(ctx, "%s is a v1beta1 CRD; it is applied as v1, accepting any field", object.RefOf(obj))
		old.Spec.PreserveUnknownFields = new(false)
		old.Spec.Validation = &v1beta1.CustomResourceValidation{
			OpenAPIV3Schema: &v1beta1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
		}
		for i := range old.Spec.Versions {
			old.Spec.Versions[i].Schema = nil
		}
	}
	var neutral apiextensions.CustomResourceDefinition
	if err := v1beta1.Convert_v1beta1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(old, &neutral,
		nil); err != nil {
		return nil, err
	}
	var modern apiextensionsv1.CustomResourceDefinition
	err := apiextensionsv1.Convert_apiextensions_CustomResourceDefinition_To_v1_CustomResourceDefinition(&neutral,
		&modern, nil)
	modern.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	return object.From(&modern), err
}
