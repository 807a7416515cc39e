server "s" {}

root "work" { path = "/work" }

root "mounted" {
  path  = "/srv/docs"
  mount = "/docs"
}

root "memories" {
  mount = "/memories"
  store "sqlite" { path = "/var/memories.db" }
}

tool "memory" { roots = [root.memories] }

secret "api" { env = "API_TOKEN" }

sandbox "dev" {}

mode "readonly" { exec = "on" }

upstream "empty" {} # error: Missing exec or http block

upstream "EMPTY" { # error: Duplicate upstream
  url = "x"        # error: Unsupported argument
}

upstream "both" {
  exec { argv = ["server"] }
  http { url = "https://mcp.example.com/mcp" } # error: Both exec and http
}

upstream "no_url" {
  per_call = true # error: Unusable attribute "per_call" ~ over HTTP
  http {          # error: Missing url
    token = "abc" # error: Invalid token ~ Keep the value out of the policy
  }
}

upstream "clear" {
  http {
    url   = "http://mcp.example.com/mcp" # error: Invalid url ~ must be https, or on loopback
    token = "Bearer ${secret.api}"       # error: Secret inside an expression
  }
}

upstream "user" {
  http { url = "https://me:pw@mcp.example.com" } # error: Invalid url ~ token = secret.NAME
}

upstream "fragment" {
  http { url = "https://mcp.example.com/#" } # error: Invalid url ~ no fragment
}

upstream "scheme" {
  http { url = "mcp.example.com" } # error: Invalid url ~ as in "https://
}

upstream "lookalike" {
  http { url = "https://exаmple.com" } # error: Invalid url ~ xn--
}

upstream "port" {
  http { url = "https://example.com:99999" } # error: Invalid url ~ from 1 to 65535
}

upstream "secret_url" {
  http { url = "https://example.com?key=${secret.api}" } # error: Secret not allowed here
}

upstream "no_argv" {
  exec {} # error: Missing argv
}

upstream "like_a_command" {
  exec {
    argv    = ["server", param.path] # error: Invalid argv ~ takes no parameter
    dir     = param.path             # error: Invalid dir ~ Name a root
    ok_exit = [0, 1]                 # error: Unusable attribute "ok_exit"
  }
}

upstream "lasting" {
  exec {
    argv    = ["server"]
    sandbox = sandbox.dev
    writes  = [root.work] # error: Invalid writes ~ per_call = true
    scratch = [root.work] # error: Invalid scratch ~ per_call = true
  }
}

upstream "unconfined" {
  exec {
    argv       = ["server"]
    sandbox    = false
    read_paths = ["/opt"] # error: Unusable attribute "read_paths"
  }
}

upstream "hidden_paths" {
  roots = [root.memories] # error: Invalid roots ~ kept in a store
  exec {
    argv = ["server"]
    dir  = root.mounted # error: Invalid dir ~ has a mount
  }
}

upstream "from_root" {
  exec {
    argv = ["./node_modules/.bin/server"]
    dir  = root.work
    env  = { TOKEN = secret.api } # error: Secret "api" cannot be given ~ lies inside a root
  }
}

# A mistake in an upstream is not reported again at its tools.
tool "of_broken" {
  upstream = upstream.from_root
}

upstream "unlocked" { # error: Stale lock ~ It has no upstream "unlocked". Run "fencegen lock"
  exec { argv = ["server"] }
}

upstream "child" {
  exec {
    argv = ["server", "--new"] # error: Stale lock ~ not locked with this argv. Run "fencegen lock"
  }
}

upstream "web" {
  http {
    url = "https://mcp.example.com/mcp?v=2" # error: Stale lock ~ not locked with this url
  }
}

# Nor is a stale lock, or what cannot be told without it.
tool "of_stale" {
  upstream = upstream.web
  param "anything" { max = 1 }
  annotations { read_only = true }
}

test "of_stale" {
  tool   = tool.of_stale
  args   = { anything = 2 }
  expect = "refused"
}
