version: "2"
run:
  build-tags: [e2e]
  allow-serial-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    gocognit:
      min-complexity: 30
    misspell:
      ignore-rules: [catalogue]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/bootreport/bootreport]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
