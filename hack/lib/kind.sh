# shellcheck shell=bash disable=SC2154 # hack/cluster sets the variables
# The kind driver of hack/cluster.

node=$name-control-plane
registry_settings=/etc/containerd/certs.d

run_kind() {
  local kind
  kind=$("$root/hack/tool" kind)
  "$kind" "$@" --name "$name" --kubeconfig "$KUBECONFIG"
}

driver_check() { docker info >/dev/null 2>&1 || die "kind needs a Docker engine, and none answers"; }
driver_running() { [[ -f $KUBECONFIG && $(docker inspect --format '{{.State.Running}}' "$node" 2>/dev/null) == true ]]; }
driver_exec() { docker exec --interactive "$node" "$@"; }
driver_down() { if [[ -d $state ]]; then run_kind delete cluster; fi; }

driver_up() {
  run_kind create cluster --image "kindest/node:v$kubernetes_version" --config - <<-END
	apiVersion: kind.x-k8s.io/v1alpha4
	kind: Cluster
	containerdConfigPatches:
	  - |
	    [plugins."io.containerd.grpc.v1.cri".registry]
	      config_path = "$registry_settings"
	END
}

driver_crash_api() {
  driver_exec crictl stop --timeout 0 "$(driver_exec crictl ps --quiet --name kube-apiserver)" >/dev/null
}
