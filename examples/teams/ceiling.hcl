# The most that any team's policy may allow. Check the teams with:
#   fencegen lint --ceiling ceiling.hcl policies/payments
#   fencegen lint --ceiling ceiling.hcl policies/support

import "acme" {
  source = "baseline"
}

ceiling {
  deny        = import.acme.deny
  protect     = import.acme.protect
  roots_under = ["/srv/acme"]
  hosts       = import.acme.package_hosts
  enforce     = ["no-sandbox", "param-to-interpreter", "http-without-auth"]
}
