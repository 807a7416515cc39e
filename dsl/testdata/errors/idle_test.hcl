server "s" {}
root "work" { path = "~/work" }
tool "read_file" { enabled = false }

test "t" { # error: The test runs in no build
  tool   = tool.read_file
  expect = "refused"
}
