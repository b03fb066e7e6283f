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
      # The layers of docs/how-it-works.md, from the bottom up, and then those within
      # allocate. A package imports only what its rule allows of this module.
      rules:
        internal:
          list-mode: lax
          files: ["${config-path}/internal/**", "!$test"]
          allow:
            - github.com/settle/settle/internal
          deny: [{pkg: github.com/settle/settle/, desc: "what is shared builds on no part of the product"}]
        query:
          list-mode: lax
          files: ["${config-path}/query/**", "!$test"]
          allow:
            - github.com/settle/settle/query
            - github.com/settle/settle/internal
          deny: [{pkg: github.com/settle/settle/, desc: "query is the bottom layer"}]
        costspace:
          list-mode: lax
          files: ["${config-path}/costspace/**", "!$test"]
          allow:
            - github.com/settle/settle/query
            - github.com/settle/settle/internal
          deny: [{pkg: github.com/settle/settle/, desc: "costspace builds on query alone"}]
        relax:
          list-mode: lax
          files: ["${config-path}/relax/**", "!$test"]
          allow:
            - github.com/settle/settle/costspace
            - github.com/settle/settle/query
            - github.com/settle/settle/internal
          deny: [{pkg: github.com/settle/settle/, desc: "relax builds on costspace and query"}]
        mapping:
          list-mode: lax
          files: ["${config-path}/mapping/**", "!$test"]
          allow:
            - github.com/settle/settle/costspace
            - github.com/settle/settle/query
            - github.com/settle/settle/internal
          deny: [{pkg: github.com/settle/settle/, desc: "mapping builds on costspace and query"}]
        allocate:
          list-mode: lax
          files: ["${config-path}/allocate/**", "!$test"]
          allow:
            - github.com/settle/settle/allocate
            - github.com/settle/settle/query
            - github.com/settle/settle/internal
          deny: [{pkg: github.com/settle/settle/, desc: "allocate builds on query alone"}]
        optimize:
          list-mode: lax
          files: ["${config-path}/optimize/**", "!$test"]
          allow:
            - github.com/settle/settle/optimize
            - github.com/settle/settle/allocate$
            - github.com/settle/settle/costspace
            - github.com/settle/settle/relax
            - github.com/settle/settle/mapping
            - github.com/settle/settle/query
            - github.com/settle/settle/internal
          deny: [{pkg: github.com/settle/settle/, desc: "the planner knows no agent, and no solver but through allocate"}]
        api:
          list-mode: lax
          files: ["${config-path}/api/**", "!$test"]
          allow:
            - github.com/settle/settle/query
            - github.com/settle/settle/internal
          deny: [{pkg: github.com/settle/settle/, desc: "engines import api, so it brings no planner"}]
        engine:
          list-mode: lax
          files: ["${config-path}/engine/**", "!$test"]
          allow:
            - github.com/settle/settle/api
            - github.com/settle/settle/query
            - github.com/settle/settle/internal
          deny: [{pkg: github.com/settle/settle/, desc: "engines import the kit, so it brings no planner"}]
        node:
          list-mode: lax
          files: ["${config-path}/node/**", "!$test"]
          allow:
            - github.com/settle/settle/node
            - github.com/settle/settle/api
            - github.com/settle/settle/optimize
            - github.com/settle/settle/allocate$
            - github.com/settle/settle/costspace
            - github.com/settle/settle/query
            - github.com/settle/settle/internal
          deny: [{pkg: github.com/settle/settle/, desc: "the agent knows no engine and no command, and is given its solver"}]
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
        # The layers of optimize, as docs/planning.md lists them.
        optimize-values:
          list-mode: lax
          files: ["**/optimize/internal/{snapshot,rewrite,mergetree,logical,cost}/*", "!$test"]
          deny:
            - {pkg: github.com/settle/settle/optimize/internal/region, desc: values know no stage}
        optimize-stages:
          list-mode: lax
          files: ["**/optimize/internal/{snapshot,rewrite,mergetree,logical,cost,region,reuse,dp,model}/*", "!$test"]
          deny:
            - {pkg: github.com/settle/settle/optimize/internal/dp, desc: only the search joins the stages}
            - {pkg: github.com/settle/settle/optimize/internal/reuse, desc: only the search joins the stages}
            - {pkg: github.com/settle/settle/optimize/internal/model, desc: only the search joins the stages}
            - {pkg: github.com/settle/settle/optimize/internal/search, desc: only the search joins the stages}
            - {pkg: github.com/settle/settle/optimize/internal/diagnose, desc: only the search joins the stages}
            - {pkg: github.com/settle/settle/optimize/internal/explain, desc: only the search joins the stages}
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
