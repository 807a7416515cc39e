# What every team starts from. A policy reads these as import.acme.NAME.

locals {
  deny    = concat(preset.secrets, ["*.sql.gz", "customers/"])
  protect = preset.startup_files

  issuer        = "https://login.example.com"
  package_hosts = ["packages.example.com"]
}
