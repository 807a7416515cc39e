# This policy has each way in which a command of a named sandbox can stand to a root.
server "sandboxes" {}

root "work" {
  path    = "/srv/work"
  deny    = concat(preset.secrets, ["/private/**", "!public.pem"])
  protect = concat(preset.startup_files, ["config/app.yaml", "vendor/"])
  history {}
}

# The root around it protects this one, and no command reaches the next.
root "vendor" { path = "/srv/work/vendor" }
root "apart" { path = "/srv/work/apart" }

root "docs" {
  path    = "/srv/docs"
  mount   = "/docs"
  deny    = ["*.draft"]
  protect = ["index.md"]
}

sandbox "dev" {}
sandbox "strict" { fallback = "refuse" }
sandbox "loose" { fallback = "basic" }

mode "readonly" { exec = "on" }
mode "write" {
  write = [root.work, root.vendor, root.docs]
  exec  = "on"
}

tool "write_file" {}
tool "move_file" {
  roots    = [root.work]
  approval = true
}
tool "delete_file" {
  roots    = [root.work]
  approval = true
}
tool "list_changes" {}
tool "undo_change" {}

tool "run_command" {
  roots = [root.work, root.vendor, root.docs]
  exec {
    sandbox = sandbox.dev
    scratch = [root.work]
  }
}

tool "format" {
  description = "Format a page."
  roots       = [root.docs]
  approval    = "changes"
  param "page" { type = path }
  exec {
    argv    = ["no-such-formatter", param.page]
    sandbox = sandbox.strict
    writes  = [root.docs]
    scratch = [root.docs]
  }
}

tool "publish" {
  description = "Publish the pages."
  roots       = [root.docs]
  modes       = [mode.write]
  approval    = true
  annotations { read_only = false }
  exec {
    argv        = ["no-such-publisher"]
    sandbox     = sandbox.loose
    writes      = [root.docs]
    network     = ["pages.example.com"]
    write_paths = ["$NO_SUCH_VARIABLE"]
  }
}

test "changes wait for the user" {
  tool   = tool.format
  mode   = mode.write
  args   = { page = "/docs/a.md" }
  expect = "asks"
}

test "scratch needs no approval" {
  tool   = tool.format
  mode   = mode.readonly
  args   = { page = "/docs/a.md" }
  expect = "allowed"
}
