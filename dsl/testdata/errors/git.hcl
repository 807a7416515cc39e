server "s" {}
root "work" {
  path    = "/work"
  protect = ["/.git/"] # error: Root "work" must protect .git/ ~ Tool "git_status" trusts
}
sandbox "dev" {}
mode "readonly" { exec = "on" }
mode "write" {
  write = [root.work]
  exec  = "on"
}

tool "git_status" {
  exec {
    dir         = root.work # error: Unusable attribute "dir" ~ repo_path
    writes      = [root.work] # error: Unusable attribute "writes" ~ repo_path
    scratch     = [root.work] # error: Unusable attribute "scratch"
    network     = true # error: Unusable attribute "network"
    write_paths = ["/cache"] # error: Unusable attribute "write_paths"
    ok_exit     = [0, 1] # error: Unusable attribute "ok_exit"
    sandbox     = sandbox.dev # error: Invalid sandbox ~ basic sandbox
  }
}
tool "git_log" {
  exec {
    dir        = param.repo_path # error: Unusable attribute "dir" ~ repo_path
    sandbox    = false # error: Invalid sandbox ~ basic sandbox
    env        = { GIT_PAGER = "less", TZ = "UTC" } # error: Invalid env ~ remove GIT_PAGER. It takes only GIT_AUTHOR_NAME
    pass_env   = ["HOME", "EMAIL"] # error: Invalid pass_env ~ remove HOME
    read_paths = ["/work/.git"] # error: Invalid read_paths entry ~ overlaps root "work"
  }
}
tool "git_show" {
  param "revision" { type = string } # error: Parameter on a built-in
}
tool "git_create_branch" {
  approval = "changes" # error: Invalid approval ~ A git built-in makes its changes at once. Write approval = true
}

tool "git_add" {
  annotations { read_only = true } # error: The annotation read_only is not true
}
tool "git_commit" {
  annotations { idempotent = true } # error: The annotation idempotent is not true
}
tool "git_checkout" {
  annotations { destructive = false } # error: The annotation destructive is not true ~ can overwrite
}
tool "git_reset" {
  annotations { destructive = false } # error: The annotation destructive is not true ~ can overwrite
}
tool "git_diff" {
  annotations { destructive = true } # error: The annotation destructive is not true ~ is read-only
}

# These claims are true.
tool "stage" {
  builtin = "git_add"
  annotations {
    destructive = false
    idempotent  = true
    open_world  = false
  }
}
