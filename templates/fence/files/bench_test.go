package files

import (
	"bytes"
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func measure(b *testing.B, s server, calls ...[2]string) {
	for _, named := range calls {
		b.Run(named[0], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if result := s.result(named[1]); result.IsError {
					b.Fatal(result.Text)
				}
			}
		})
	}
}

// BenchmarkSearch goes over Go's own source, with forty deny patterns.
func BenchmarkSearch(b *testing.B) {
	root := policy.Root{Name: "work", Path: filepath.Join(build.Default.GOROOT, "src")}
	for i := range 10 {
		root.Deny = append(root.Deny, strings.Fields(fmt.Sprintf(".name%d *.ext%[1]d id_%[1]d* **/.tool%[1]d/config", i))...)
	}
	measure(b, serveRoots(b, confine.Host{}, roomy, root),
		[2]string{"names", `search_files "path":".","pattern":"**/root_*.go"`},
		[2]string{"word", `search_text "path":".","pattern":"OpenRoot"`},
		[2]string{"common letters", `search_text "path":".","pattern":"reentrant"`},
		[2]string{"any case", `search_text "path":".","pattern":"reentrant","ignoreCase":true`},
		[2]string{"regex", `search_text "path":".","pattern":"func \\w+Root\\(","regex":true`})
}

func BenchmarkRead(b *testing.B) {
	d := disk{"big": strings.Repeat("some words here\n", 1<<16)}
	for i := range 1000 {
		d[fmt.Sprintf("many/file-%d.txt", i)] = ""
	}
	measure(b, serve(b, d.create(b), 2*policy.MiB),
		[2]string{"1 MB", `read_text_file "path":"big"`},
		[2]string{"1000 entries", `list_directory "path":"many"`},
		[2]string{"1000 sizes", `list_directory_with_sizes "path":"many"`})
}

// BenchmarkNeedle compares a needle with bytes.Index, on source code that lacks the word.
func BenchmarkNeedle(b *testing.B) {
	text, err := os.ReadFile(filepath.Join(build.Default.GOROOT, "src", "net", "http", "server.go"))
	must(b, err)
	for _, word := range []string{"reentrant", "OpenRoot"} {
		sought := newNeedle(word, false)
		b.Run(word+"/needle", func(b *testing.B) {
			for b.Loop() {
				if sought.index(text) >= 0 {
					b.Fatal("the text has the word")
				}
			}
		})
		b.Run(word+"/bytes.Index", func(b *testing.B) {
			for b.Loop() {
				if bytes.Contains(text, sought.text) {
					b.Fatal("the text has the word")
				}
			}
		})
	}
}
