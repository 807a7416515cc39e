# Every block and attribute of the language, with text that is awkward in Go and Markdown.

server "everything" {
  version      = "2.0.0"
  instructions = "Say \"hi\" with `ticks`, */, a | bar and 日本語.\n<script>"
}

variable "base" {
  type        = string
  default     = "~/everything"
  description = "Where the roots are."
}

locals {
  git = ["git", "--no-pager"]
}

root "work" {
  path          = var.base
  env           = "WORK_DIR"
  create        = true
  deny          = [".env*", "!.env.example", "/private/**", "key[0-9].pem"]
  protect       = ["conf/app.yaml", ".git/"]
  ignore        = ["node_modules/"]
  max_file_size = "1.5MiB"
}

root "out" {
  path   = "${var.base}/out"
  create = true
}

root "docs" {
  path   = "${var.base}-docs"
  mount  = "/docs"
  create = true
}

root "notes" {
  mount          = "/memories"
  quota          = "1MiB"
  expire_after   = "90d"
  reject_secrets = true
  per_user       = true

  store "sqlite" {
    path = "${var.base}-state/notes.db"
  }
}

mode "readonly" {
  exec    = "on"
  refusal = "Show a diff."
}

mode "draft" {
  write = [root.out, root.notes]
  exec  = "opt_in"
}

tool "cat" {
  builtin    = "read_text_file"
  title      = "Cat"
  max_result = "1MiB"
}

tool "move_file" {
  roots    = [root.work, root.out]
  approval = true
  stub     = false
}

tool "memory" {
  roots  = [root.notes]
  rate   = "30/1m"
  scopes = ["notes:write"]
}

tool "show" {
  description = "Show a revision."
  roots       = [root.work, root.out]

  param "revision" {
    type        = string
    pattern     = "[\\w.^~-]+"
    not_pattern = "\\.\\."
    max_length  = 40
    example     = "HEAD"
  }
  param "format" {
    type     = string
    enum     = ["short", "full"]
    optional = true
  }
  param "context" {
    type    = integer
    default = 3
    min     = 0
    max     = 9
  }
  param "stat" {
    type    = bool
    default = false
  }
  param "paths" {
    type     = list(path)
    optional = true
  }

  exec {
    argv       = [local.git, "show", "-U${param.context}", ["--pretty", param.format], param.stat ? "--stat" : "--patch", param.revision, "--", param.paths]
    dir        = root.work
    env        = { LANG = "C" }
    pass_env   = ["TZ"]
    read_paths = ["~/.gitconfig"]
    ok_exit    = [0, 1]
  }
}

tool "fetch" {
  description = "Download a file."
  roots       = [root.out]
  modes       = [mode.draft]
  enabled     = environment.name == "dev"

  param "to" {
    type   = path
    access = "write"
  }
  param "flag" {
    type       = string
    enum       = ["-s", "-v"]
    allow_dash = true
  }

  exec {
    argv        = ["curl", param.flag, "-o", param.to, "https://example.com/"]
    writes      = [root.out]
    write_paths = ["~/.cache/fetch"]
    network     = true
    opt_in      = true
    timeout     = "1m30s"
  }

  annotations {
    read_only   = false
    destructive = false
  }
}

tool "render_html" {
  description = "Render pages."
  modes       = [mode.draft]
  refusal     = "Ask for draft mode."

  param "pages" {
    type        = list(object)
    description = "+build ignore\n//go:embed x */"

    param "source" {
      type = path
    }
    param "target" {
      type     = path
      access   = "write"
      optional = true
    }
  }
  param "scale" {
    type     = number
    optional = true
  }

  handler {
    output "written" {
      type = list(object)

      output "name" {
        type = string
      }
    }
    output "warning" {
      type     = string
      optional = true
    }
  }

  annotations {
    read_only  = false
    open_world = false
  }
}

limits {
  max_request = "1MiB"
  max_result  = "32KiB"
  concurrency = 4
  timeout     = "10s"
}

audit {
  path = "${var.base}-state/audit.jsonl"
}

http {
  enabled         = environment.name == "prod"
  listen          = "0.0.0.0:8080"
  public_url      = "https://mcp.example.com"
  allowed_origins = ["https://app.example.com"]

  oidc {
    issuer   = "https://login.example.com"
    audience = "https://mcp.example.com/mcp"
  }
}

environment "dev" {
  default_mode = mode.draft
}

environment "prod" {
  modes     = [mode.readonly]
  variables = { base = "/srv/everything" }
}

test "an absolute path" {
  environment = environment.prod
  tool        = tool.cat
  args        = { path = "/srv/everything/a.txt" }
  expect      = "allowed"
}

test "a move asks" {
  mode   = mode.draft
  tool   = tool.move_file
  args   = { source = "out/a", destination = "~/everything/out/b" }
  expect = "asks"
}

test "an option is no revision" {
  tool       = tool.show
  allow_exec = true
  args       = { revision = "--output" }
  expect     = "refused"
  reason     = "argument"
}
