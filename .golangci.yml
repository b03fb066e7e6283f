version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - forbidigo
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    forbidigo:
      forbid:
        - pattern: ^synctest\.Test$
          msg: it can crash under the race detector; use bubble.Test
    misspell:
      locale: UK
      # Identifiers follow Go's libraries, so only comments are held to the locale.
      mode: restricted
      ignore-rules:
        - optimize # the package
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/settle/settle

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
