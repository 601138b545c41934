version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    gocognit:
      min-complexity: 30
    misspell:
      ignore-rules: [cancelled, cancelling]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # The import rules of docs/architecture.md.
      rules:
        yaml:
          files: ["!**/config/*.go", "!**/config/internal/**", "!$test"]
          deny:
            - {pkg: gopkg.in/yaml.v3, desc: only config reads YAML}
        schedule:
          files: ["**/schedule/**", "!$test"]
          list-mode: lax
          allow: [github.com/sidereal-scheduler/sidereal/schedule]
          deny:
            - {pkg: github.com/sidereal-scheduler/sidereal, desc: schedule stands alone}
            - {pkg: os, desc: schedule does no I/O}
        config:
          files: ["**/config/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/sidereal-scheduler/sidereal/config
            - github.com/sidereal-scheduler/sidereal/internal/shell
            - github.com/sidereal-scheduler/sidereal/schedule
          deny:
            - {pkg: github.com/sidereal-scheduler/sidereal, desc: config builds on schedule and internal/shell alone}
        shell:
          files: ["**/internal/shell/*.go", "!$test"]
          deny:
            - {pkg: github.com/sidereal-scheduler/sidereal, desc: internal/shell stands alone}
        core:
          files: ["**/engine/core/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/sidereal-scheduler/sidereal/config
            - github.com/sidereal-scheduler/sidereal/engine/core
            - github.com/sidereal-scheduler/sidereal/engine/event
            - github.com/sidereal-scheduler/sidereal/engine/model
            - github.com/sidereal-scheduler/sidereal/schedule
          deny:
            - {pkg: github.com/sidereal-scheduler/sidereal, desc: the core only decides}
            - {pkg: os, desc: the core does no I/O}
            - {pkg: sync, desc: the core has no goroutines}
            - {pkg: context, desc: the core never waits}
        core-importers:
          files: ["!**/engine/**", "!**/internal/simtest/**", "!**/internal/virtual/**", "!**/internal/forecast/**", "!$test"]
          deny:
            - {pkg: github.com/sidereal-scheduler/sidereal/engine/core, desc: only the engine and the simulators drive the core; the shared types are in engine/model}
            - {pkg: github.com/sidereal-scheduler/sidereal/engine/leader, desc: only the engine and the simulators drive the leader's loop}
        test-support:
          files: ["!**/internal/simtest/**", "!**/internal/store/*test/**", "!**/pgtest/**", "!**/bench/**", "!$test"]
          deny:
            - {pkg: github.com/sidereal-scheduler/sidereal/internal/simtest, desc: product code does not import test support}
            - {pkg: github.com/sidereal-scheduler/sidereal/internal/store/storetest, desc: product code does not import test support}
            - {pkg: github.com/sidereal-scheduler/sidereal/internal/store/clustertest, desc: product code does not import test support}
            - {pkg: github.com/sidereal-scheduler/sidereal/internal/store/memcluster, desc: product code does not import test support}
            - {pkg: github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest, desc: product code does not import test support}
            - {pkg: github.com/sidereal-scheduler/sidereal/internal/dockertest, desc: product code does not import test support}
        stores:
          files: ["**/internal/store/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/sidereal-scheduler/sidereal/config
            - github.com/sidereal-scheduler/sidereal/engine/cluster/wire
            - github.com/sidereal-scheduler/sidereal/engine/event
            - github.com/sidereal-scheduler/sidereal/engine/model
            - github.com/sidereal-scheduler/sidereal/internal/pgurl
            - github.com/sidereal-scheduler/sidereal/internal/store
            - github.com/sidereal-scheduler/sidereal/schedule
          deny:
            - {pkg: github.com/sidereal-scheduler/sidereal, desc: a store only saves and loads}
        client:
          files: ["**/client/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/sidereal-scheduler/sidereal/config/input
            - github.com/sidereal-scheduler/sidereal/engine/event
            - github.com/sidereal-scheduler/sidereal/internal/unixsocket
          deny:
            - {pkg: github.com/sidereal-scheduler/sidereal, desc: the client must not pull the engine into other programs}
        engine:
          files: ["**/engine/**", "!$test"]
          list-mode: lax
          allow: [github.com/sidereal-scheduler/sidereal/internal/store$]
          deny:
            - {pkg: github.com/sidereal-scheduler/sidereal/plugins, desc: the engine knows only its Runner}
            - {pkg: github.com/sidereal-scheduler/sidereal/internal, desc: the engine knows only the store's contracts}
        plugins:
          files: ["**/plugins/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/sidereal-scheduler/sidereal/config/input
            - github.com/sidereal-scheduler/sidereal/internal/jobresult
            - github.com/sidereal-scheduler/sidereal/internal/jobstate
            - github.com/sidereal-scheduler/sidereal/internal/multiplex
            - github.com/sidereal-scheduler/sidereal/internal/pgurl
            - github.com/sidereal-scheduler/sidereal/internal/proc
            - github.com/sidereal-scheduler/sidereal/internal/shell
            - github.com/sidereal-scheduler/sidereal/plugins
          deny:
            - {pkg: github.com/sidereal-scheduler/sidereal, desc: plugins know nothing of the engine}
        builtin:
          files: ["**/plugins/builtin/**", "!$test"]
          deny:
            - {pkg: github.com/sidereal-scheduler/sidereal/plugins/proto, desc: built-ins use the public SDK}
            - {pkg: github.com/sidereal-scheduler/sidereal/internal/pluginhost, desc: built-ins use the public SDK}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/sidereal-scheduler/sidereal]
