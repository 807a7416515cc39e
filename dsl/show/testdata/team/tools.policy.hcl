tool "save" {
  builtin     = "write_file"
  title       = "Save"
  description = "Save a file."
  roots       = [root.work]
  stub        = false
  approval    = true
  rate        = "30/1m"
  scopes      = ["files:write"]
  roles       = [role.sre]
  refusal     = "Ask an SRE."
}

tool "build" {
  description = "Build the code."
  roots       = [root.work]
  modes       = [mode.write]
  timeout     = "1500ms"

  annotations {
    read_only = false
  }

  param "folder" {
    type = path
  }
  param "jobs" {
    type    = integer
    default = 2
    min     = 1
    max     = 8
  }
  param "quiet" {
    type    = bool
    default = false
  }
  param "targets" {
    type        = list(string)
    description = "What to build."
    optional    = true
    pattern     = "[a-z-]+"
    not_pattern = "clean"
    max_length  = 20
    example     = ["all"]
    allow_dash  = true
  }

  exec {
    argv        = ["make", "-j${param.jobs}", param.quiet ? "-s" : "-w", ["--", param.targets], "$${HOME}"]
    dir         = param.folder
    writes      = [root.work]
    scratch     = [root.work]
    env         = { TOKEN = secret.api }
    pass_env    = ["TZ"]
    write_paths = ["~/.cache/make"]
    ok_exit     = [0, 2]
    sandbox     = sandbox.dev
  }
}

# lint:allow no-sandbox: it needs the machine's sockets
tool "status" {
  description = "Show the services."
  roots       = [root.logs]
  modes       = [mode.write]

  annotations {
    read_only  = true
    open_world = true
  }

  exec {
    argv    = ["systemctl", "status"]
    dir     = root.logs
    opt_in  = true
    sandbox = false
  }
}

tool "export" {
  description = "Export a report."
  roots       = [root.work]
  modes       = [mode.write]

  param "to" {
    type = object

    param "file" {
      type   = path
      access = "write"
    }
    param "format" {
      type = string
      enum = ["csv", "json"]
    }
  }

  annotations {
    read_only   = false
    destructive = false
  }

  handler {
    output "rows" {
      type = integer
    }
  }
}

tool "find_ticket" {
  upstream      = upstream.tickets
  upstream_tool = "search"

  param "project" { value = "OPS" }
  param "admin" { omit = true }

  annotations { read_only = true }
}

tool "run_command" {
  description = "Run a line of shell."
  roots       = [root.work]
  approval    = "changes"

  exec {
    scratch = [root.work]
    network = false
    sandbox = sandbox.dev
  }
}

tool "memory" {
  roots = [root.notes]
}
