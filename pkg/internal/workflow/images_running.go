package workflow

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/images"
)

// UnlistedImages returns the images that the cluster's pods have and the file does not, with or without imageMirrors.
func (w *Workflow) UnlistedImages(ctx context.Context) ([]Image, error) {
	ofFile := imageUses{}
	if err := w.findImages(ctx, ofFile); err != nil {
		return nil, err
	}
	known := sets.KeySet(ofFile)
	for _, uses := range ofFile {
		for _, use := range uses {
			known.Insert(use.Mirrored)
		}
	}
	pods, err := w.runningPods(ctx)
	if err != nil {
		return nil, err
	}
	unlisted := imageUses{}
	for _, pod := range pods {
		for _, found := range images.Find(pod) {
			ref, err := images.Parse(found.Text)
			// An admission webhook may have added the digest of the tag.
			byTag := images.Reference{Registry: ref.Registry, Repository: ref.Repository, Tag: ref.Tag}
			if err != nil || found.IsGuess || known.Has(ref.String()) || (ref.Tag != "" && known.Has(byTag.String())) {
				continue
			}
			unlisted[ref.String()] = append(unlisted[ref.String()],
				ImageUse{Object: object.RefOf(pod).String(), Namespace: pod.GetNamespace(), Field: found.Field})
		}
	}
	return unlisted.sorted(), nil
}

func (w *Workflow) runningPods(ctx context.Context) ([]*object.Object, error) {
	if err := w.session.useContextOf(w.loaded); err != nil {
		return nil, err
	}
	if err := w.session.Connect(ctx); err != nil {
		return nil, err
	}
	if err := w.requireCluster(ctx); err != nil {
		return nil, err
	}
	pods, err := w.runner.Cluster.List(ctx, corev1.SchemeGroupVersion.WithKind(object.Pod), metav1.NamespaceAll,
		metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	if err != nil {
		return nil, fmt.Errorf("listing the pods of all namespaces: %w", err)
	}
	return pods, nil
}
