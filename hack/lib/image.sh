# shellcheck shell=bash disable=SC2154 # common.sh sets root
# Making an image without a container engine.

# load_directory DIR CONFIG REF... loads the files under DIR as an image with the given names.
# CONFIG is the JSON of the image's run-time settings.
load_directory() (
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  tar -C "$1" -cf "$work/layer.tar" .
  cd "$work" || exit
  digest=$(openssl dgst -sha256 -r layer.tar | cut -d' ' -f1)
  printf '{"architecture":"%s","os":"linux","config":%s,"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
    "$(go env GOHOSTARCH)" "$2" "$digest" >config.json
  # An archive can carry a tag but no digest, so the image gets its names once it is loaded.
  printf '[{"Config":"config.json","RepoTags":["cluster.invalid/import:%s"],"Layers":["layer.tar"]}]' "$$-$RANDOM" >manifest.json
  tar -cf image.tar manifest.json config.json layer.tar
  "$root/hack/cluster" load "$work/image.tar" "${@:3}"
)
