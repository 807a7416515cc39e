# A small policy that reaches every check on a path and a mode. The mutation test breaks
# the guard under both of its builds: one has the presets, and the other has none.

server "checks" {
  default_mode = mode.readonly
}

environment "presets" {}
environment "plain" {}

locals {
  with_presets = environment.name == "presets"
}

root "work" {
  path = "~"
  env  = "MCP_ROOTS"
  deny = local.with_presets ? preset.secrets : [
    "private", "*.key", "!public.key", "/top/**", "a/**/b/*.log", "k[0-9]?", "k[!a-m]-[[:digit:]]",
    "tmp*-*~", "\\#draft", "Prüfung", "cache*", "!cache*/", "/hidden/",
  ]
  protect = local.with_presets ? concat(preset.startup_files, ["/locked/"]) : [
    "config.yaml", "conf/app.yaml", "*.lock", "!free.lock", "build*", "!build*/", "/locked/",
  ]
}

# The modes only read this root, although they write the one around it.
root "vendor" {
  path = "~/third_party/vendor"
  deny = ["*.sig"]
}

# A pattern of the outer root protects all of this one.
root "locked" {
  path = "~/locked"
}

root "drafts" {
  path = "~/docs/drafts"
}

root "notes" {
  path  = "/srv/notes"
  mount = "/notes"
}

root "out" {
  path = "/srv/out"
  env  = "OUT_FOLDERS"
}

mode "readonly" {}

mode "write" {
  write = [root.work, root.locked, root.drafts, root.notes, root.out]
  exec  = "opt_in"
}

mode "locked" {
  write = [root.locked]
  exec  = "on"
}

tool "read_text_file" {
  roots = [root.work, root.notes]
  modes = [mode.readonly]
}

tool "list_directory" {
  roots = [root.work]
  modes = [mode.readonly]
}

tool "write_file" {
  roots = [root.work, root.vendor]
}

tool "create_directory" {
  roots = [root.work]
}

tool "move_file" {
  roots = [root.work]
  stub  = false
}

tool "delete_file" {
  roots = [root.work, root.drafts, root.notes]
}

tool "memory" {
  roots = [root.notes]
  modes = [mode.readonly]
}

tool "run_command" {
  roots = [root.out]
}

tool "shell_in_locked" {
  builtin = "run_command"
  roots   = [root.locked]
}

tool "format" {
  description = "Format a file."
  roots       = [root.notes, root.out]

  param "file" {
    type   = path
    access = "write"
  }

  exec {
    argv   = ["fmt", param.file]
    writes = [root.out]
  }
}

tool "date" {
  description = "Tell the time."

  exec {
    argv = ["date"]
  }
}
