server "s" {}
root "work" { path = "~/work" }
mode "readonly" { exec = "on" }

tool "program" {
  description = "d"
  param "p" { type = string }
  exec { argv = [param.p] } # error: The program must be a literal
}
tool "line" {
  description = "d"
  exec { argv = "git log" } # error: Invalid argv ~ no shell
}
tool "one_word" {
  description = "d"
  exec { argv = ["git log"] } # error: Invalid argv ~ no shell
}
tool "shapes" {
  description = "d"
  param "p" { type = path }
  param "s" { type = string }
  exec {
    argv = [
      "ls",
      "${param.p}/..", # error: Text after a path
      upper(param.s), # error: Unsupported use of a parameter
      param.s ? "-l" : null, # error: Invalid condition
      "-${param.s}", # error: The caller would choose an option
      param.q, # error: Unknown parameter "q"
    ]
  }
}
tool "unused" {
  description = "d"
  param "p" { type = string } # error: Unused parameter "p"
  exec { argv = ["ls"] }
}
tool "dash" {
  description = "d"
  param "flag" { # error: would refuse the policy's own value ~ allow_dash
    type = string
    enum = ["a", "-l"]
  }
  exec { argv = ["ls", param.flag] }
}
tool "negative" {
  description = "d"
  param "n" { # error: would refuse the policy's own value
    type = integer
    max  = -1
  }
  exec { argv = ["ls", param.n] }
}
tool "outside" {
  description = "d"
  exec {
    argv       = ["ls"]
    read_paths = ["~"] # error: Invalid read_paths entry ~ overlaps root "work", whose rules it would undo. Name only the files or folders beside
    ok_exit    = [256] # error: Invalid ok_exit
    env        = { "A=B" = "c" } # error: Invalid env
  }
}
tool "writer" {
  description = "d"
  param "p" {
    type   = path
    access = "write" # error: Invalid access ~ writes
  }
  exec { argv = ["touch", param.p] }
}
tool "silent" { # error: Missing description
  exec { argv = ["ls"] }
}
