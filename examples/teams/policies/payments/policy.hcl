# The payments team edits its code and runs its tests, which may download packages.

server "payments" {}

import "acme" {
  source = "../../baseline"
}

root "code" {
  path    = "/srv/acme/payments"
  deny    = concat(import.acme.deny, [".git/", "ledger/"])
  protect = import.acme.protect

  history {}
}

sandbox "build" {
  toolchains = ["go"]
  network    = import.acme.package_hosts
}

mode "readonly" {}

mode "write" {
  write = [root.code]
  exec  = "on"
}

tool "read_text_file" {}
tool "search_text" {}
tool "edit_file" {}

tool "go_test" {
  description = "Run all the Go tests."
  modes       = [mode.write]
  timeout     = "5m"

  exec {
    argv    = ["go", "test", "./..."]
    dir     = root.code
    sandbox = sandbox.build
    scratch = [root.code]
    ok_exit = [0, 1]
  }

  annotations { read_only = true }
}

test "the baseline keeps customers' data out" {
  tool   = tool.read_text_file
  args   = { path = "customers/2026.csv" }
  expect = "refused"
  reason = "path"
}
