version: "2"

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/kubectl-bootstrap/kubectl-bootstrap]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - forbidigo
    - gochecknoglobals
    - gochecknoinits
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    forbidigo:
      forbid:
        - {pattern: '^fmt\.Print.*$', msg: write to a stream that was passed in}
        - {pattern: '^(os\.Exit|k?log\.Fatal.*)$', msg: only main ends the process}
        - {pattern: '^time\.Sleep$', msg: 'wait for the event itself, under a context'}
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: '(^|/)main(_test)?\.go$', linters: [forbidigo]}

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
