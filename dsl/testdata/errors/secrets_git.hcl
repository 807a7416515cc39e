server "s" {}

root "work" { path = "/work" }

secret "name" { env = "GIT_AUTHOR_NAME" }

mode "readonly" { exec = "on" }

tool "git_log" {
  exec {
    env      = { TOKEN = secret.name } # error: Secret "name" cannot be given ~ git_log reaches no other machine
    pass_env = ["GIT_AUTHOR_NAME"]     # error: Secret "name" cannot be given ~ Remove it from pass_env
  }
}
