import "acme" {
  source = "../baseline"
}

root "work" {
  path    = "/srv/work"
  deny    = import.acme.deny
  protect = preset.startup_files
  history {}
}
