variable "reviewers" {
  type    = list(string)
  default = ["ann", "bob"]
}

resource "runbooks" {
  root        = root.work
  glob        = "runbooks/**/*.md"
  description = "What to do when an alert fires."
}

resource "logs" {
  root   = root.logs
  glob   = "*.log"
  scopes = ["logs:read"]
  roles  = [role.sre]
}

prompt "triage" {
  description = "Work through an alert."
  text        = "Triage ${param.service}.\nLeave $${HOME} alone."
  attach      = ["runbooks:///runbooks/${param.service}.md"]
  scopes      = ["alerts:read"]
  roles       = [role.sre]

  param "service" {
    type    = string
    pattern = "[a-z]+"
  }
}
