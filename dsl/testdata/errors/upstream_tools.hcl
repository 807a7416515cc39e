server "s" {
  ignore_arguments = ["Text"] # error: Invalid ignore_arguments entry "Text" ~ hide the parameter with omit or value
}

root "work" { path = "/work" }

sandbox "dev" {}

mode "readonly" {}
mode "run" { exec = "on" }

mode "write" {
  write = [root.work]
  exec  = "on"
}

upstream "child" {
  exec { argv = ["server"] }
}

upstream "reader" {
  roots = [root.work]
  exec { argv = ["server"] }
}

upstream "writer" {
  per_call = true
  exec {
    argv    = ["server"]
    writes  = [root.work]
    sandbox = sandbox.dev
    network = ["example.com"]
  }
}

upstream "web" {
  http { url = "https://mcp.example.com/mcp" }
}

tool "echo" {
  upstream = upstream.child
  builtin  = "read_file" # error: Unusable attribute "builtin" ~ upstream_tool
  roots    = [root.work] # error: Unusable attribute "roots" ~ the upstream block sets
  exec { argv = ["ls"] } # error: Unusable block "exec"
  handler {}             # error: Unusable block "handler"
}

tool "orphan" { # error: Missing upstream
  upstream_tool = "echo"
}

tool "forgot" {} # error: Unknown built-in "forgot" ~ upstream = upstream.child

tool "typo" {
  upstream = upstream.chlid # error: Unknown upstream "chlid" ~ Did you mean "child"?
}

tool "blank" {
  upstream      = upstream.child
  upstream_tool = "" # error: Invalid upstream_tool ~ cannot be empty
}

tool "new" { # error: Stale lock ~ no tool "new" of upstream "child". Run "fencegen lock"
  upstream = upstream.child
}

tool "renamed" {
  upstream      = upstream.child
  upstream_tool = "gone" # error: Stale lock ~ no tool "gone"
}

tool "disabled" {
  upstream = upstream.child
  enabled  = false
  annotations { read_only = true }
}

tool "remote_ref" { # error: Unusable definition in the lock ~ Run "fencegen lock"
  upstream = upstream.child
}

tool "unstated" { # error: must state read_only ~ servers' own hints are often missing or wrong. Add annotations { read_only = true }.
  upstream      = upstream.writer
  upstream_tool = "save"
}

tool "no_modes" { # error: must state modes ~ modes = [mode.write]
  upstream      = upstream.writer
  upstream_tool = "save"
  annotations { read_only = false }
}

tool "never_live" { # error: is live in no mode ~ write = [root.work] and exec = "on"
  upstream      = upstream.writer
  upstream_tool = "save"
  modes         = [mode.run]
  annotations { read_only = false }
}

tool "closed_world" {
  upstream      = upstream.web
  upstream_tool = "save"
  annotations {
    read_only  = true
    open_world = false # error: open_world is not true ~ served by another machine
  }
}

tool "no_root" {
  upstream      = upstream.web
  upstream_tool = "save"
  param "path" { type = path } # error: Invalid type ~ Add roots = [root.…] to upstream "web"
  annotations { read_only = true }
}

tool "read_only_writer" {
  upstream      = upstream.writer
  upstream_tool = "save"
  param "path" {
    type   = path
    access = "write" # error: Invalid access ~ read_only = false
  }
  annotations { read_only = true }
}

tool "no_writes" {
  upstream      = upstream.reader
  upstream_tool = "save"
  modes         = [mode.write]
  param "path" {
    type   = path
    access = "write" # error: Invalid access ~ Give upstream "reader" per_call = true, and writes
  }
  annotations { read_only = false }
}

tool "asks_over_http" {
  upstream      = upstream.web
  upstream_tool = "save"
  modes         = [mode.write]
  approval      = "changes" # error: Invalid approval ~ reached over HTTP
  annotations { read_only = false }
}

tool "asks_lasting" {
  upstream      = upstream.reader
  upstream_tool = "save"
  modes         = [mode.write]
  approval      = "changes" # error: Invalid approval ~ A lasting child writes no root
  annotations { read_only = false }
}

tool "asks_read_only" {
  upstream      = upstream.writer
  upstream_tool = "save"
  approval      = "changes" # error: Invalid approval ~ Only a tool with read_only = false
  annotations { read_only = true }
}

tool "asks_after_sending" {
  upstream      = upstream.writer
  upstream_tool = "save"
  modes         = [mode.write]
  approval      = "changes" # error: Invalid approval ~ Set network = false in the upstream's exec block
  annotations { read_only = false }
}

tool "command" {
  description = "d"
  param "a" {
    type  = string
    value = "x"  # error: Unusable attribute "value" ~ an upstream's tool
    omit  = true # error: Unusable attribute "omit"
  }
  exec { argv = ["echo", param.a] }
}
