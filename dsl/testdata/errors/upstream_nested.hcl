server "s" {}

root "work" { path = "/work" }
root "inner" { path = "/work/inner" }

mode "readonly" {}

mode "write" {
  write = [root.work]
  exec  = "on"
}

upstream "writer" {
  per_call = true
  exec {
    argv   = ["server"]
    writes = [root.work] # error: The sandbox cannot confine tool "save" ~ root "inner"
  }
}

tool "save" {
  upstream = upstream.writer
  modes    = [mode.write]
  annotations { read_only = false }
}
