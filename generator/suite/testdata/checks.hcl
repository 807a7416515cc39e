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
  deny = local.with_presets ? concat(preset.secrets, ["/sealed/"]) : [
    "private", "*.key", "!public.key", "/top/**", "a/***/b/*.log", "tmp*-*~", "\\#draft", "Prüfung", "cache*", "!cache*/", "/sealed/",
    "k[0-9]?", "l[!a-m]-[[:digit:]]", "m[^a]", "n[]^]", "o[A-C]", "p[0-Zq]", "q[Ä-Æ]", "r[a-]", "s*[a]*b", "t\\ ",
  ]
  protect = local.with_presets ? concat(preset.startup_files, ["/locked/"]) : [
    "config.yaml", "conf/app.yaml", "*.lock", "!free.lock", "!docs/site/free.lock", "build*", "!build*/", "/locked/",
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

# A pattern of the outer root denies the folder around this one.
root "sealed" {
  path = "~/sealed/inner"
}

root "drafts" {
  path = "~/docs/drafts"
}

root "notes" {
  path    = "/srv/notes"
  mount   = "/notes"
  protect = local.with_presets ? preset.startup_files : ["build*", "!build*/"]
}

root "out" {
  path    = "/srv/out"
  env     = "OUT_FOLDERS"
  deny    = local.with_presets ? preset.secrets : ["cache*", "!cache*/"]
  protect = local.with_presets ? preset.startup_files : ["build*", "!build*/"]
}

mode "readonly" {}

mode "write" {
  write = [root.work, root.locked, root.drafts, root.notes, root.out]
  exec  = "opt_in"
}

mode "locked" {
  write = [root.locked, root.notes]
  exec  = "on"
}

tool "read_text_file" {
  roots = [root.work, root.notes]
  modes = [mode.readonly]
}

tool "get_file_info" {
  roots = [root.work, root.sealed]
  modes = [mode.readonly]
}

tool "directory_tree" {
  roots = [root.work]
  modes = [mode.readonly]
}

tool "write_file" {
  roots = [root.work, root.vendor]
}

tool "create_directory" {
  roots = [root.work, root.locked]
  modes = [mode.write]
}

tool "move_file" {
  roots = [root.work]
  stub  = false
}

tool "delete_file" {
  roots = [root.work, root.drafts]
}

tool "memory" {
  roots = [root.notes]
  modes = [mode.readonly, mode.locked]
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
    argv   = ["date"]
    opt_in = true
  }
}

tool "list_locked" {
  description = "List a root that is protected as a whole."
  roots       = [root.locked]

  exec {
    argv = ["ls"]
    dir  = root.locked
  }
}

tool "list_sealed" {
  description = "List a root that is denied as a whole."
  roots       = [root.sealed]

  exec {
    argv = ["ls"]
    dir  = root.sealed
  }
}
