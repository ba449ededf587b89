package tiller

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Names and ports that Helm 2's client and `helm init` agree on.
const (
	deploymentName = "tiller-deploy"
	secretName     = "tiller-secret"
	containerName  = "tiller"
	certsVolume    = "tiller-certs"
	certsPath      = "/etc/certs"
	podSelector    = "app=helm,name=tiller"
	grpcPort       = 44134
	probePort      = 44135
	clusterAdmin   = "cluster-admin"
)

// choices are the parts of a Tiller that depend on what is in the cluster.
type choices struct {
	version     string
	bindingName string
	// borrowedAccount says that the ServiceAccount is the user's own, and stays so.
	borrowedAccount bool
}

func labels() map[string]string { return map[string]string{"app": "helm", "name": "tiller"} }

func (t *Tiller) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: t.spec.Namespace, Labels: labels()}
}

func (t *Tiller) objects(chosen choices) []*object.Object {
	var objects []*object.Object
	if !chosen.borrowedAccount {
		objects = append(objects, object.From(&corev1.ServiceAccount{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"},
			ObjectMeta: t.meta(t.spec.ServiceAccount),
		}))
	}
	objects = append(objects, object.From(&rbacv1.ClusterRoleBinding{
		TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRoleBinding"},
		ObjectMeta: metav1.ObjectMeta{Name: chosen.bindingName, Labels: labels()},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: clusterAdmin},
		Subjects:   []rbacv1.Subject{t.subject(t.spec.ServiceAccount)},
	}))
	if t.certificates != nil {
		objects = append(objects, object.From(&corev1.Secret{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: object.Secret},
			ObjectMeta: t.meta(secretName),
			Type:       corev1.SecretTypeOpaque,
			Data:       t.certificates,
		}))
	}
	return append(objects, object.From(&corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: object.Service},
		ObjectMeta: t.meta(deploymentName),
		Spec: corev1.ServiceSpec{
			Type:     corev1.ServiceTypeClusterIP,
			Selector: labels(),
			Ports:    []corev1.ServicePort{{Name: "tiller", Port: grpcPort, TargetPort: intstr.FromString("tiller")}},
		},
	}), t.deployment(chosen.version))
}

func (t *Tiller) subject(account string) rbacv1.Subject {
	return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Name: account, Namespace: t.spec.Namespace}
}

func (t *Tiller) deployment(version string) *object.Object {
	pod := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels()},
		Spec: corev1.PodSpec{
			ServiceAccountName:           t.spec.ServiceAccount,
			AutomountServiceAccountToken: new(true),
			HostNetwork:                  *t.spec.NetHost,
			NodeSelector:                 t.spec.NodeSelector,
			Containers:                   []corev1.Container{t.container(version)},
		},
	}
	if t.certificates != nil {
		source := corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secretName}}
		pod.Spec.Volumes = []corev1.Volume{{Name: certsVolume, VolumeSource: source}}
		// Tiller reads its certificates once, so new ones need a new pod.
		public := slices.Concat(t.certificates[corev1.TLSCertKey], t.certificates[corev1.ServiceAccountRootCAKey])
		pod.Annotations = map[string]string{object.Prefix + "certificates": fmt.Sprintf("%.8x", sha256.Sum256(public))}
	}
	strategy := appsv1.RollingUpdateDeploymentStrategyType
	if pod.Spec.HostNetwork {
		// A new pod cannot start while the old one holds the node's ports.
		strategy = appsv1.RecreateDeploymentStrategyType
	}
	return object.From(&appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: "Deployment"},
		ObjectMeta: t.meta(deploymentName),
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(*t.spec.Replicas)),
			Selector: &metav1.LabelSelector{MatchLabels: labels()},
			Strategy: appsv1.DeploymentStrategy{Type: strategy},
			Template: pod,
		},
	})
}

func (t *Tiller) container(version string) corev1.Container {
	probe := func(path string) *corev1.Probe {
		get := &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(probePort)}
		return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: get}, InitialDelaySeconds: 1, TimeoutSeconds: 1}
	}
	container := corev1.Container{
		Name:            containerName,
		Image:           t.spec.Image + ":" + version,
		ImagePullPolicy: corev1.PullIfNotPresent,
		Ports: []corev1.ContainerPort{
			{Name: "tiller", ContainerPort: grpcPort},
			{Name: "http", ContainerPort: probePort},
		},
		Env: []corev1.EnvVar{
			{Name: "TILLER_NAMESPACE", Value: t.spec.Namespace},
			{Name: "TILLER_HISTORY_MAX", Value: strconv.Itoa(t.spec.History)},
		},
		LivenessProbe:  probe("/liveness"),
		ReadinessProbe: probe("/readiness"),
	}
	if t.spec.Storage != defaultStorage {
		container.Args = append(container.Args, "--storage="+t.spec.Storage)
	}
	if t.spec.ListenLocalhost {
		container.Args = append(container.Args, fmt.Sprintf("--listen=127.0.0.1:%d", grpcPort))
	}
	if t.spec.TLSVerify {
		container.Env = append(container.Env, corev1.EnvVar{Name: "TILLER_TLS_VERIFY", Value: "1"})
	}
	if t.certificates != nil {
		container.Env = append(container.Env, corev1.EnvVar{Name: "TILLER_TLS_ENABLE", Value: "1"},
			corev1.EnvVar{Name: "TILLER_TLS_CERTS", Value: certsPath})
		container.VolumeMounts = []corev1.VolumeMount{{Name: certsVolume, MountPath: certsPath, ReadOnly: true}}
	}
	return container
}
