package lint

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
)

// servicePolicy has 200 tools in four roots and three environments: 160 commands and 40 built-ins.
func servicePolicy() []dsl.Source {
	var text strings.Builder
	text.WriteString(serviceStart)
	for i := range 4 {
		fmt.Fprintf(&text, serviceRoot, i)
	}
	for i := range 40 {
		builtin := []string{"read_text_file", "search_text", "write_file", "edit_file", "git_log"}[i%5]
		fmt.Fprintf(&text, serviceTools, i, i%4, builtin)
	}
	return []dsl.Source{{Name: "policy.hcl", Data: []byte(text.String())}}
}

const serviceStart = `
server "service" {}
environment "dev" {}
environment "staging" {}
environment "prod" {}
locals {
  prod = environment.name == "prod"
}
mode "readonly" { exec = "on" }
mode "write" {
  write = [root.r0, root.r1, root.r2, root.r3]
  exec  = "on"
}
sandbox "build" {
  toolchains = ["go"]
}
role "sre" {
  claim  = "groups"
  any_of = ["sre"]
  mode   = mode.write
}
role "everyone" { mode = mode.readonly }
http {
  oidc {
    issuer   = "https://login.example.com"
    audience = "service"
  }
}
audit {}
`

const serviceRoot = `
root "r%[1]d" {
  path    = "/srv/${environment.name}/project%[1]d"
  mount   = "/project%[1]d"
  deny    = concat(preset.secrets, [".git/", "!cacert.pem"])
  protect = preset.startup_files

  history {}
}
`

const serviceTools = `
tool "builtin%[1]d" {
  builtin = %[3]q
  roots   = [root.r%[2]d]
}
tool "count%[1]d" {
  description = "Count the lines of a file."
  param "path" { type = path }
  exec {
    argv = ["wc", "-l", "--", param.path]
  }
}
tool "test%[1]d" {
  description = "Run the tests of a package, and print those that fail."
  param "run" {
    type     = string
    pattern  = "[A-Za-z0-9_/]+"
    optional = true
  }
  param "verbose" {
    type    = bool
    default = false
  }
  exec {
    argv    = ["go", "test", ["-run", param.run], param.verbose ? "-v" : null, "./part%[1]d/..."]
    dir     = root.r%[2]d
    sandbox = sandbox.build
    env     = { CGO_ENABLED = "0" }
  }
}
tool "format%[1]d" {
  description = "Format the code of a package. It overwrites the files."
  enabled     = !local.prod
  exec {
    argv    = ["gofmt", "-w", "part%[1]d"]
    dir     = root.r%[2]d
    writes  = [root.r%[2]d]
    sandbox = sandbox.build
  }
}
tool "status%[1]d" {
  description = "Show the status of a service."
  roots       = []
  param "name" {
    type    = string
    pattern = "[a-z-]+"
  }
  annotations { read_only = true }
  exec {
    argv    = ["curl", "-s", "https://status.example.com/%[1]d/${param.name}"]
    network = true
  }
}
`

// BenchmarkKeystroke measures the two steps that an editor waits for after each change.
func BenchmarkKeystroke(b *testing.B) {
	sources := servicePolicy()
	config, err := dsl.Parse(sources)
	if err != nil {
		b.Fatal(err)
	}
	b.Run("Parse", func(b *testing.B) {
		for b.Loop() {
			if _, err := dsl.Parse(sources); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("Check", func(b *testing.B) {
		for b.Loop() {
			if report := Check(config, testSite); len(report.Findings)+len(report.Warnings) > 0 {
				b.Fatalf("%+v", report)
			}
		}
	})
}
