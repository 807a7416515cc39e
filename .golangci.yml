version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      # A bufio.Writer keeps its first error, and Flush, which is checked, returns it.
      exclude-functions: ["(*bufio.Writer).Write", "(*bufio.Writer).WriteString"]
  exclusions:
    # Generated code is reviewed like any other, so it is linted like any other.
    generated: disable
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
