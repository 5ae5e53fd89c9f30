version: "2"

linters:
  enable:
    - copyloopvar
    - depguard
    - errname
    - errorlint
    - gocritic
    - intrange
    - lll
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        - (*os.File).Close
        - (*os.Root).Close
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (*net.TCPListener).Close
        - (*net.UnixListener).Close
        - (*net.conn).Close
        - (net.Conn).Close
        - (net.Listener).Close
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    lll:
      line-length: 120
      tab-width: 1
    depguard:
      rules:
        watchdog-needs-only-the-standard-library:
          files: ["**/reaper/watchdog/**", "**/cmd/gsd-watchdog/**", "**/hook/*.go", "!**/internal/agent/**", "!$test"]
          list-mode: strict
          allow: [$gostd, gsd/reaper/watchdog]
        spec-imports-only-its-decoder:
          files: ["**/spec/*.go", "!$test"]
          list-mode: lax
          allow: [gsd/internal/sys/decode]
          deny:
            - { pkg: gsd/, desc: imports point toward spec }
        docker-stays-in-few-packages:
          files: ["!**/internal/runtime/bench/**", "!**/internal/runtime/dockerapi/**", "!**/images/**", "!**/reaper/*.go", "!$test"]
          deny:
            - { pkg: github.com/docker/docker, desc: only the packages that talk to a bench know Docker's types }
        the-engine-knows-no-interface:
          files: ["!**/internal/ui/cli/**", "!**/internal/ui/mcpserver/**", "!**/internal/ui/doctor/**", "!**/internal/run/pipeline/**", "!**/cmd/**", "!$test"]
          deny:
            - { pkg: gsd/internal/ui/cli, desc: imports point toward spec }
            - { pkg: gsd/internal/run/pipeline, desc: imports point toward spec }
        the-plan-runs-nothing:
          files: ["**/internal/plan/**", "!**/internal/plan/project/**", "!$test"]
          deny:
            - { pkg: gsd/executor, desc: the plan is made from files and settings alone }
            - { pkg: gsd/internal/source/git, desc: the plan is made from files and settings alone }
            - { pkg: os/exec, desc: the plan is made from files and settings alone }
        the-snapshot-knows-no-plan:
          files: ["**/internal/source/**", "!$test"]
          deny:
            - { pkg: gsd/internal/plan, desc: the plan is made from the snapshot }
        frameworks-know-no-toolchain:
          files: ["**/internal/lang/framework/**", "**/internal/lang/shell/**"]
          deny:
            - { pkg: gsd/internal/lang/toolchain, desc: toolchains import frameworks }
            - { pkg: gsd/internal/lang/catalog, desc: the catalog imports frameworks }
        languages-only-return-data:
          files: ["**/internal/lang/toolchain/**", "**/internal/lang/framework/**", "!**/hook/*.go", "!$test"]
          deny:
            - { pkg: gsd/executor, desc: a toolchain returns a plan and runs nothing }
            - { pkg: gsd/images, desc: a toolchain returns a plan and runs nothing }
            - { pkg: gsd/internal/runtime/bench, desc: a toolchain returns a plan and runs nothing }
            - { pkg: os/exec, desc: a toolchain returns a plan and runs nothing }
  exclusions:
    rules:
      # A struct tag cannot be broken across lines.
      - linters: [lll]
        source: 'jsonschema:"'

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
