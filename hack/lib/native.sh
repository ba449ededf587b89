# shellcheck shell=bash disable=SC2154 # hack/cluster sets the variables
# The native driver of hack/cluster: Kubernetes' own programs in private network, mount and PID
# namespaces. The node has no route out, no DNS and no StorageClass.

source "$root/hack/lib/native-config.sh"
source "$root/hack/lib/image.sh"

host_ip=192.168.$id.1
node_ip=192.168.$id.2
registry_settings=$state/registries
system_packages=(containerd runc containernetworking-plugins iptables iproute2 busybox-static openssl procps)
PATH=$PATH:/usr/sbin

driver_check() {
  local missing=
  if [[ $(uname) != Linux ]]; then
    missing="Linux"
  elif ((EUID != 0)); then
    missing="root"
  elif ! have apt-get; then
    missing="apt-get, to install ${system_packages[*]}"
  elif ! unshare --net --mount --pid --fork true 2>/dev/null; then
    missing="permission to create network, mount and PID namespaces"
  fi
  [[ -z $missing ]] || die "no cluster can run here: kind needs a running Docker engine, and a native cluster needs $missing"
}

install_system_packages() {
  dpkg --status "${system_packages[@]}" >/dev/null 2>&1 && return
  echo "installing ${system_packages[*]} with apt-get"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${system_packages[@]}" >/dev/null
}

connect_network() {
  local link
  ip netns add "$name"
  ip link add "$name" type veth peer name eth0 netns "$name"
  ip addr add "$host_ip/30" dev "$name"
  ip link set "$name" up
  ip -n "$name" addr add "$node_ip/30" dev eth0
  ip -n "$name" link add cni0 type bridge
  for link in lo eth0 cni0; do ip -n "$name" link set "$link" up; done
  # Service addresses need a route to be translated; everything else is unreachable.
  ip -n "$name" route add 10.96.0.0/16 dev cni0
}

# The node can pull nothing, so its first images are made from the system's busybox.
load_base_images() {
  local applet path='"Env":["PATH=/usr/local/bin:/usr/bin:/bin"]'
  mkdir -p busybox/{bin,tmp}
  chmod 1777 busybox/tmp
  cp /bin/busybox busybox/bin/
  for applet in $(busybox --list | grep -vx busybox); do ln -s busybox "busybox/bin/$applet"; done
  load_directory busybox "{$path}" docker.io/library/busybox:1.35
  load_directory busybox "{$path,"'"Entrypoint":["sh","-c","trap exit TERM; sleep 999999 & wait"]}' cluster.invalid/pause:1
}

driver_up() (
  install_system_packages
  programs=$(conda_prefix kubernetes-{node,server,client}="$kubernetes_version" etcd)
  cd "$state" || exit
  echo "starting Kubernetes $kubernetes_version; its logs are in $state"
  write_configuration
  connect_network
  PATH=$programs/bin:$PATH setsid nsenter --net="/run/netns/$name" \
    unshare --pid --fork --kill-child --mount-proc --uts \
    "$root/hack/lib/native-node" "$node_ip" </dev/null &>node.log &
  echo $! >pid
  retry driver_exec ctr version
  load_base_images
)

# The node is recognised by its working directory, so a recycled process id is never mistaken for it.
node_pid() { [[ -f $state/pid && /proc/$(<"$state/pid")/cwd -ef $state ]] && pgrep -P "$(<"$state/pid")"; }

driver_running() { node_pid >/dev/null; }
driver_exec() { nsenter --target "$(node_pid)" --mount --net --pid --uts --wd="$PWD" "$@"; }
driver_crash_api() { driver_exec bash -c "kill -KILL $(<"$state/apiserver.pid")"; }

driver_down() {
  local pid dir
  if pid=$(node_pid); then
    kill -KILL "$pid"
    retry test ! -e "/proc/$pid"
  fi
  for dir in "$state"/containerd/io.containerd.grpc.v1.cri/{containers,sandboxes}/*; do
    rmdir /sys/fs/cgroup/{,*/}k8s.io/"${dir##*/}" 2>/dev/null || true
  done
  ip link del "$name" 2>/dev/null || true
  ip netns del "$name" 2>/dev/null || true
}
