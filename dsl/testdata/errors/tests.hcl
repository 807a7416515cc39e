server "s" {}
root "work" { path = "~/work" }
tool "read_file" {}

test "a" {
  tool   = tool.read_file
  args   = ["a"] # error: Invalid args
  expect = "denied" # error: Invalid expect
}
test "b" {
  tool   = tool.read_file
  expect = "allowed"
  reason = "path" # error: Unusable attribute "reason"
}
test "c" {
  tool   = tool.read_file
  expect = "refused"
  reason = "approval" # error: Invalid reason ~ "asks"
}
test "d" {
  tool   = tool.read_file
  args   = { pth = ".env" } # error: Unknown parameter "pth" ~ Did you mean "path"?
  expect = "refused"
}
