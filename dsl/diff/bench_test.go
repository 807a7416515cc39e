package diff

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

// largePolicy has 200 tools and 5 environments. The first few tools, and the root, change.
func largePolicy(changed int) string {
	var text strings.Builder
	text.WriteString(`server "s" {}
root "work" { path = "/work"; protect = preset.startup_files; deny = concat(preset.secrets, [«"data/", "a.pem", "[ab].sql"¦"a.sql", "b.sql"»]) }
mode "readonly" { exec = "on" }; mode "write" { write = [root.work]; exec = "on" }
`)
	for i := range 200 {
		tool := fmt.Sprintf(`tool "t%d" { description = "d"; param "file" { type = path }; param "n" { type = integer; max = «10¦20» }
param "name" { type = string; pattern = "[a-«m¦z»]{1,%d}" }; exec { argv = ["ls", "--n=${param.n}", param.name, param.file] } }
`, i, i%30+1)
		if i >= changed {
			tool = choice.ReplaceAllString(tool, "$1")
		}
		text.WriteString(tool)
	}
	for i := range 5 {
		fmt.Fprintf(&text, "environment \"e%d\" {}\n", i)
	}
	return text.String()
}

func BenchmarkCompare(b *testing.B) {
	for _, changed := range []int{1, 200} {
		before, after := versions(b, largePolicy(changed))
		b.Run(fmt.Sprint("changed=", changed), func(b *testing.B) {
			for b.Loop() {
				report := Compare(before, after)
				if err := report.Write(io.Discard, "text", false); err != nil || len(report.Changes) != 5*(1+2*changed) {
					b.Fatal(len(report.Changes), err)
				}
			}
		})
	}
}

func BenchmarkParse(b *testing.B) {
	config, _ := versions(b, largePolicy(0))
	for b.Loop() {
		parse(b, string(config.Sources[0].Data))
	}
}
