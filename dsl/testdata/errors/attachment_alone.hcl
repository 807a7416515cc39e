server "s" {}
prompt "p" {
  description = "d"
  text        = "t"
  attach      = [param.uri] # error: Invalid attach ~ the build has none
  param "uri" { type = string }
}
