package sample

import (
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestPath(t *testing.T) {
	long := strings.Repeat("a", 250)
	for _, tt := range []struct{ pattern, want string }{
		{".env", ".env"},
		{".git/", ".git"},
		{"/Config/App.yaml", "config/app.yaml"},
		{"keys/**/*.pem", "keys/example.pem"},
		{"keys/**", "keys/example"},
		{"!*.md", "example.md"},
		{"id_???", "id_xxx"},
		{`\#a\*\[b`, "#a*[b"},
		{"[b-d][7-9]", "b7"},
		{"[]a]", "]"},
		{"[!a]", "x"},
		{"[!a-z]", "0"},
		{"[!a-z0-9]", "_"},
		{"a[[:space:]]b", "a b"},
		{"größe*", "grösseexample"},
		{long + "*", long + "x"},
		{long + "aaaaa*", long + "aaaaa"},
	} {
		pattern, err := policy.ParsePattern(tt.pattern)
		if err != nil {
			t.Fatal(err)
		}
		if got, ok := Path(pattern); !ok || got != tt.want {
			t.Errorf("%s: got %q, %t, want %q", tt.pattern, got, ok, tt.want)
		}
	}
}

func TestPathOfPatternsThatNameNoFile(t *testing.T) {
	for _, text := range []string{"[.]", "a/[.][.]/b", strings.Repeat("a", 256)} {
		pattern, err := policy.ParsePattern(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, ok := Path(pattern); ok || got != "" {
			t.Errorf("%s: got %q, %t", text, got, ok)
		}
	}
}

// The guard's own matcher must agree that the pattern matches the path.
func FuzzPath(f *testing.F) {
	for _, text := range []string{"*.pem", "**/a\\*b/**", "[A-Z]", "[!A-z]", "[À-Þ]x[Α-Ω]", "[[:punct:]]a", "[[:cntrl:]]", "[! -~]", "が*"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		pattern, err := policy.ParsePattern(text)
		if err != nil || pattern.Negated {
			return
		}
		list, err := policy.CompilePatterns([]string{text})
		if err != nil {
			t.Fatal(err)
		}
		if got, ok := Path(pattern); ok && list.Match(got) == nil {
			t.Errorf("%q does not match %q", text, got)
		}
	})
}
