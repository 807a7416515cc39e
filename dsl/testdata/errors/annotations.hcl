server "s" {}
root "work" { path = "~/work" }
mode "readonly" {}
mode "write" {
  write = [root.work]
  exec  = "on"
}

tool "write_file" {
  annotations {
    read_only = true # error: The annotation read_only is not true
  }
}
tool "delete_file" {
  annotations {
    destructive = false # error: The annotation destructive is not true
  }
}
tool "append_file" {
  annotations {
    idempotent = true # error: The annotation idempotent is not true
  }
}
tool "run_command" {
  annotations {
    read_only = true # error: The annotation read_only is not true
  }
}
tool "fetch" {
  description = "d"
  exec {
    argv    = ["curl"]
    network = true
  }
  annotations {
    read_only  = true
    open_world = false # error: The annotation open_world is not true
  }
}
tool "unstated" { # error: must state read_only
  description = "d"
  handler {}
}
tool "unsandboxed" { # error: must state read_only
  description = "d"
  exec {
    argv    = ["ls"]
    sandbox = false
  }
}
tool "anywhere" { # error: must state modes
  description = "d"
  handler {}
  annotations { read_only = false }
}
