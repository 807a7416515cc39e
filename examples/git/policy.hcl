# A replacement for the official git server, which shows and stages no secret.
# Like that server, it can commit from the start. With MCP_MODE=readonly it only reads.

server "git-tools" {
  # lint:allow unsafe-default-mode the server that it replaces can always commit
  default_mode = mode.write
}

root "repo" {
  path    = "~/work"
  env     = "MCP_ROOTS" # or the folders that are given as arguments
  deny    = concat(preset.secrets, preset.secret_exceptions)
  protect = preset.startup_files
}

mode "readonly" {
  exec = "on"
}

mode "write" {
  write = [root.repo]
  exec  = "on"
}

tool "git_status" {}
tool "git_diff_unstaged" {}
tool "git_diff_staged" {}
tool "git_diff" {}
tool "git_log" {}
tool "git_show" {}
tool "git_branch" {}
tool "git_add" {}
tool "git_reset" {}
tool "git_commit" {}
tool "git_create_branch" {}
tool "git_checkout" {}

test "a secret cannot be staged" {
  tool   = tool.git_add
  args   = { files = [".env"] }
  expect = "refused"
  reason = "path"
}

test "a revision is no option" {
  tool   = tool.git_diff
  args   = { target = "--output=README.md" }
  expect = "refused"
  reason = "argument"
}
