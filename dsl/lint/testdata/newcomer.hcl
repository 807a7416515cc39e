# A dozen commands over one root, as someone would write them who knows neither named sandboxes nor the git built-ins.
server "coder" {}

root "repo" {
  path    = "~/work"
  deny    = preset.secrets
  protect = preset.startup_files
  history {}
}

mode "readonly" { exec = "on" }
mode "write" {
  write = [root.repo]
  exec  = "on"
}

tool "read_text_file" {}
tool "edit_file" {}

tool "status" {
  description = "Run status."
  exec {
    argv = ["git", "status", "--short"]
    dir  = root.repo
  }
}

tool "diff" {
  description = "Run diff."
  exec {
    argv = ["git", "diff"]
    dir  = root.repo
  }
}

tool "log" {
  description = "Run log."
  exec {
    argv = ["git", "log", "--oneline"]
    dir  = root.repo
  }
}

tool "add" {
  description = "Run add. It changes files."
  exec {
    argv   = ["git", "add", "."]
    dir    = root.repo
    writes = [root.repo]
  }
}

tool "commit" {
  description = "Run commit. It changes files."
  param "message" { type = string }
  exec {
    argv   = ["git", "commit", "-m", param.message]
    dir    = root.repo
    writes = [root.repo]
  }
}

tool "go_test" {
  description = "Run go_test."
  exec {
    argv = ["go", "test", "./..."]
    dir  = root.repo
  }
}

tool "go_vet" {
  description = "Run go_vet."
  exec {
    argv = ["go", "vet", "./..."]
    dir  = root.repo
  }
}

tool "go_fmt" {
  description = "Run go_fmt. It changes files."
  exec {
    argv   = ["gofmt", "-w", "."]
    dir    = root.repo
    writes = [root.repo]
  }
}

tool "npm_test" {
  description = "Run npm_test."
  exec {
    argv = ["npm", "test"]
    dir  = root.repo
  }
}

tool "npm_build" {
  description = "Run npm_build. It changes files."
  exec {
    argv   = ["npm", "run", "build"]
    dir    = root.repo
    writes = [root.repo]
  }
}

tool "pytest" {
  description = "Run pytest."
  exec {
    argv = ["pytest", "-q"]
    dir  = root.repo
  }
}

tool "black" {
  description = "Run black. It changes files."
  exec {
    argv   = ["black", "."]
    dir    = root.repo
    writes = [root.repo]
  }
}
