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
tool "unstated" { # error: must state read_only ~ Add annotations { read_only = true }. If it can change anything, write false there, and also say where it may change things: modes = [mode.write].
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

# For these read_only = true would be an error, so they are told of both at once.
tool "installs" { # error: must state read_only ~ sandbox. Add annotations { read_only = false }. # error: must state modes ~ modes = [mode.write]
  description = "d"
  exec {
    argv    = ["npm", "install"]
    writes  = [root.work]
    network = true
  }
}
tool "online_shell" { # error: must state read_only ~ sandbox. Add annotations { read_only = false }. # error: must state modes
  builtin = "run_command"
  exec { network = true }
}
tool "destroys" { # error: must state read_only ~ sandbox. Add read_only = false to its annotations. # error: must state modes
  description = "d"
  handler {}
  annotations { destructive = true }
}
tool "claims_too_much" { # error: must state modes
  builtin = "run_command"
  exec { network = true }
  annotations { read_only = true } # error: The annotation read_only is not true ~ Set it to false.
}
tool "has_modes" { # error: must state read_only ~ write false there.
  description = "d"
  modes       = [mode.write]
  handler {}
}
