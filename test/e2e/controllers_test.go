package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// These tests need Kubernetes' own controllers, whose part the fast tests only play.

func TestOnDeleteWorkloadsAreReadyWithTheirOldPods(t *testing.T) {
	onDelete := func(kind, fields string) string {
		spec := "updateStrategy: {type: OnDelete}" + fields
		return strings.NewReplacer("Deployment", kind, "replicas: 1", spec).
			Replace(workload(strings.ToLower(kind), `command: [sleep, "{{ .Values.seconds }}"]`, ""))
	}
	r := newReleaseLab(t, onDelete("DaemonSet", ""), onDelete("StatefulSet", "\n  serviceName: none"))
	r.converge("--set=seconds=3600")
	assert.Equal(t, "1 1", r.Get("{..numberReady} {..readyReplicas}", "daemonsets,statefulsets"))
	assert.ElementsMatch(t, []string{
		"daemonset.apps/daemonset: 1 of 1 pods keep the old template until they are deleted (OnDelete)",
		"statefulset.apps/statefulset: 1 of 1 pods keep the old template until they are deleted (OnDelete)",
	}, r.converge("--set=seconds=3601").Warnings)
}

func TestJobsThatDeleteThemselvesKeepTheirResult(t *testing.T) {
	selfDeleting := func(name, annotations, script string) string {
		return strings.Replace(scriptJob(name, annotations, script), "backoffLimit: 0",
			"backoffLimit: 0\n  ttlSecondsAfterFinished: 0", 1)
	}
	r := newReleaseLab(t, selfDeleting("once", "", "true"), selfDeleting("hook", "helm.sh/hook: pre-upgrade", "false"))
	r.converge("--wait-for-jobs")
	r.Eventually("the Job is gone", func() bool { return !isPresent(r.Env, "job/once") })
	r.assertNothingToDo("--wait-for-jobs")
	r.install("--set=a=b").Fails("pre-upgrade hook", "BackoffLimitExceeded")
}

// The controller that fills the roles can create them again. That is a race, hence many roles and rounds.
func TestUninstallLeavesNoAggregatedRole(t *testing.T) {
	r := newReleaseLab(t)
	const head = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, "
	var roles, names []string
	for i := range 8 {
		name := fmt.Sprint(r.Namespace, "-", i)
		names = append(names, "clusterrole/"+name, "clusterrole/"+name+"-part")
		roles = append(
			roles,
			fmt.Sprintf(head+"metadata: {name: %s}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {into: %s}}]}}",
				name, r.Namespace),
			fmt.Sprintf(
				head+"metadata: {name: %s-part, labels: {into: %s}}, rules: [{apiGroups: [a], resources: [r%d], verbs: [get]}]}",
				name,
				r.Namespace,
				i,
			),
		)
	}
	r.templates(roles...)
	for range 5 {
		r.converge()
		r.Eventually("the roles are filled", func() bool {
			return len(strings.Fields(r.Get("{..verbs[0]}", names...))) == 8*8+8
		})
		r.assertNothingToDo()
		r.uninstall().OK()
		assert.False(t, isPresent(r.Env, names...))
	}
}
