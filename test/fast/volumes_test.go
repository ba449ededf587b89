package fast

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// statefulSet returns the StatefulSet db, whose claim template is data. spec adds to its fields.
func statefulSet(size, spec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: { %s,
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: 'db:1'}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce],
    resources: {requests: {storage: %s}}}}]}}`, join("serviceName: db, selector: {matchLabels: {app: db}}", spec), size)
}

// installClass writes the StorageClass that has the name of the test's namespace.
func (s step) installClass(expands bool) {
	s.Apply(fmt.Sprintf("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s}, "+
		"provisioner: example.com/none, allowVolumeExpansion: %t}", s.Namespace, expands))
}

// bindClaims stands in for the controllers that create a StatefulSet's claims and bind them.
func (s step) bindClaims(size string, names ...string) {
	claims := s.Client.CoreV1().PersistentVolumeClaims(s.Namespace)
	for _, name := range names {
		storage := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)}
		made, err := claims.Create(s.t.Context(), &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: corev1.PersistentVolumeClaimSpec{
				StorageClassName: &s.Namespace, VolumeName: name, Resources: corev1.VolumeResourceRequirements{Requests: storage},
				AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			},
		}, metav1.CreateOptions{})
		require.NoError(s.t, err)
		made.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: storage}
		_, err = claims.UpdateStatus(s.t.Context(), made, metav1.UpdateOptions{})
		require.NoError(s.t, err)
	}
}

// orphanForDeletedSets stands in for the garbage collector, which lets a StatefulSet go once its dependents are
// orphans. It fails the test if one is deleted in any other way, which could take its claims along.
func (s step) orphanForDeletedSets() {
	sets := s.Client.AppsV1().StatefulSets(s.Namespace)
	events, err := sets.Watch(s.t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	require.NoError(s.t, err)
	done := make(chan struct{})
	s.t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for event := range events.ResultChan() {
			set, isSet := event.Object.(*appsv1.StatefulSet)
			orphans := isSet && slices.Contains(set.Finalizers, metav1.FinalizerOrphanDependents)
			if event.Type == watch.Deleted {
				assert.True(s.t, orphans, "the StatefulSet was deleted with its dependents")
			} else if orphans {
				_, _ = sets.Patch(s.t.Context(), set.Name, types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`),
					metav1.PatchOptions{})
			}
		}
	}()
}

func (s step) sizes() string {
	return s.Get("{range .items[*]}{.metadata.name}={..spec.resources.requests.storage} {end}", "sts,pvc")
}

func TestAStatefulSetsClaimsGrow(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		write := func(size, spec string) {
			f.writeSteps(f.stepOf(kind, "app", "recreate: [sts/db]", configMap("first", "a: a"+size), statefulSet(size, spec)))
		}
		f.orphanForDeletedSets()
		f.installClass(false)
		write("2Gi", "")
		f.apply().OK()
		f.bindClaims("2Gi", "data-db-0", "data-db-7", "data-db-backup", "data-db-1-0")
		f.bindClaims("9Gi", "data-db-1")

		write("1Gi", "")
		f.assertRefused("the claim template data would shrink from 2Gi to 1Gi")
		write("3Gi", "")
		f.assertRefused("data-db-7 cannot grow to 3Gi, which needs allowVolumeExpansion in its StorageClass")
		f.installClass(true)
		f.Eventually("admission knows the new class", func() bool { return f.plan().Run().ExitCode == 0 })
		assert.Contains(t, f.plan().OK().Stdout, "statefulset.apps/db will be deleted and created anew; its pods and claims")
		f.assertSurvives(func() {
			assertWritesArePlanned(t, f.reportOn(f.plan("--out=saved.json")), f.AuditedWrites(f.applySaved()))
		}, "pvc/data-db-0", "pvc/data-db-7")
		assert.Equal(t, "db=3Gi data-db-0=3Gi data-db-1=9Gi data-db-1-0=2Gi data-db-7=3Gi data-db-backup=2Gi ", f.sizes())
		f.assertNoWrites()

		f.Apply(claim("data-db-2", ""))
		write("4Gi", "")
		f.assertRefused("data-db-2 cannot grow to 4Gi, since it is not bound")
	})
}

func TestAStatefulSetMustBeAbleToGoOnWithItsPodsAndClaims(t *testing.T) {
	s := newManifests(t)
	s.recreating("sts/db")
	const deletes = "persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}"
	s.write(statefulSet("1Gi", "replicas: 2")).converge()
	s.write(statefulSet("2Gi", deletes)).assertRefused("it has 2 replicas and the input 1, so whenScaled: Delete")

	s.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: db-0, labels: {app: db}, ownerReferences: [{apiVersion: apps/v1,
  kind: StatefulSet, name: db, controller: true, uid: ` + s.uidOf("sts/db") + `}]}, spec: {containers: [{name: main,
  image: 'db:1'}], volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}]}}`)
	s.write(strings.ReplaceAll(statefulSet("1Gi", ""), "app: db", "app: other")).
		assertRefused("the new selector does not match pod/db-0")
	s.write(strings.Replace(statefulSet("1Gi", ""), "name: data", "name: logs", 1)).
		assertRefused("cannot get a volume for the new claim template logs")
}

func TestARollbackRecreatesWhatTheUpgradeDid(t *testing.T) {
	s := newRelease(t)
	s.orphanForDeletedSets()
	s.installClass(true)
	flags := s.recreating("sts/db", "cm/fixed")
	s.write(statefulSet("1Gi", ""), immutable(configMap("fixed", "a: old"))).converge()
	s.bindClaims("1Gi", "data-db-0")

	// Nothing makes the StatefulSet ready here, and a file can exempt it.
	s.isRelease = false
	s.writeSteps("{name: app, noWait: [sts/db], recreate: [sts/db, cm/fixed], release: {chart: ./chart, atomic: true}}")
	upgrade := []string{statefulSet("2Gi", ""), immutable(configMap("fixed", "a: new"))}
	s.write(append(upgrade, job("check", "helm.sh/hook: post-upgrade"))...)
	file{s}.save()
	run := file{s}.applySaved().Start()
	s.failJob("check")
	result := run.Wait()
	assert.Contains(t, result.Stderr, "Rolled back to revision 1")
	assert.Contains(t, result.Stderr, "have grown to 2Gi stay so")
	assert.Equal(t, "db=1Gi data-db-0=2Gi old", s.sizes()+s.Get("{.data.a}", "cm/fixed"))

	s.isRelease = true
	s.write(upgrade...).converge(flags...)
	assert.Equal(t, "db=2Gi data-db-0=2Gi new", s.sizes()+s.Get("{.data.a}", "cm/fixed"))
}

func immutable(configMap string) string {
	return strings.Replace(configMap, "kind: ConfigMap", "kind: ConfigMap, immutable: true", 1)
}
