# shellcheck shell=bash disable=SC2154 # hack/cluster sets the variables
# The certificates and configuration files of a native cluster, written to the working directory.

# certificate NAME SUBJECT [SANS]
certificate() {
  openssl req -x509 -days 30 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
    -CA ca.crt -CAkey ca.key -keyout "$1.key" -out "$1.crt" -subj "$2" \
    -addext basicConstraints=CA:FALSE ${3:+-addext "subjectAltName=$3"} 2>/dev/null
}

write_configuration() {
  openssl req -x509 -days 30 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
    -keyout ca.key -out ca.crt -subj /CN=cluster-ca 2>/dev/null
  openssl genrsa -out sa.key 2048 2>/dev/null
  certificate server /CN=kube-apiserver "IP:$node_ip,IP:10.96.0.1,IP:127.0.0.1,DNS:kubernetes.default.svc"
  certificate admin /O=system:masters/CN=admin
  certificate front-proxy /CN=front-proxy
  cat >kubeconfig <<-END
	{"apiVersion": "v1", "kind": "Config", "current-context": "$name",
	 "clusters": [{"name": "$name", "cluster": {"server": "https://$node_ip:6443", "certificate-authority-data": "$(base64 -w0 ca.crt)"}}],
	 "users": [{"name": "$name", "user": {"client-certificate-data": "$(base64 -w0 admin.crt)", "client-key-data": "$(base64 -w0 admin.key)"}}],
	 "contexts": [{"name": "$name", "context": {"cluster": "$name", "user": "$name"}}]}
	END
  mkdir cni
  cat >cni/10-bridge.conflist <<-END
	{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "cni0",
	 "isDefaultGateway": true, "hairpinMode": true,
	 "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "dataDir": "$state/ipam"}}]}
	END
  cat >containerd.toml <<-END
	version = 2
	root = "$state/containerd"
	[plugins."io.containerd.grpc.v1.cri"]
	  sandbox_image = "cluster.invalid/pause:1"
	  restrict_oom_score_adj = true
	  disable_apparmor = true
	  disable_hugetlb_controller = true
	  cni = { bin_dir = "/usr/lib/cni", conf_dir = "$state/cni" }
	  registry = { config_path = "$registry_settings" }
	END
  cat >kubelet.yaml <<-END
	apiVersion: kubelet.config.k8s.io/v1beta1
	kind: KubeletConfiguration
	authentication: {x509: {clientCAFile: $state/ca.crt}}
	cgroupsPerQOS: false
	clusterDNS: [127.0.0.1]
	enforceNodeAllocatable: []
	evictionHard: {memory.available: 100Mi}
	failSwapOn: false
	imageGCHighThresholdPercent: 100
	kubeAPIQPS: 200
	kubeAPIBurst: 400
	maxPods: 240
	oomScoreAdj: 0
	resolvConf: ""
	END
}
