server "s" {}
server "t" {} # error: Duplicate server ~ policy.hcl:1

root "work" {
  path = "~/work"
  creat = true # error: Unsupported argument ~ Did you mean "create"?
  deny = preset.secret # error: Unknown preset "secret" ~ Did you mean "secrets"?
  protect = local.nothing # error: Unknown local "nothing"
  ignore = var.nothing # error: Unknown variable "nothing"
}

mode "readonly" {}
mode "ReadOnly" {} # error: Duplicate mode "ReadOnly" ~ policy.hcl:12
mode "write" {
  write = [root.wrok] # error: Unknown root "wrok" ~ Did you mean "work"?
  exec  = "optin" # error: Invalid exec ~ Did you mean "opt_in"?
}
mode "quoted" {
  write = ["work"] # error: Invalid write ~ root.work
}
mode "bare" {
  write = [work] # error: Unknown name "work" ~ Did you mean root.work?
}

tool "read_file" {}
tool "read_file" {} # error: Duplicate tool "read_file" ~ policy.hcl:25
tool "raed_file" {} # error: Unknown built-in "raed_file" ~ Did you mean "read_file"?
tool "files.read" { builtin = "read_file" } # error: Invalid tool name ~ "files_read"
tool "読む" { builtin = "read_file" } # error: Invalid tool name
tool "a_name_so_long_that_clients_which_add_a_prefix_will_reject_it" { builtin = "read_file" } # error: Tool name too long
tool "read_flie" {} # error: Unknown built-in ~ Did you mean "read_file"?
tool "serch_txt" {} # error: Unknown built-in ~ Did you mean "search_text"?
toll "x" {} # error: Unsupported block type ~ Did you mean "tool"?

locals {
  a = local.b # error: Cycle in locals
  b = local.a
  c = file("/etc/passwd") # error: Call to unknown function
  d = param.x # error: Parameter outside argv
}
