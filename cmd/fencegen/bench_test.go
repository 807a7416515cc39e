package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// largePolicy writes a policy of commands with three parameters each, and returns its path.
// With wider, the root and the first tool allow more.
func largePolicy(b *testing.B, tools, environments int, wider bool) string {
	denied := "data/"
	most := 10
	if wider {
		denied = "data/*.csv"
		most = 20
	}
	var text strings.Builder
	fmt.Fprintf(&text, `server "s" {}
root "work" {
  path    = "/work"
  deny    = concat(preset.secrets, [".git/", %q])
  protect = preset.startup_files
}
mode "readonly" { exec = "on" }
`, denied)
	for i := range tools {
		fmt.Fprintf(&text, `tool "t%d" {
  description = "List a folder."
  param "folder" { type = path }
  param "width" {
    type = integer
    max  = %d
  }
  param "hide" {
    type    = string
    pattern = "[a-z]{1,%d}"
  }
  exec { argv = ["ls", "--width=${param.width}", "--hide=${param.hide}", param.folder] }
}
`, i, most, i%30+1)
		most = 10
	}
	for i := range environments {
		fmt.Fprintf(&text, "environment \"e%d\" {}\n", i)
	}
	path := filepath.Join(b.TempDir(), "policy.hcl")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		b.Fatal(err)
	}
	return path
}

// measure times a whole process, from its start to its exit.
func measure(b *testing.B, status int, args func() []string) {
	for b.Loop() {
		command := exec.Command("fencegen", args()...)
		printed, _ := command.CombinedOutput() // the exit status is checked below
		if command.ProcessState.ExitCode() != status {
			b.Fatalf("%v\n%.1000s", command.ProcessState, printed)
		}
	}
}

func BenchmarkGenerate(b *testing.B) {
	for _, tools := range []int{50, 500} {
		b.Run(fmt.Sprint("tools=", tools), func(b *testing.B) {
			path := largePolicy(b, tools, 0, false)
			measure(b, 0, func() []string { return []string{"generate", path, "--out", b.TempDir()} })
		})
	}
}

func BenchmarkLint(b *testing.B) {
	path := largePolicy(b, 200, 5, false)
	measure(b, 0, func() []string { return []string{"lint", path} })
}

func BenchmarkDiff(b *testing.B) {
	before := largePolicy(b, 200, 5, false)
	after := largePolicy(b, 200, 5, true)
	measure(b, 1, func() []string { return []string{"diff", before, after} })
}
