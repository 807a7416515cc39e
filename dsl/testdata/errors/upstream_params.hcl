server "s" {}

root "work" { path = "/work" }

mode "readonly" { exec = "on" }

upstream "reader" {
  roots = [root.work]
  exec { argv = ["server"] }
}

upstream "web" {
  http { url = "https://mcp.example.com/mcp" }

  param "owner" { value = "acme" } # error: Tool "save" has no parameter "owner" ~ binds every tool of upstream "web"
  param "path" { min = 1 }         # error: Invalid min for tool "save" ~ locked as string # error: Invalid min for tool "search"
}

tool "save" {
  upstream = upstream.web
  annotations { read_only = true }
}

tool "search" {
  upstream = upstream.web
  param "owner" { value = "other" } # error: Duplicate param "owner" ~ binds it for all of its tools, at policy.hcl:15
  annotations { read_only = true }
}

tool "names" {
  upstream      = upstream.reader
  upstream_tool = "search"
  param "cuont" { max = 5 } # error: Unknown parameter "cuont" ~ Did you mean "count"?
  param "flag" {}
  param "flag" {} # error: Duplicate param "flag"
  param "edits" {
    param "flie" { type = path } # error: Unknown parameter "flie" ~ Did you mean "file"?
  }
  param "query" {
    param "inner" {} # error: Unusable block "param" ~ locked as string
  }
}

tool "hidden" {
  upstream      = upstream.reader
  upstream_tool = "search"
  param "owner" { omit = true }     # error: Invalid omit ~ requires it
  param "count" { value = 101 }     # error: Invalid value ~ The locked schema refuses it
  param "flag" { value = "yes" }    # error: Invalid value ~ The locked schema refuses it
  param "note" { value = null }     # error: Invalid value ~ omit = true
  param "ratio" { value = root.work } # error: Invalid value ~ may hold only
  param "method" {
    value = "get"
    omit  = true    # error: Unusable attribute "omit"
    enum  = ["get"] # error: Unusable attribute "enum" ~ With value the parameter is hidden
  }
  param "path" {
    value = "/work"
    type  = path # error: Invalid type ~ the guard does not check it
  }
  param "options" {
    omit = true
    type = object    # error: Invalid type ~ With omit the parameter is hidden
    param "depth" {} # error: Unusable block "param"
  }
  param "edits" {
    param "file" { value = "a" } # error: Unusable attribute "value" ~ Only a top-level parameter
    param "text" { omit = true } # error: Unusable attribute "omit"
  }
}

tool "types" {
  upstream      = upstream.reader
  upstream_tool = "search"
  param "count" { type = path }       # error: Invalid type ~ locked as integer
  param "ratio" { type = integer }    # error: Invalid type ~ locked as number
  param "tags" { type = path }        # error: Invalid type ~ list(path)
  param "query" { type = list(path) } # error: Invalid type ~ locked as string
  param "note" { type = integer }     # error: Invalid type ~ locked as string
  param "either" { type = string }    # error: Invalid type ~ no single type
  param "method" { type = strng }     # error: Invalid type ~ Did you mean "string"?
  param "path" { access = "read" }    # error: Unusable attribute "access" ~ type = path
  param "owner" { allow_dash = true } # error: Unusable attribute "allow_dash"
}

tool "other_types" {
  upstream      = upstream.reader
  upstream_tool = "search"
  param "count" { pattern = "1" }    # error: Invalid pattern ~ locked as integer
  param "flag" { enum = [true] }     # error: Invalid enum ~ locked as bool
  param "either" { max_length = 3 }  # error: Invalid max_length ~ no single type
  param "ratio" { max = "1" }        # error: Invalid max ~ number
  param "query" { pattern = "(" }    # error: Invalid pattern ~ regular expression
  param "method" { enum = [] }       # error: Invalid enum ~ It is empty
}

tool "wider" {
  upstream      = upstream.reader
  upstream_tool = "search"
  param "count" {
    min = 0   # error: Invalid min ~ wider than the lock, whose minimum is 1
    max = 101 # error: Invalid max ~ wider than the lock, whose maximum is 100
  }
  param "query" { max_length = 101 }         # error: Invalid max_length ~ wider than the lock
  param "method" { enum = ["get", "purge"] } # error: Invalid enum ~ refuses "purge"
  param "tags" { enum = ["a", "too long"] }  # error: Invalid enum ~ refuses "too long"
  param "owner" { optional = true }          # error: Invalid optional ~ requires it
}

tool "impossible" {
  upstream      = upstream.reader
  upstream_tool = "search"
  param "count" { min = 101 } # error: Invalid min ~ no value could pass
  param "ratio" {
    min = 2
    max = 1 # error: Invalid max ~ below min
  }
  param "options" {
    param "depth" { max = -1 } # error: Invalid max ~ no value could pass
  }
  param "query" { pattern = "[0-9]{7}" } # error: Missing example
}

tool "values" {
  upstream      = upstream.reader
  upstream_tool = "search"
  param "method" { default = "purge" } # error: Invalid default ~ The locked schema refuses it
  param "tags" { example = ["too long"] } # error: Invalid example ~ The locked schema refuses it
  param "ratio" {
    max     = 1
    default = 2 # error: Invalid default ~ A call could not send it
  }
  param "count" {
    max      = 10
    optional = true # error: Invalid optional ~ the server would use 30
  }
  param "query" {
    default  = "a"
    optional = false # error: Invalid optional ~ Remove one of the two
  }
}
