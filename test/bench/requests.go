package main

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
)

// counted is a user with a FlowSchema of its own, for which the API server keeps a count of requests. It is exempt from
// the server's queues, as the cluster's administrator is.
const counted = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: counted, namespace: default}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: counted}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: counted, namespace: default}]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: counted}
spec:
  matchingPrecedence: 2
  priorityLevelConfiguration: {name: exempt}
  rules:
    - subjects: [{kind: ServiceAccount, serviceAccount: {name: counted, namespace: default}}]
      nonResourceRules: [{verbs: ["*"], nonResourceURLs: ["*"]}]
      resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], clusterScope: true, namespaces: ["*"]}]
`

// countRequests has the site's timed commands run as that user. A proxy that counted would add to their times.
func (s *site) countRequests(ctx context.Context) error {
	kubectl, kubeconfig := s.tools["kubectl"], filepath.Join(s.home, "counted.kubeconfig")
	config, err := s.run(ctx, kubectl, "config", "view", "--flatten", "--minify")
	if err == nil {
		err = s.writeAll(".", tree{"counted.yaml": counted, filepath.Base(kubeconfig): config})
	}
	var token string
	if err == nil {
		_, err = s.run(ctx, kubectl, "apply", "-f", "counted.yaml")
	}
	if err == nil {
		token, err = s.run(ctx, kubectl, "create", "token", "counted", "-n", "default")
	}
	for _, change := range [][]string{
		{"set-credentials", "counted", "--token", token}, {"set-context", "--current", "--user", "counted"},
	} {
		if err == nil {
			_, err = s.run(ctx, append([]string{kubectl, "config", "--kubeconfig", kubeconfig}, change...)...)
		}
	}
	s.countedKubeconfig = kubeconfig
	return err
}

// requests returns how many that user has made so far, or 0 on a site that does not count them.
func (s *site) requests(ctx context.Context) (int, error) {
	if s.countedKubeconfig == "" {
		return 0, nil
	}
	metrics, err := s.run(ctx, s.tools["kubectl"], "get", "--raw", "/metrics")
	found := regexp.MustCompile(`flowcontrol_dispatched_requests_total\{flow_schema="counted".* (\d+)`).
		FindStringSubmatch(metrics)
	if err != nil || found == nil {
		return 0, err // The count appears with the first request.
	}
	count, err := strconv.Atoi(found[1])
	if err != nil {
		return 0, fmt.Errorf("reading the server's count of requests: %w", err)
	}
	return count, nil
}
