# Every block of the language, for the golden file and for the test that changes each field of the model.
server "all" {
  version          = "1.2.3"
  instructions     = "Be careful."
  ignore_arguments = ["_reason"]
  runtime          = "import"
}

import "acme" {
  source = "../baseline"
}

root "work" {
  path          = "~/work"
  env           = "MCP_ROOTS"
  create        = true
  deny          = import.acme.secrets
  protect       = [".git/", "/vendor/"]
  ignore        = ["node_modules/"]
  max_file_size = "1MiB"

  history {
    keep     = "2d"
    max_size = "1GiB"
  }
}

root "logs" {
  path  = "/var/log/app"
  roles = [role.sre]
}

root "notes" {
  mount          = "/memories"
  quota          = "10MiB"
  expire_after   = "30d"
  reject_secrets = true
  per_user       = true

  store "s3" {
    bucket = "acme-notes"
    prefix = "team/"
  }
}

secret "api" {
  env = "API_TOKEN"
}

sandbox "dev" {
  toolchains = ["go"]
  network    = ["packages.example.com"]
  env        = { LANG = "C", FLAGS = "a=b" }
  read_paths = ["/opt/sdk"]
  memory     = "1GiB"
  processes  = 64
  disk       = "2GiB"
  fallback   = "refuse"
}

mode "readonly" {
  exec    = "opt_in"
  refusal = "Show the change as text."
}

mode "write" {
  write = [root.work, root.notes]
  exec  = "on"
}

role "sre" {
  claim  = "groups"
  any_of = ["sre"]
  mode   = mode.write
}

limits {
  max_request = "1MiB"
  max_result  = "4KiB"
  concurrency = 4
  timeout     = "90s"
}

audit {
  path      = "/var/audit.jsonl"
  arguments = true
  claims    = ["email"]
}

http {
  listen          = "0.0.0.0:8080"
  public_url      = "https://mcp.example.com/mcp"
  allowed_origins = ["https://app.example.com"]

  oidc {
    issuer       = "https://login.example.com"
    audience     = "all"
    scope_prefix = "api://all/"
  }

  state "postgres" {
    dsn_env = "STATE_DSN"
  }
}

telemetry {}

upstream "tickets" {
  http {
    url   = "https://tickets.example.com/mcp"
    token = secret.api
  }
}

upstream "unused" {
  per_call = true
  roots    = [root.logs]

  exec {
    argv = ["indexer", "--stdio"]
  }
}
