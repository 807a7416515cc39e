# Each tool here uses a mistake that is reported elsewhere. A check that took the substitute value for real would add a false error.
server "s" {}

locals {
  broken = nothing # error: Unknown name "nothing"
}

mode "readonly" {}

# It would have to state modes.
tool "in_annotations" {
  description = "d"
  annotations { read_only = local.broken }
  handler {}
}

# It would have no root for its path.
tool "in_param" {
  description = "d"
  annotations { read_only = true }
  param "file" {
    type     = path
    optional = local.broken
  }
  handler {}
}

# Its program would be no literal, and it would be live in no mode.
tool "in_argv" {
  description = "d"
  exec { argv = [local.broken] }
}

# It would be an unknown built-in, and live in no mode.
tool "bad name" {} # error: Invalid tool name
