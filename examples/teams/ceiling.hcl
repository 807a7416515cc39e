# The most that any team's policy may allow. Check the teams with:
#   fencegen lint --ceiling ceiling.hcl policies/payments
#   fencegen lint --ceiling ceiling.hcl policies/support

ceiling {
  deny        = concat(preset.secrets, ["customers/"])
  protect     = preset.startup_files
  roots_under = ["/srv/acme"]
  hosts       = ["*.example.com"]
  enforce     = ["param-to-interpreter", "http-without-auth", "http-without-audit"]
}
