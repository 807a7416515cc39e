server "kit" {}

root "work" { path = "." }

variable "greeting" { default = "hello" }

secret "api" { env = "API_TOKEN" }

http {}

tool "work" {
  description = "Takes its time, whatever its context says."
  param "milliseconds" { type = integer }
  handler {}
  annotations { read_only = true }
}

tool "become" {
  description = "Sets what Ready does."
  param "how" { type = string }
  handler {}
  annotations { read_only = true }
}

# Its set-up comes after that of the handlers, and fails where the home folder is in the root.
tool "list" {
  description = "Lists."
  exec {
    argv       = ["ls"]
    read_paths = ["~/cache"]
  }
}

mode "readonly" { exec = "opt_in" }
