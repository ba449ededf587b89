# shellcheck shell=bash disable=SC2034 # the variables are for the scripts that source this
# What every script in hack/ needs: the checkout, the cache, and a way to fetch programs.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kubectl-bootstrap-dev}
kubernetes_version=${KUBERNETES_VERSION:-1.34.3}
# One set of flags for every build, so that dependencies compile once.
export CGO_ENABLED=0 GOFLAGS=${GOFLAGS:--trimpath}

die() {
  echo "error: $*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

# usage prints the comment at the head of the running script.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&2
  exit 2
}

# retry COMMAND... repeats a command until it succeeds, for two minutes at most.
retry() {
  local deadline=$((SECONDS + 120))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || die "gave up waiting for: $*"
    sleep 0.2
  done
}

# conda_prefix PACKAGE=VERSION... installs packages from conda-forge, once, and prints where they are.
conda_prefix() (
  prefix=$cache/tools/${1/=/-}
  mkdir -p "$cache/tools"
  exec 9>"$prefix.lock"
  if have flock; then flock 9; fi
  if [[ ! -f $prefix/.complete ]]; then
    have micromamba || die "installing $* needs micromamba, which is not on PATH;" \
      "see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
    echo "installing $* under $cache" >&2
    rm -rf "$prefix"
    micromamba create --quiet --yes --root-prefix "$cache/mamba" --prefix "$prefix" \
      --override-channels --channel conda-forge "$@" >&2 || die "could not install $*"
    touch "$prefix/.complete"
  fi
  echo "$prefix"
)

# debian_program NAME prints the path of the program in the Debian package of the same name. The package is unpacked
# and not installed, since installing it would start its service.
debian_program() (
  prefix=$cache/tools/$1
  mkdir -p "$prefix"
  exec 9>"$prefix.lock"
  if have flock; then flock 9; fi
  if [[ ! -f $prefix/.complete ]]; then
    have apt-get || die "installing $1 needs apt-get"
    echo "installing $1 under $cache" >&2
    cd "$prefix" || exit
    rm -f ./*.deb
    # A new machine has no package lists yet.
    apt-get download -qq "$1" >&2 || { apt-get update -qq && apt-get download -qq "$1"; } >&2 || die "could not download $1"
    dpkg --extract ./*.deb .
    touch .complete
  fi
  echo "$prefix/usr/bin/$1"
)
