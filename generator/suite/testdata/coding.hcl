# This policy has every git built-in, toolchains, a dir from a parameter and a program inside a root.
server "coding" {}

root "repo" {
  path    = "~/work"
  env     = "MCP_ROOTS"
  deny    = ["config/secret.yaml", ".env", "*.pem", "!public.pem"]
  protect = [".git/", "vendor/"]
}

# The root around it protects this one, and no mode writes the next.
root "vendor" { path = "~/work/vendor" }
root "reference" { path = "/srv/reference" }

# Here a name is denied as a file, and allowed as a folder.
root "pages" {
  path    = "/srv/pages"
  mount   = "/pages"
  deny    = ["*", "!*/", "!*.md"]
  protect = [".git/", "/old"]
}

sandbox "dev" {
  toolchains = ["go", "java", "node", "python", "rust"]
}

mode "readonly" { exec = "on" }
mode "write" {
  write = [root.repo, root.vendor, root.pages]
  exec  = "on"
}

tool "git_status" {}
tool "git_diff_unstaged" {}
tool "git_diff_staged" {}
tool "git_diff" { roots = [root.repo] }
tool "git_log" { roots = [root.repo] }
tool "git_show" { roots = [root.reference] }
tool "git_branch" { roots = [root.repo] }
tool "git_add" {}
tool "git_reset" { roots = [root.repo] }
tool "git_create_branch" { roots = [root.repo] }

tool "git_commit" {
  roots    = [root.repo]
  approval = true
  exec { pass_env = ["GIT_AUTHOR_NAME"] }
}

tool "git_checkout" {
  roots = [root.repo]
  exec { opt_in = true }
}

tool "eslint" {
  description = "Lint a file of a package."
  roots       = [root.repo, root.pages]
  param "file" { type = path }
  param "package" {
    type    = path
    default = "."
  }
  exec {
    argv    = ["./node_modules/.bin/eslint", param.file]
    dir     = param.package
    sandbox = sandbox.dev
    scratch = [root.repo]
  }
}

test "a file starts at repo_path" {
  tool   = tool.git_add
  mode   = mode.write
  args   = { repo_path = "config", files = ["secret.yaml"] }
  expect = "refused"
  reason = "path"
}

test "a file may be absolute, or go up" {
  tool   = tool.git_add
  mode   = mode.write
  args   = { repo_path = "app", files = ["/srv/reference/a.txt", "src/../../a.txt"] }
  expect = "allowed"
}

test "repo_path is a folder, and so is a file with a slash" {
  tool   = tool.git_add
  mode   = mode.write
  args   = { repo_path = "/pages/site", files = ["a.md", "images/"] }
  expect = "allowed"
}

test "a protected folder can be staged" {
  tool   = tool.git_add
  mode   = mode.write
  args   = { repo_path = "/pages", files = ["old/"] }
  expect = "allowed"
}

test "a file is no folder" {
  tool   = tool.git_add
  mode   = mode.write
  args   = { repo_path = "/pages/site", files = ["a.txt"] }
  expect = "refused"
  reason = "path"
}

test "dir is a folder" {
  tool   = tool.eslint
  mode   = mode.readonly
  args   = { package = "/pages/site", file = "/pages/a.md" }
  expect = "allowed"
}

test "only dir is a folder" {
  tool   = tool.eslint
  mode   = mode.readonly
  args   = { package = "/pages/site", file = "/pages/a.txt" }
  expect = "refused"
  reason = "path"
}
