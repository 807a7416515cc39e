server "s" {}
root "work" { path = "/work" }
mode "readonly" { exec = "on" }
mode "write" {
  write = [root.work]
  exec  = "on"
}

tool "only_in_dir" {
  description = "d"
  param "folder" { type = path }
  param "spare" { type = path } # error: Unused parameter "spare"
  exec {
    argv = ["ls"]
    dir  = param.folder
  }
}
tool "misspelled" {
  description = "d"
  param "folder" {
    type = path
  }
  exec {
    argv = ["ls"]
    dir  = param.foldr # error: Unknown parameter "foldr" ~ "folder"
  }
}
tool "text" {
  description = "d"
  param "folder" {
    type = string
  }
  exec {
    argv = ["ls"]
    dir  = param.folder # error: Invalid dir ~ Only a path is checked
  }
}
tool "several" {
  description = "d"
  param "folder" {
    type = list(path)
  }
  exec {
    argv = ["ls"]
    dir  = param.folder # error: Invalid dir ~ starts in one folder
  }
}
tool "optional" {
  description = "d"
  param "folder" {
    type     = path
    optional = true
  }
  exec {
    argv = ["ls"]
    dir  = param.folder # error: Invalid dir ~ default = "." in place of optional = true
  }
}
tool "computed" {
  description = "d"
  param "folder" {
    type = path
  }
  exec {
    argv = ["ls"]
    dir  = "${param.folder}/src" # error: Invalid dir ~ one path parameter
  }
}
tool "quoted" {
  description = "d"
  exec {
    argv = ["ls"]
    dir  = "work" # error: Invalid dir ~ root.work
  }
}
tool "run_command" {
  exec {
    dir = param.folder # error: Unusable attribute "dir" ~ put that root first
  }
}
