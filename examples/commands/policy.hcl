# git, ripgrep and go test on the repository in which the server starts. None of the four
# can change it, read a denied file or reach the network. go_test needs MCP_ALLOW_EXEC=1 when the server starts.

server "commands" {}

root "repo" {
  path = "."
  env  = "MCP_ROOTS"
  deny = preset.secrets
}

# Where namespaces cannot be had, the commands run in the basic sandbox, since none of them writes the root.
sandbox "dev" {
  toolchains = ["go"]
  memory     = "4GiB"
}

mode "readonly" {
  exec = "on"
}

audit {}

# lint:allow command-reads-git it prints subjects, never contents
tool "git_log" {
  description = "List the newest commits that touch a path."

  param "path" {
    type    = path
    default = "."
  }
  param "count" {
    type    = integer
    default = 20
    min     = 1
    max     = 200
  }

  exec {
    argv    = ["git", "log", "--oneline", "--max-count=${param.count}", "--", param.path]
    dir     = root.repo
    sandbox = sandbox.dev
  }
}

# lint:allow command-reads-git no secret was ever committed here; if one was, remove this tool
tool "git_diff" {
  description = "Show how a path differs from a revision."

  param "revision" {
    type    = string
    default = "HEAD"
    pattern = "[\\w./~^-]+"
  }
  param "path" {
    type    = path
    default = "."
  }

  exec {
    argv    = ["git", "diff", "--no-ext-diff", "--no-textconv", param.revision, "--", param.path]
    dir     = root.repo
    sandbox = sandbox.dev
  }
}

# lint:allow command-reads-git it cannot unpack git's objects
tool "rg" {
  description = "Search for a regular expression. Exit status 1 means no match, and 2 that a file could not be read."

  param "pattern" {
    type = string
  }
  param "path" {
    type    = path
    default = "."
  }

  exec {
    argv    = ["rg", "--line-number", "--no-messages", "--regexp=${param.pattern}", "--", param.path]
    dir     = root.repo
    sandbox = sandbox.dev
    ok_exit = [0, 1, 2]
  }
}

# lint:allow command-reads-git it runs only the repository's own tests
tool "go_test" {
  description = "Run the Go tests of some packages, as in ./... or ./internal/store."
  timeout     = "5m"
  rate        = "10/1m"

  param "packages" {
    type    = string
    default = "./..."
    pattern = "\\.(/[\\w-]+)*(/\\.\\.\\.)?"
  }
  param "run" {
    type        = string
    optional    = true
    description = "Run only the tests that match this."
  }

  exec {
    argv    = ["go", "test", "-run=${param.run}", param.packages]
    dir     = root.repo
    sandbox = sandbox.dev
    scratch = [root.repo] # what the tests write is thrown away
    opt_in  = true
    ok_exit = [0, 1]
  }
}

test "a revision cannot be an option" {
  tool   = tool.git_diff
  args   = { revision = "--output" }
  expect = "refused"
  reason = "argument"
}
