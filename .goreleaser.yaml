# Run through `make dist`, which sets the variables and adds the targets from plugins.yaml.
version: 2
project_name: kubectl-bootstrap
snapshot:
  version_template: '{{ trimprefix .Env.VERSION "v" }}'
archives:
  - name_template: "{{ .ProjectName }}_v{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files:
      - LICENSE
      - plugin.complete
      - {src: "{{ .Env.HELM_MANIFEST }}", dst: plugin.yaml, info: {mode: 0644}}
    format_overrides:
      - {goos: windows, formats: [zip]}
checksum:
  name_template: checksums.txt
builds:
  - main: ./cmd/kubectl-bootstrap
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["{{ .Env.GO_LDFLAGS }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
