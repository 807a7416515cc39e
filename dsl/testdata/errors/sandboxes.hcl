server "s" {}
root "work" { path = "/work" }
root "other" { path = "/other" }
mode "readonly" { exec = "on" }
mode "write" {
  write = [root.work]
  exec  = "on"
}

sandbox "dev" {}
sandbox "DEV" {} # error: Duplicate sandbox
sandbox "loose" { fallback = "basic" }
sandbox "online" { network = ["example.com"] }
sandbox "cached" { write_paths = ["/cache"] }
sandbox "broken" {
  toolchains = ["golang"] # error: Invalid toolchains entry "golang" ~ Choose from: go, java
  memory     = "1MiB" # error: Invalid memory ~ from 16MiB
  processes  = 1 # error: Invalid processes ~ from 8
  disk       = "1B" # error: Invalid disk ~ from 1MiB
  fallback   = "readonly" # error: Invalid fallback ~ "read_only"
  read_paths = ["/work/a"] # error: Invalid read_paths entry ~ overlaps root "work"
  env        = { A = "b" }
  pass_env   = ["A"] # error: Invalid pass_env ~ in env too
  network = [
    "example.com",
    "https://example.com", # error: Invalid network entry "https://example.com" ~ A host is not a URL
    443, # error: Invalid network ~ must be a string
  ]
}

# The sandbox's mistakes are not reported again, and neither is what follows from them.
tool "in_broken" {
  builtin = "run_command"
  exec { sandbox = sandbox.broken }
}
tool "quoted" {
  builtin = "run_command"
  exec {
    sandbox = "dev" # error: Invalid sandbox ~ as in sandbox.dev
    scratch = [root.work]
  }
}
tool "misspelled" {
  builtin = "run_command"
  exec {
    sandbox = sandbox.dve # error: Unknown sandbox "dve" ~ dev
    network = ["example.com"]
  }
}
tool "a_root" {
  builtin = "run_command"
  exec { sandbox = root.work } # error: Invalid sandbox
}
tool "basic" {
  description = "d"
  exec {
    argv    = ["ls"]
    network = ["example.com"] # error: Invalid network ~ Only a named sandbox
    scratch = [root.work] # error: Invalid scratch ~ Only a named sandbox
  }
}
tool "unconfined" {
  description = "d"
  exec {
    argv    = ["ls"]
    sandbox = false
    network = ["example.com"] # error: Invalid network ~ Only a named sandbox
  }
}
tool "one_host" {
  builtin = "run_command"
  exec {
    sandbox = sandbox.dev
    network = "example.com" # error: Invalid network ~ a list of hosts
  }
}
tool "scratch_elsewhere" {
  builtin = "run_command"
  roots   = [root.work]
  exec {
    sandbox = sandbox.dev
    scratch = [root.other] # error: Invalid scratch ~ not among the tool's roots
  }
}
tool "scratch_output" {
  description = "d"
  param "p" {
    type   = path
    access = "write" # error: Invalid access ~ writes no root
  }
  exec {
    argv    = ["touch", param.p]
    sandbox = sandbox.dev
    scratch = [root.work]
  }
}
tool "never_kept" {
  description = "No mode writes this root, and the command is live all the same."
  exec {
    argv    = ["make"]
    sandbox = sandbox.dev
    writes  = [root.other]
    scratch = [root.other]
  }
}
tool "half_scratch" { # error: is live in no mode ~ write = [root.other] and
  description = "d"
  exec {
    argv    = ["make"]
    sandbox = sandbox.dev
    writes  = [root.work, root.other]
    scratch = [root.work]
  }
}

tool "run_command" {
  param "p" { type = string } # error: Parameter on a built-in
  exec {
    writes  = [root.work] # error: Unusable attribute "writes" ~ roots or modes
    dir     = root.work # error: Unusable attribute "dir" ~ first in roots
    opt_in  = false # error: Invalid opt_in ~ MCP_ALLOW_EXEC=1
    sandbox = false # error: Invalid sandbox ~ always runs in a sandbox
  }
}
tool "read_file" {
  exec { sandbox = sandbox.dev } # error: Unusable block "exec" ~ starts no program
}
tool "both" {
  builtin     = "run_command" # error: Unusable attribute "builtin" ~ argv
  description = "d"
  exec { argv = ["ls"] }
}
tool "no_program" {
  description = "d"
  exec { sandbox = sandbox.dev } # error: Missing argv
}
tool "no_builtin" {
  builtin = "run_comand" # error: Unknown built-in ~ run_command
  exec { sandbox = sandbox.dev }
}

tool "unstated" { # error: must state read_only # error: must state modes
  builtin = "run_command"
  exec { sandbox = sandbox.online }
}
tool "closed" {
  description = "d"
  annotations {
    read_only  = true
    open_world = false # error: open_world is not true
  }
  exec {
    argv    = ["ls"]
    sandbox = sandbox.online
  }
}

tool "misspelled_approval" {
  builtin  = "run_command"
  approval = "change" # error: Invalid approval ~ "changes"
}
tool "write_file" {
  approval = "changes" # error: Invalid approval ~ Only a command's changes
}
tool "unstaged" {
  builtin  = "run_command"
  approval = "changes" # error: Invalid approval ~ Only a named sandbox
}
tool "changes_nothing" {
  description = "d"
  approval    = "changes" # error: Invalid approval ~ writes no root
  exec {
    argv    = ["make"]
    sandbox = sandbox.dev
    scratch = [root.work]
  }
}
tool "falls_back" {
  builtin  = "run_command"
  approval = "changes" # error: Invalid approval ~ Sandbox "loose" has fallback = "basic"
  exec { sandbox = sandbox.loose }
}
tool "sends" {
  builtin  = "run_command"
  modes    = [mode.write]
  approval = "changes" # error: Invalid approval ~ network = false
  annotations { read_only = false }
  exec { sandbox = sandbox.online }
}
tool "sends_nothing" {
  builtin  = "run_command"
  approval = "changes"
  exec {
    sandbox = sandbox.online
    network = false
  }
}
tool "caches" {
  builtin  = "run_command"
  modes    = [mode.write]
  approval = "changes" # error: Invalid approval ~ "/cache" cannot be taken back
  annotations { read_only = false }
  exec { sandbox = sandbox.cached }
}
