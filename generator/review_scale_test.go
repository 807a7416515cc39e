package generator

import (
	"fmt"
	"strings"
	"testing"
)

// policyOfSize returns a policy with five tools for each root: built-ins and
// commands that reach every root, and a command that writes a root of its own.
func policyOfSize(roots int) string {
	var text strings.Builder
	var references []string
	for i := range roots {
		references = append(references, fmt.Sprint("root.r", i))
		fmt.Fprintf(&text, `root "r%[1]d" {
  path = "/r%[1]d"
  deny = concat(preset.secrets, ["private%[1]d/"])
}
tool "read%[1]d" { builtin = "read_file" }
tool "write%[1]d" { builtin = "write_file" }
tool "shell%[1]d" { builtin = "run_command" }
tool "list%[1]d" {
  description = "List a folder."
  param "folder" { type = path }
  exec { argv = ["ls", param.folder] }
}
tool "make%[1]d" {
  description = "Build."
  exec {
    argv   = ["make"]
    dir    = root.r%[1]d
    writes = [root.r%[1]d]
  }
}
`, i)
	}
	fmt.Fprintf(&text, `server "s" {}
mode "readonly" { exec = "on" }
mode "write" {
  write = [%s]
  exec  = "on"
}`, strings.Join(references, ", "))
	return text.String()
}

func TestPageGrowsWithToolsPlusRoots(t *testing.T) {
	small := len(pageOf(t, parsePolicy(t, policyOfSize(10))))
	large := len(pageOf(t, parsePolicy(t, policyOfSize(100))))
	t.Logf("50 tools on 10 roots take %d bytes, and 500 on 100 take %d", small, large)
	if large > 10*small {
		t.Error("ten times the policy gives more than ten times the page")
	}
}

func BenchmarkReviewPage(b *testing.B) {
	for _, roots := range []int{10, 100} {
		b.Run(fmt.Sprintf("tools=%d,roots=%d", 5*roots, roots), func(b *testing.B) {
			config := parsePolicy(b, policyOfSize(roots))
			for b.Loop() {
				pageOf(b, config)
			}
		})
	}
}
