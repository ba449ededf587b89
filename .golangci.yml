version: "2"

formatters:
  enable: [gci, gofumpt, golines]
  settings:
    golines: {max-len: 120, tab-len: 1, reformat-tags: false, chain-split-dots: false}
    gci:
      sections: [standard, default, prefix(github.com/kubectl-bootstrap/kubectl-bootstrap)]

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
    - lll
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
    lll: {line-length: 120}
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: '(^|/)main(_test)?\.go$', linters: [forbidigo]}
      # It is used through the method that it brings.
      - {path: '(^|/)pkg/spec/', text: '(field|type) located is unused', linters: [unused]}
      # Go has no way to wrap a struct tag.
      - {source: '`(json|flag|group):"', linters: [lll]}

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
