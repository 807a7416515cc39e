package dsl

import (
	"fmt"
	"strings"
	"testing"
)

// largePolicy has five tools and five tests for each root. The roots are pairs, one nested in the other.
// Four of the five tools name no roots, and so get all of them.
func largePolicy(roots int) string {
	var text strings.Builder
	var references []string
	for i := range roots {
		folder := fmt.Sprintf("/srv/project%d", i)
		if i%2 == 1 {
			folder = fmt.Sprintf("/srv/project%d/out", i-1)
		}
		innerOfPair := i/2*2 + 1
		fmt.Fprintf(&text, rootWithTools, i, folder, innerOfPair)
		for _, tool := range []string{"read", "shell", "log", "build", "count"} {
			fmt.Fprintf(&text, testOfTool, tool, i)
		}
		references = append(references, fmt.Sprintf("root.r%d", i))
	}
	fmt.Fprintf(&text, serverWithModes, strings.Join(references, ", "))
	return text.String()
}

const serverWithModes = `
server "large" {}
mode "readonly" { exec = "on" }
mode "write" {
  write = [%s]
  exec  = "on"
}
`

const rootWithTools = `
root "r%[1]d" {
  path = %[2]q
  deny = preset.secrets
}
tool "read%[1]d" { builtin = "read_text_file" }
tool "shell%[1]d" { builtin = "run_command" }
tool "log%[1]d" {
  description = "Show the log."
  param "path" { type = path }
  exec {
    argv       = ["git", "log", "--", param.path]
    dir        = root.r%[1]d
    read_paths = ["~/.gitconfig"]
  }
}
tool "build%[1]d" {
  description = "Build."
  roots       = [root.r%[3]d]
  exec {
    argv   = ["make"]
    writes = [root.r%[3]d]
  }
}
tool "count%[1]d" {
  description = "Count words."
  param "path" { type = path }
  annotations { read_only = true }
  handler {}
}
`

const testOfTool = `
test "%[1]s%[2]d" {
  tool   = tool.%[1]s%[2]d
  expect = "refused"
}
`

// BenchmarkParse shows that loading is linear: ns/tool should be about the same at each size.
func BenchmarkParse(b *testing.B) {
	for _, roots := range []int{10, 50, 100} {
		tools := 5 * roots
		sources := []Source{{Name: "policy.hcl", Data: []byte(largePolicy(roots))}}
		b.Run(fmt.Sprintf("tools=%d/roots=%d", tools, roots), func(b *testing.B) {
			for b.Loop() {
				if _, err := Parse(sources); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*tools), "ns/tool")
		})
	}
}
