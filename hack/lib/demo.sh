# shellcheck shell=bash disable=SC2154 # common.sh sets root
# The stage on which hack/demo and hack/picture run the plugin.

# start_demo starts a cluster that goes when the script ends, and makes kubectl and the built plugin use it.
start_demo() {
  # An id of its own, so that a cluster kept for tests survives.
  export CLUSTER_ID=${DEMO_CLUSTER_ID:-250}
  "$root/hack/cluster" check
  trap '"$root/hack/cluster" down' EXIT
  KUBECONFIG=$("$root/hack/cluster" up)
  PATH=$root/bin:$(dirname "$("$root/hack/tool" kubectl)"):$PATH
  export KUBECONFIG KUBECACHEDIR=${KUBECONFIG%/*}/kubectl-cache
  echo "The demo pulls no Tiller image: a stand-in from test/standin takes its place." >&2
  "$root/hack/standin" tiller v2.14.1
}

# show CODE TEXT prints a line after an empty one, in colour on a terminal.
show() {
  if [[ -t 1 && -z ${NO_COLOR:-} ]]; then printf '\n\e[%sm%s\e[0m\n' "$1" "$2"; else printf '\n%s\n' "$2"; fi
}

say() { show 90 "# $*"; }

run() {
  show 36 "\$ $*"
  "$@"
}
