server "s" {}
mode "readonly" {
  write = [root.work] # error: Invalid write ~ cannot write
}
root "work" { path = "~/work" }
root "again" { path = "~/work/" } # error: Invalid path ~ policy.hcl:5
root "none" {} # error: Missing path
root "variable" { path = "$HOME/x" } # error: Invalid path ~ not expanded
root "bad" {
  path          = "/srv"
  env           = "MCP_MODE" # error: Invalid env
  mount         = "/a/../b" # error: Invalid mount
  max_file_size = "10MB" # error: Invalid max_file_size ~ KiB
  create        = "perhaps" # error: Invalid create
  protect       = ".git/" # error: Invalid protect ~ must be a list
  deny = [
    "fine",
    "~/.ssh", # error: Invalid deny entry ~ relative to its root
    "/srv/private", # error: Invalid deny entry ~ the root's own path
    "srv/private",
    "*.{pem,key}", # error: Invalid deny entry ~ braces
    "[{]a,b}",
    "[a", # error: Invalid deny entry
    preset.secrets, # error: Invalid deny ~ concat
  ]
}
root "unenforced" {
  path  = "/opt"
  quota = "1MiB" # error: Unusable attribute "quota"
}
root "stored" {
  path = "/var" # error: Unusable attribute "path"
  store "mysql" {} # error: Unknown store "mysql" # error: Unusable attribute "store"
}
audit {
  path = "~/work/audit.log" # error: The file is inside a root
}
limits {
  concurrency = 0 # error: Invalid concurrency
  timeout     = "soon" # error: Invalid timeout
}
tool "read_file" {
  rate   = "30 a minute" # error: Invalid rate
  scopes = ["read"] # error: Invalid scopes ~ oidc
}
