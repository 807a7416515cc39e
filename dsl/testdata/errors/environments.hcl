server "s" {}
variable "folder" { type = string } # error: has no value (environment b)
variable "size" { default = "1KiB" }
root "work" {
  path          = var.folder
  max_file_size = var.size # error: Invalid max_file_size (environment a)
}
mode "readonly" {}
mode "write" { write = [root.work] }

environment "a" {
  variables = { folder = "/a", size = "big", sise = "1B" } # error: Unknown variable "sise" ~ Did you mean "size"?
}
environment "b" {
  modes = [mode.write] # error: Invalid modes ~ the default
}
