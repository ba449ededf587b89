package main

import (
	"fmt"
	"hash/crc32"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// unreachable is the name of a CatalogSource whose pod runs, but cannot be reached, as in a cluster without DNS.
const unreachable = "unreachable"

// syncSources runs a pod for each CatalogSource, and reports whether it answers.
func (c client) syncSources() error {
	return each(c, catalogSources, func(source catalogSource) error {
		var pod corev1.Pod
		name := fmt.Sprintf("%s-%x", source.Name, crc32.ChecksumIEEE([]byte(source.Spec.Image)))
		if err := c.get(at(pods, source.Namespace, name), &pod); apierrors.IsNotFound(err) {
			return c.startSource(source, name)
		} else if err != nil {
			return err
		}

		state, address := "TRANSIENT_FAILURE", pod.Status.PodIP+":50051"
		if source.Name == unreachable {
			// OLM goes by the Service's name, and alternates between two states while it tries again.
			address = source.Name + "." + source.Namespace + ".svc:50051"
			if time.Now().Unix()%2 == 0 {
				state = "CONNECTING"
			}
		} else if pod.Status.Phase == corev1.PodRunning {
			if _, err := fetchCatalog(address); err == nil {
				state = "READY"
			}
		}
		if seen := source.Status.ConnectionState; seen.LastObservedState == state && seen.Address == address {
			return nil
		}
		return c.setStatus(catalogSources, source.object,
			fields{"connectionState": fields{"lastObservedState": state, "address": address}})
	})
}

func (c client) startSource(source catalogSource, name string) error {
	labels := map[string]string{"olm.catalogSource": source.Name}
	if err := c.removeAll(at(pods, source.Namespace), labels); err != nil {
		return err
	}
	return c.create(at(pods, source.Namespace), corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels, OwnerReferences: source.asOwner()},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name:  "registry-server",
			Image: source.Spec.Image,
			// OLM would pull a tag every time. Never keeps the tests off the network.
			ImagePullPolicy: corev1.PullNever,
			SecurityContext: &corev1.SecurityContext{
				RunAsNonRoot:             new(true),
				AllowPrivilegeEscalation: new(false),
				Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
		}}},
	})
}

// checkSources fails while any catalog that a namespace can use is away: OLM then resolves nothing there.
func (c client) checkSources(namespace string) error {
	return each(c, catalogSources, func(source catalogSource) error {
		if source.serves(namespace) && source.Status.ConnectionState.LastObservedState != "READY" {
			return fmt.Errorf("failed to populate resolver cache from source %s/%s", source.Name, source.Namespace)
		}
		return nil
	})
}

func (s catalogSource) serves(namespace string) bool {
	return s.Namespace == "olm" || s.Namespace == namespace || namespace == metav1.NamespaceAll
}

// packages returns what a source offers, which is nothing while it does not answer.
func (s catalogSource) packages() []operatorPackage {
	if s.Status.ConnectionState.LastObservedState != "READY" {
		return nil
	}
	packages, _ := fetchCatalog(s.Status.ConnectionState.Address)
	return packages
}
