package lsp

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const sharedLocals = `locals {
  deny    = concat(preset.secrets, ["customers/", "*.sqlite"])
  protect = concat(preset.startup_files, ["deploy/", ".git/"])
}
`

const policyHead = `import "acme" { source = "../baseline" }

server "platform" {
  instructions = "Edit EDIT."
}

root "repo" {
  path    = "/srv/repo"
  deny    = import.acme.deny
  protect = import.acme.protect
  history {}
}

root "docs" {
  path = "/srv/docs"
  deny = import.acme.deny
}

sandbox "dev" {
  toolchains = ["go"]
}

mode "readonly" {
  exec = "on"
}

mode "write" {
  write = [root.repo]
  exec  = "on"
}

audit {}
`

// fiveTools are two commands that read, one that writes, a handler and a built-in.
const fiveTools = `
# lint:allow command-reads-git it prints subjects, never contents
tool "log_%[1]d" {
  description = "List the newest commits that touch a path of service %[1]d."

  param "path" {
    type    = path
    default = "."
  }
  param "count" {
    type    = integer
    default = 20
    min     = 1
    max     = 200
  }

  exec {
    argv    = ["git", "log", "--oneline", "--max-count=${param.count}", "--", param.path]
    dir     = root.repo
    sandbox = sandbox.dev
  }
}

tool "search_%[1]d" {
  description = "Search the manual of service %[1]d."
  roots       = [root.docs]

  param "pattern" {
    type    = string
    pattern = "[\\w .*-]{1,%[2]d}"
  }

  exec {
    argv    = ["rg", "--line-number", "--regexp=${param.pattern}", "--", "."]
    dir     = root.docs
    sandbox = sandbox.dev
    ok_exit = [0, 1]
  }
}

tool "build_%[1]d" {
  description = "Build service %[1]d."
  modes       = [mode.write]
  timeout     = "5m"

  param "target" {
    type = string
    enum = ["all", "test", "clean"]
  }

  exec {
    argv    = ["make", "-C", "services/%[1]d", param.target]
    dir     = root.repo
    writes  = [root.repo]
    sandbox = sandbox.dev
  }
}

tool "count_%[1]d" {
  description = "Count the words of a file of service %[1]d."

  param "path" { type = path }

  annotations { read_only = true }
  handler {}
}

tool "read_%[1]d" { builtin = "read_text_file" }
`

// largePolicy has 200 tools, and the word EDIT for a benchmark to replace.
func largePolicy(environments int) string {
	var text strings.Builder
	text.WriteString(policyHead)
	for i := range 40 {
		fmt.Fprintf(&text, fiveTools, i, 40+i)
	}
	for i := range environments {
		fmt.Fprintf(&text, "\nenvironment \"e%d\" {}\n", i)
	}
	return text.String()
}

// measure opens a policy in a real "fencegen lsp", and times a step. It also reports the CPU time of that process,
// which a busy machine changes less. That includes its start and first check.
func measure(b *testing.B, bin, text string, step func(e *editor)) {
	process := exec.Command(filepath.Join(bin, "fencegen"), "lsp")
	input, err := process.StdinPipe()
	must(b, err)
	output, err := process.StdoutPipe()
	must(b, err)
	must(b, process.Start())
	e := newEditor(b, input, output)
	e.write("baseline/shared.hcl", sharedLocals)
	e.initialize("{}")
	e.open(largeFile, text)
	if got := e.diagnostics(largeFile); len(got) == 0 || slices.ContainsFunc(got, isError) {
		b.Fatalf("the policy must be valid and have a finding, so that lint is known to run: %+v", got)
	}
	for b.Loop() {
		step(e)
	}
	must(b, input.Close())
	must(b, process.Wait())
	cpu := process.ProcessState.UserTime() + process.ProcessState.SystemTime()
	b.ReportMetric(float64(cpu.Milliseconds())/float64(b.N), "cpu-ms/op")
}

const largeFile = "team/policy.hcl"

// BenchmarkDiagnostics times the whole way from sending an edit to having its diagnostics, with lint and JSON.
func BenchmarkDiagnostics(b *testing.B) {
	bin := buildCommand(b)
	for _, environments := range []int{0, 3} {
		b.Run(fmt.Sprint("tools=200/environments=", environments), func(b *testing.B) {
			text := largePolicy(environments)
			edits := 0
			measure(b, bin, text, func(e *editor) {
				edits++
				e.change(largeFile, strings.Replace(text, "EDIT", fmt.Sprint(edits), 1))
				e.diagnostics(largeFile)
			})
		})
	}
}

func BenchmarkCompletion(b *testing.B) {
	text := largePolicy(0)
	cursor := rangeIn(text, "sandbox = sandbox.").End
	measure(b, buildCommand(b), text, func(e *editor) {
		var items []completionItem
		e.call("textDocument/completion", e.at(largeFile, cursor), &items)
		if len(items) == 0 {
			b.Fatal("there is no completion")
		}
	})
}
