package assist_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/internal/assist"
)

// awkward has the syntax that the examples lack.
const awkward = "\uFEFF/* é\r\n */ locals {\r\n  é = \"👩‍👩‍👧$é%é${local.é}e\u0301\"\r\n" +
	"  b = <<-E\r\n  %{for k, v in local.é}${v}%{endfor}\r\n  E\r\n  c = \"${\r\n root[\"é\"] # é\r\n}\"\r\n}\r\n"

func examplePolicies(t testing.TB) []string {
	t.Helper()
	var paths []string
	for _, pattern := range []string{"*/policy.hcl", "*/*/policy.hcl"} {
		found, _ := filepath.Glob(filepath.Join("..", "..", "..", "examples", pattern))
		paths = append(paths, found...)
	}
	if len(paths) == 0 {
		t.Fatal("no example policies")
	}
	return paths
}

// checkSpans asks all three questions at an offset of the only file.
func checkSpans(t *testing.T, text []byte, offset int, config *dsl.Config) {
	t.Helper()
	isValid := utf8.Valid(text)
	check := func(what string, span assist.Span) {
		isBoundary := func(i int) bool { return !isValid || i == len(text) || utf8.RuneStart(text[i]) }
		if span.Start < 0 || span.Start > span.End || span.End > len(text) || !isBoundary(span.Start) || !isBoundary(span.End) {
			t.Fatalf("%s at %d has the span %v in %q", what, offset, span, text)
		}
	}
	p := assist.Policy{Files: []assist.File{{Name: "policy.hcl", Text: text}}, Config: config}
	for _, item := range p.Complete("policy.hcl", offset) {
		check("completion", item.Replace)
		if strings.Contains(string(text[item.Replace.Start:item.Replace.End]), "\n") {
			t.Fatalf("completion at %d replaces several lines of %q", offset, text)
		}
	}
	_, over := p.Hover("policy.hcl", offset)
	check("hover", over)
	found, _ := p.Definition("policy.hcl", offset)
	check("definition", found.Span)
}

func TestEveryTruncationOfTheExamples(t *testing.T) {
	for _, path := range examplePolicies(t) {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			config, err := dsl.Load(path)
			if err != nil {
				t.Fatal(err)
			}
			for end := range len(text) + 1 {
				checkSpans(t, text[:end], end, config)
			}
		})
	}
}

func TestEveryOffsetOfEveryTruncation(t *testing.T) {
	for end := range len(awkward) + 1 {
		for offset := -1; offset <= end+1; offset++ {
			checkSpans(t, []byte(awkward[:end]), offset, nil)
		}
	}
}

// checkAgainstHCL checks that the top-level blocks of a text that parses are those that HCL finds.
func checkAgainstHCL(t *testing.T, text []byte) {
	t.Helper()
	got := assist.TopLevel(text)
	file, problems := hclsyntax.ParseConfig(text, "", hcl.InitialPos)
	if problems.HasErrors() || !utf8.Valid(text) {
		return
	}
	var want []assist.Header
	for _, block := range file.Body.(*hclsyntax.Body).Blocks {
		want = append(want, assist.Header{Type: block.Type, Labels: block.Labels})
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("got %v, and HCL finds %v in %q", got, want, text)
	}
}

// Random bytes seldom make the odd orders of brackets, quotes and keywords that random tokens do.
func TestRandomTokens(t *testing.T) {
	pieces := append(strings.Fields(`{ } [ ] ( ) " " ${ %{ ~} = == , . : ? # /* */ \ $ é 1 for in if endfor a root var import param tool "a" root.a var.a`),
		" ", "  ", "\n", "\n", "\r\n", "\r", "<<E\n", "\nE\n", "\uFEFF", "\xe8", "\na = ", "\nroot \"a\" {\n", "\n}\n")
	starts := []string{
		"", "locals {\n a = ", "mode \"a\" {\n write = [", "tool \"a\" {\n param \"a\" {}\n exec {\n argv = [",
		"variable \"a\" {}\nenvironment \"a\" {\n variables = { a = ", "test \"a\" {\n args = {",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		text := []byte(starts[random.IntN(len(starts))])
		start := len(text)
		for range random.IntN(14) {
			text = append(text, pieces[random.IntN(len(pieces))]...)
		}
		checkAgainstHCL(t, text)
		for offset := start; offset <= len(text); offset++ {
			checkSpans(t, text, offset, nil)
		}
	}
}

func FuzzAssist(f *testing.F) {
	f.Add([]byte(awkward), 40)
	f.Add([]byte(declarations), 100)
	for _, broken := range brokenBlocks {
		f.Add([]byte(broken), len(broken)-3)
	}
	for _, path := range examplePolicies(f) {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text, len(text)/2)
	}
	f.Fuzz(func(t *testing.T, text []byte, offset int) {
		checkSpans(t, text, offset, nil)
		checkSpans(t, text, len(text), nil)
		checkAgainstHCL(t, text)
		assist.ImportBlocks(text)
	})
}

// BenchmarkComplete shows that the time grows with the size, also for text that is far from a policy.
func BenchmarkComplete(b *testing.B) {
	pieces := map[string]string{
		"tools":     "tool \"t\" {\n  description = \"Runs it.\"\n  param \"n\" { type = string }\n  exec {\n    argv = [\"x\", param.n]\n  }\n}\n",
		"blocks":    "tool \"t\" {\n",
		"brackets":  "[{(for a in b : root.",
		"templates": "a = \"${\n",
		"heredocs":  "a = <<E\n",
		"comments":  "/* ",
		"closers":   "a = \"${[[ ~} ) }\n",
	}
	for name, piece := range pieces {
		for _, count := range []int{200, 20_000} {
			text := []byte("locals {\n  a = " + strings.Repeat(piece, count) + "\ntest \"t\" {\n  tool = ")
			p := assist.Policy{Files: []assist.File{{Name: "policy.hcl", Text: text}}}
			b.Run(fmt.Sprintf("%s/%d", name, count), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					p.Complete("policy.hcl", len(text))
				}
			})
		}
	}
}
