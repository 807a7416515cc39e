server "s" {}
root "work" { path = "~/work" }
tool "write_file" {} # error: is live in no mode ~ Declare a mode "write" with write = [root.work], beside mode "readonly" {}
tool "ls" { # error: is live in no mode ~ exec = "on"
  description = "d"
  exec { argv = ["ls"] }
}
tool "read_file" { modes = [] } # error: is live in no mode
