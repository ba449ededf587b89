# shellcheck shell=bash
# The images that a native cluster starts with, made from the system's busybox since it can pull none.

# load_busybox_as REF ENTRYPOINT, the latter as JSON.
load_busybox_as() {
  cat >config.json <<-END
	{"architecture": "$(dpkg --print-architecture)", "os": "linux",
	 "config": {"Env": ["PATH=/usr/local/bin:/usr/bin:/bin"], "Entrypoint": $2},
	 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <layer.tar | cut -d' ' -f1)"]}}
	END
  printf '[{"Config":"config.json","RepoTags":["%s"],"Layers":["layer.tar"]}]' "$1" >manifest.json
  tar -cf image.tar manifest.json config.json layer.tar
  load image.tar
}

load_base_images() (
  mkdir -p busybox/root/{bin,tmp}
  cd busybox || exit
  chmod 1777 root/tmp
  cp /bin/busybox root/bin/
  for applet in $(busybox --list | grep -vx busybox); do ln -s busybox "root/bin/$applet"; done
  tar -C root -cf layer.tar .
  load_busybox_as cluster.invalid/pause:1 '["/bin/sh", "-c", "trap exit TERM; sleep 999999 & wait"]'
  load_busybox_as docker.io/library/busybox:1.35 '[]'
)
