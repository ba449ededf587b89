package terraform

import (
	"cmp"
	"os"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/bundle"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/runner"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/state"
)

const (
	containerName = "terraform"
	nobody        = 65532
	safeToEvict   = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	// graceSeconds leaves time for a slow resource to finish, and for the save after it.
	graceSeconds = 3600
)

// inputRefs names what the runner reads. A preview has copies, so that what a later destroy runs was once applied.
func (r *run) inputRefs() (config, variables object.Ref) {
	if r.bundle != nil && !r.command.Writes() {
		return previewCopy(r.names.config()), previewCopy(r.names.variables())
	}
	return r.names.config(), r.names.variables()
}

// objects returns all that a run needs in the cluster, but for its state.
func (r *run) objects() []*object.Object {
	if r.launch.Local {
		return r.inputs()
	}
	return append(append(r.inputs(), r.access()...), r.workload())
}

// inputs returns the objects that hold the bundle, if there is one.
func (r *run) inputs() []*object.Object {
	if r.bundle == nil {
		return nil
	}
	config, variables := r.inputRefs()
	data := map[string][]byte{bundle.VariablesKey: r.bundle.Variables}
	if r.toMask != nil {
		data[sensitiveKey] = r.toMask
	}
	return []*object.Object{
		r.named(variables, &corev1.Secret{Data: data}),
		r.named(config, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{
				Annotations: map[string]string{launchAnnotation: r.launch.String(), pendingAnnotation: "true"},
			},
			Data:       r.bundle.Text,
			BinaryData: r.bundle.Binary,
		}),
	}
}

// access returns what lets the pod reach its own configuration's objects, and no other's.
func (r *run) access() []*object.Object {
	n := r.names
	rule := func(group, kind string, names []string, verbs ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{kind}, ResourceNames: names, Verbs: verbs}
	}
	objects := []*object.Object{
		r.named(n.role(), &rbacv1.Role{Rules: []rbacv1.PolicyRule{
			rule("", "configmaps", []string{n.config().Name, previewCopy(n.config()).Name, n.state()}, "get"),
			rule("", "secrets", []string{n.variables().Name, previewCopy(n.variables()).Name, n.state()}, "get"),
			rule("", string(r.storage)+"s", []string{n.state()}, "update"),
			rule("", "configmaps", state.ChunkNames(n.state()), "get", "create", "patch"),
			rule(n.stateLock().Group, "leases", []string{n.stateLock().Name}, "get", "create", "patch", "update", "delete"),
			// To see whether the lock's holder has ended. A Job's pods have no names that could be listed here.
			rule("", "pods", nil, "get"),
		}}),
		r.named(n.binding(), &rbacv1.RoleBinding{
			RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: n.role().Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: n.namespace, Name: r.serviceAccount()}},
		}),
	}
	if r.launch.ServiceAccount == "" {
		objects = append([]*object.Object{r.named(n.account(), &corev1.ServiceAccount{})}, objects...)
	}
	return objects
}

func (r *run) serviceAccount() string {
	return cmp.Or(r.launch.ServiceAccount, r.names.account().Name)
}

// workload returns a Job for a command that writes, for its retries, and otherwise a Pod.
func (r *run) workload() *object.Object {
	meta := metav1.ObjectMeta{Annotations: map[string]string{runAnnotation: r.identity()}}
	if !r.command.Writes() {
		meta.Labels, meta.Annotations = r.launch.PodLabels, merged(r.launch.PodAnnotations, meta.Annotations)
		return r.named(r.names.pod(), &corev1.Pod{ObjectMeta: meta, Spec: r.podSpec()})
	}
	return r.named(r.names.job(), &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{
		BackoffLimit: new(int32(r.retries)),
		// Older clusters drop both policies. The state's lock then does their work.
		PodReplacementPolicy: new(batchv1.Failed),
		PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{
			{
				Action: batchv1.PodFailurePolicyActionFailJob,
				OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{
					Operator: batchv1.PodFailurePolicyOnExitCodesOpIn,
					Values:   []int32{runner.ExitFinal},
				},
			},
		}},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{
				Labels:      merged(r.launch.PodLabels, map[string]string{nameLabel: r.names.name}),
				Annotations: merged(map[string]string{safeToEvict: "false"}, r.launch.PodAnnotations),
			},
			Spec: r.podSpec(),
		},
	}})
}

func (r *run) podSpec() corev1.PodSpec {
	return corev1.PodSpec{
		RestartPolicy:                 corev1.RestartPolicyNever,
		ServiceAccountName:            r.serviceAccount(),
		AutomountServiceAccountToken:  new(true),
		EnableServiceLinks:            new(false),
		TerminationGracePeriodSeconds: new(int64(graceSeconds)),
		NodeSelector:                  r.launch.NodeSelector,
		Tolerations:                   r.launch.tolerations(),
		PriorityClassName:             r.launch.PriorityClassName,
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:   new(true),
			RunAsUser:      new(int64(nobody)),
			RunAsGroup:     new(int64(nobody)),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Volumes: []corev1.Volume{
			{Name: "work", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		},
		Containers: []corev1.Container{r.container()},
	}
}

func (r *run) container() corev1.Container {
	config, variables := r.inputRefs()
	container := corev1.Container{
		Name:  containerName,
		Image: r.launch.image(),
		Args: []string{
			string(r.command),
			"--namespace=" + r.names.namespace,
			"--configuration-configmap-name=" + config.Name,
			"--variables-secret-name=" + variables.Name,
			"--state-configmap-name=" + r.names.state(),
			"--state-storage=" + string(r.storage),
		},
		Env: []corev1.EnvVar{
			{
				Name:      "POD_NAME",
				ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}},
			},
		},
		Resources:              r.launch.resources(),
		VolumeMounts:           []corev1.VolumeMount{{Name: "work", MountPath: "/tmp"}},
		TerminationMessagePath: runner.TerminationLog,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
	for _, name := range []string{runner.MaxTimeVariable, runner.MaxBackoffVariable} {
		if seconds, err := strconv.Atoi(os.Getenv(name)); err == nil {
			container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: strconv.Itoa(seconds)})
		}
	}
	for _, name := range r.launch.EnvFromSecret {
		container.EnvFrom = append(container.EnvFrom, corev1.EnvFromSource{
			SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}},
		})
	}
	return container
}

func (r *run) named(ref object.Ref, typed runtime.Object) *object.Object {
	typed.GetObjectKind().SetGroupVersionKind(ref.GroupKind().WithVersion("v1"))
	obj := object.From(typed)
	obj.SetNamespace(ref.Namespace)
	obj.SetName(ref.Name)
	object.Label(obj, nameLabel, r.names.name)
	object.Annotate(obj, object.FormatKey, "1")
	return obj
}
