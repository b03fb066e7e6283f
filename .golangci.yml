version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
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
    depguard:
      # The layers of allocate, as docs/solvers.md lists them.
      rules:
        allocate:
          list-mode: lax
          files: ["**/allocate/**", "!$test"]
          allow:
            - github.com/settle/settle/allocate
            - github.com/settle/settle/internal/lists
            - github.com/settle/settle/query
          deny:
            - pkg: github.com/settle/settle/
              desc: allocate builds on query alone
        allocate-builtin:
          list-mode: lax
          files: ["**/allocate/**", "!**/highs/**", "!$test"]
          deny:
            - pkg: github.com/settle/settle/allocate/highs
              desc: the built-in solver needs no HiGHS
            - pkg: github.com/settle/settle/allocate/internal/highs
              desc: the built-in solver needs no HiGHS
        allocate-methods:
          list-mode: lax
          files: ["**/allocate/internal/**", "!$test"]
          deny:
            - pkg: github.com/settle/settle/allocate/internal/heuristic
              desc: only the portfolio runs the heuristics
        allocate-shared:
          list-mode: lax
          files: ["**/allocate/internal/{lp,bestfirst,problem,pool,treedp,arrange,anytime}/*", "!$test"]
          deny:
            - pkg: github.com/settle/settle/allocate/internal/colgen
              desc: what the methods share knows no method
            - pkg: github.com/settle/settle/allocate/internal/homogeneous
              desc: what the methods share knows no method
            - pkg: github.com/settle/settle/allocate/internal/pricebound
              desc: what the methods share knows no method
        allocate-numeric:
          list-mode: lax
          files: ["**/allocate/internal/{lp,bestfirst}/*", "!$test"]
          deny:
            - pkg: github.com/settle/settle/allocate/internal/problem
              desc: these know nothing of placement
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
