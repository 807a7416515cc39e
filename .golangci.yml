version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, forbidigo, gocritic, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      # A bufio.Writer keeps its first error, and Flush, which is checked, returns it.
      exclude-functions: ["(*bufio.Writer).Write", "(*bufio.Writer).WriteString"]
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^policy\.Tool\.Exec$
          msg: ask Tool.Abilities, which also covers run_command and tools of an unknown kind
  exclusions:
    # Generated code is reviewed like any other, so it is linted like any other.
    generated: disable
    presets: [std-error-handling]
    rules:
      # The model and the decoder define a tool's exec block, and tests build one.
      - linters: [forbidigo]
        path: ^templates/fence/policy/|^dsl/[^/]+\.go$|_test\.go$
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
