# REAL is replaced by a folder that no test may touch.

server "kit" {}

variable "limit" { default = 9007199254740993 }
variable "ratio" { default = 1 }
variable "huge" { default = 123456789012345678901234567890 }
variable "mixed" { default = "text" }
variable "user_id" { default = "snake" }
variable "user-id" { default = "kebab" }
variable "nothing" { default = null }
variable "note" {
  type    = string
  default = null
}
variable "owners" {
  type    = list(object({ name = string, on-call = optional(bool) }))
  default = []
}
variable "quotas" {
  type    = map(number)
  default = { "a b" = 1 }
}

secret "api" { env = "API_TOKEN" }

root "work" {
  path    = "REAL/work"
  env     = "MCP_ROOTS"
  deny    = preset.secrets
  protect = ["kept.txt"]
  history {}
}

root "payroll" {
  path  = "REAL/work/payroll"
  roles = [role.hr]
}

root "home" {
  path   = "~/notes"
  create = true
}

root "memories" {
  mount = "/memories"
  store "postgres" { dsn_env = "MEMORY_DSN" }
}

mode "readonly" {}
mode "write" { write = [root.work] }

role "editor" {
  claim  = "realm.groups"
  any_of = ["editors"]
  mode   = mode.write
}
role "hr" {
  claim  = "realm.groups"
  any_of = ["people"]
}
role "staff" {
  claim  = "employee"
  any_of = ["true"]
  mode   = mode.readonly
}

http {
  oidc {
    issuer        = "https://login.example.com"
    audience      = "kit"
    subject_claim = "uid"
  }
}

audit { path = "REAL/audit.log" }

tool "memory" {
  enabled = false
  roots   = [root.memories]
}

tool "who" {
  description = "Tells who calls."
  handler {
    output "subject" { type = string }
    output "issuer" { type = string }
    output "mode" { type = string }
    output "roles" { type = list(string) }
    output "email" { type = string }
    output "groups" { type = list(string) }
  }
  annotations { read_only = true }
}

tool "read" {
  description = "Reads."
  param "file" { type = path }
  handler {}
  annotations { read_only = true }
}

tool "write_file" {
  description = "Has the name of a method of the test server."
  modes       = [mode.write]
  scopes      = ["files:write"]
  param "file" {
    type   = path
    access = "write"
  }
  handler {}
  annotations { read_only = false }
}

tool "close" {
  description = "Has the name of an optional method."
  approval    = true
  param "ticket" { type = integer }
  handler {}
  annotations { read_only = true }
}

tool "ready" {
  description = "Has the name of an optional method."
  enabled     = environment.name == "dev"
  handler {}
  annotations { read_only = true }
}

tool "values" {
  description = "Prints the variables."
  handler {}
  annotations { read_only = true }
}

environment "dev" {}

environment "prod" {
  variables = { ratio = 0.5, mixed = [1], note = "é", owners = [{ name = "ann", on-call = true }, { name = "bo" }] }
}
