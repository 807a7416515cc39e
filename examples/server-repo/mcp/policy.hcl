# A server inside an existing module, with one tool in Go and a build for each environment.

server "style" {}

variable "docs" {
  type    = string
  default = "docs"
}

variable "max_findings" {
  type    = number
  default = 100
}

root "docs" {
  path    = var.docs
  deny    = preset.secrets
  protect = preset.startup_files

  history {}
}

mode "readonly" {}

mode "write" {
  write = [root.docs]
}

tool "read_text_file" {}
tool "edit_file" {}

tool "check_style" {
  description = "Find the words in a file that the team's glossary would replace. It reports the first ${var.max_findings}."

  param "file" {
    type = path
  }

  handler {
    output "findings" {
      type = list(object)

      output "line" {
        type = integer
      }
      output "word" {
        type = string
      }
      output "better" {
        type = string
      }
    }
  }

  annotations {
    read_only  = true
    open_world = false
  }
}

environment "dev" {}

environment "prod" {
  modes     = [mode.readonly]
  variables = { docs = "/srv/docs", max_findings = 20 }
}
