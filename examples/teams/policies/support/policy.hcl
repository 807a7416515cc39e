# The support team serves its articles over HTTP, and writes nothing.

server "support" {}

import "acme" {
  source = "../../baseline"
}

root "articles" {
  path  = "/srv/acme/support"
  mount = "/articles"
  deny  = concat(import.acme.deny, ["drafts/"])
}

tool "read_text_file" {}
tool "search_text" {}

http {
  oidc {
    issuer   = import.acme.issuer
    audience = "support"
  }
}

audit {}

test "drafts are not served" {
  tool   = tool.read_text_file
  args   = { path = "/articles/drafts/refunds.md" }
  expect = "refused"
  reason = "path"
}
