# Runbooks that a user attaches to a conversation, and a prompt that starts one.
server "oncall" {}

root "runbooks" {
  path = "./runbooks"
  deny = concat(preset.secrets, ["drafts/"])
}

resource "runbooks" {
  root        = root.runbooks
  glob        = "**/*.md"
  description = "What to do when an alert fires."
}

prompt "triage" {
  description = "Work through an alert with its runbook."
  text        = "This alert has fired for ${param.service}: ${param.alert}\nFollow the attached runbook, and ask before you change anything."
  attach      = ["runbooks:///${param.service}.md"]

  param "service" {
    type    = string
    pattern = "[a-z-]+"
  }

  param "alert" {
    type        = string
    description = "The text of the alert."
  }
}

tool "search_text" {}

test "drafts are not offered" {
  uri    = "runbooks:///drafts/queue.md"
  expect = "refused"
  reason = "path"
}

test "triage sends a runbook" {
  prompt = prompt.triage
  args   = { service = "database", alert = "Replication lag is over a minute." }
  expect = "allowed"
}
