server "s" {}
root "work" { path = "~/work" }

tool "read_file" {
  param "p" { type = string } # error: Parameter on a built-in
}
tool "t" {
  description = "d"
  handler {}
  annotations { read_only = true }

  param "a" { type = strng } # error: Invalid type ~ Did you mean "string"?
  param "a" { type = string } # error: Duplicate param "a"
  param "b" { type = "string" } # error: Invalid type ~ without quotes
  param "c" { type = object } # error: Invalid type ~ param block
  param "d" {
    type    = integer
    pattern = "x" # error: Unusable attribute "pattern"
  }
  param "e" {
    type = integer
    min  = 2
    max  = 1 # error: Invalid max ~ below min
  }
  param "f" {
    type    = string
    pattern = "(" # error: Invalid pattern
  }
  param "g" {
    type    = string
    enum    = ["x"]
    default = "y" # error: Invalid default ~ must be one of
  }
  param "h" { # error: Missing example
    type    = string
    pattern = "[A-Z]{3}-\\d+"
  }
}
tool "u" {
  description = "d"
  handler {}
  annotations { read_only = true }

  param "user_id" { type = string }
  param "user-id" { type = string } # error: Go names collide ~ UserID
}
