server "s" {}
root "repo" { path = "~/repo" }
root "vendor" { path = "~/repo/vendor" }
mode "readonly" {}
mode "write" {
  write = [root.repo]
  exec  = "on"
}
tool "run_command" {} # error: The sandbox cannot confine ~ root "vendor" inside
