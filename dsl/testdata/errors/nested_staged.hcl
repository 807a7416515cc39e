server "s" {}
root "work" { path = "/work" }
root "vendor" { path = "/work/vendor" }
sandbox "dev" {}
sandbox "loose" { fallback = "basic" }
mode "readonly" {}
mode "write" {
  write = [root.work]
  exec  = "on"
}

tool "staged" {
  builtin = "run_command"
  exec { sandbox = sandbox.dev }
}
tool "falls_back" {
  builtin = "run_command"
  exec { sandbox = sandbox.loose } # error: cannot confine tool "falls_back"
}
