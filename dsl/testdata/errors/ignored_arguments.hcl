server "s" {
  ignore_arguments = ["toolCallId", "path", "dryrun", "count", ""] # error: entry "path" ~ "read_file" # error: entry "dryrun" ~ "dryRun" # error: entry "count" ~ "tally" # error: entry "" ~ empty
}
root "work" { path = "/work" }
mode "readonly" {}
mode "write" { write = [root.work] }
tool "read_file" {}
tool "edit_file" {}
tool "tally" {
  description = "Counts."
  enabled     = false
  param "count" { type = integer }
  handler {}
  annotations { read_only = true }
}
test "a call may carry an ignored key" {
  tool   = tool.read_file
  args   = { path = "a", toolCallId = "1" }
  expect = "allowed"
}
