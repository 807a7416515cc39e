# Resources and prompts with every kind of rule, and no tool.
server "offers" {}

http {
  oidc {
    issuer   = "https://login.example.com"
    audience = "offers"
  }
}

role "sre" {
  claim  = "groups"
  any_of = ["sre"]
}
role "finance" {
  claim  = "groups"
  any_of = ["finance"]
}
role "staff" {
  claim  = "groups"
  any_of = ["staff"]
  mode   = mode.readonly
}

root "docs" {
  path   = "docs"
  env    = "DOCS"
  deny   = ["drafts/", "*.key"]
  ignore = ["old/"]
}
root "pay" {
  path  = "docs/pay"
  roles = [role.finance]
}
root "logs" {
  path  = "/var/log/shop"
  mount = "/logs"
  deny  = ["*", "!*.log", "!*/"]
}

resource "pages" {
  root = root.docs
  glob = "**/*.md"
}
resource "all" {
  root   = root.docs
  glob   = "**"
  roles  = [role.sre]
  scopes = ["read"]
}
resource "pay" {
  root = root.pay
  glob = "20[0-9][0-9]/Q? report #*.csv"
}
resource "logs" {
  root = root.logs
  glob = "*/*.log"
}

prompt "report" {
  description = "Report on a service."
  text        = "Report on ${param.service} for ${param.hours} hours."
  roles       = [role.sre]
  param "service" { type = string }
  param "hours" {
    type = integer
    min  = 2
  }
}
prompt "compare" {
  description = "Compare a file with the guide."
  text        = "Compare these."
  attach      = ["pages:///guide.md", param.uri]
  param "uri" { type = string }
}

test "a page is attached" {
  prompt = prompt.compare
  args   = { uri = "pages:///a/b.md" }
  expect = "allowed"
}
test "a prompt attaches nothing that its caller could not read" {
  prompt = prompt.compare
  caller = { groups = ["staff"], scope = "read" }
  args   = { uri = "all:///a.txt" }
  expect = "refused"
  reason = "scope"
}
test "a number is checked" {
  prompt = prompt.report
  args   = { service = "shop", hours = 1 }
  expect = "refused"
  reason = "argument"
}
test "the scope is needed" {
  uri    = "all:///a.txt"
  caller = { groups = ["staff", "sre"] }
  expect = "refused"
  reason = "scope"
}
