server "s" {
  instructions = secret.api # error: Secret not allowed here ~ an upstream's token
}

locals {
  token = secret.api # error: Secret not allowed here
}

http {
  token_env = "SHARED_TOKEN"
}

root "work" {
  path = "/work"
  env  = "WORK_DIRS"
}

secret "api" { env = "API_TOKEN" }
secret "API" { env = "OTHER" }           # error: Duplicate secret
secret "none" {}                         # error: Missing env
secret "value" { env = "ghp-12345" }     # error: Invalid env ~ does not belong in a policy
secret "again" { env = "api_token" }     # error: Invalid env ~ Secret "api" (policy.hcl:18)
secret "file" { env = "API_TOKEN_FILE" } # error: Invalid env ~ is read from API_TOKEN_FILE too
secret "key_file" { env = "KEY_FILE" }
secret "key" { env = "KEY" }             # error: Invalid env ~ Secret "key_file"
secret "mode" { env = "MCP_MODE" }       # error: Invalid env ~ gives MCP_MODE another meaning
secret "roots" { env = "WORK_DIRS" }     # error: Invalid env ~ gives WORK_DIRS another meaning
secret "ours" { env = "SHARED_TOKEN" }   # error: Invalid env ~ gives SHARED_TOKEN another meaning

sandbox "with_secret" {
  env = { TOKEN = secret.api }
}

sandbox "passing" {
  pass_env = ["API_TOKEN_FILE"]
}

mode "readonly" { exec = "on" }

mode "run" {
  write = [root.work]
  exec  = "on"
}

tool "misplaced" {
  description = "d"
  exec {
    argv     = ["curl", secret.api] # error: Secret not allowed here
    pass_env = [secret.api]         # error: Secret not allowed here
    env = {
      A            = "Bearer ${secret.api}"    # error: Secret inside an expression ~ part of a string
      B            = "${secret.api}"           # error: Secret inside an expression ~ without quotes
      C            = format("%v", secret.api)  # error: Secret inside an expression
      D            = secret.api == secret.api  # error: Secret inside an expression # error: Secret inside an expression
      (secret.api) = "x"                       # error: Secret inside an expression
    }
  }
}

tool "misnamed" {
  description = "d"
  exec {
    argv = ["curl"]
    env  = { A = secret.apy } # error: Unknown secret "apy" ~ Did you mean "api"?
  }
}

tool "other_reference" {
  description = "d"
  exec {
    argv = ["curl"]
    env  = { A = root.work, "B C" = secret.api } # error: Invalid env ~ an object of strings # error: Invalid env ~ "B C" must be the name
  }
}

tool "both" {
  description = "d"
  exec {
    argv     = ["curl"]
    env      = { A = secret.api }
    pass_env = ["A"] # error: Invalid pass_env ~ A is set in env too
  }
}

tool "run_command" {
  exec {
    env      = { TOKEN = secret.api } # error: Secret "api" cannot be given ~ runs what the model writes
    pass_env = ["API_TOKEN"]          # error: Secret "api" cannot be given ~ Remove it from pass_env
  }
}

tool "shell" {
  builtin = "run_command"
  exec { sandbox = sandbox.with_secret } # error: Secret "api" cannot be given ~ the env of sandbox "with_secret"
}

tool "passing_shell" {
  builtin = "run_command"
  exec { sandbox = sandbox.passing } # error: Secret "api" cannot be given ~ the pass_env of sandbox "passing"
}

tool "shell_without_it" {
  builtin = "run_command"
  exec {
    sandbox = sandbox.with_secret
    env     = { TOKEN = "" }
  }
}

tool "relative" {
  description = "d"
  exec {
    argv = ["./deploy"]
    dir  = root.work
    env  = { TOKEN = secret.api } # error: Secret "api" cannot be given ~ "./deploy" lies inside a root
  }
}

tool "chosen_dir" {
  description = "d"
  param "folder" { type = path }
  exec {
    argv     = ["bin/deploy"]
    dir      = param.folder
    pass_env = ["API_TOKEN"] # error: Secret "api" cannot be given ~ lies inside a root
  }
}

tool "absolute" {
  description = "d"
  exec {
    argv = ["/opt/../work/bin/deploy"]
    env  = { TOKEN = secret.api } # error: Secret "api" cannot be given ~ lies inside a root
  }
}

tool "outside" {
  description = "d"
  exec {
    argv     = ["/workshop/deploy"]
    dir      = root.work
    env      = { TOKEN = secret.api }
    pass_env = ["API_TOKEN"]
  }
}
