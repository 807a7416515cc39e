package policy

import (
	"path"
	"strings"
	"testing"
)

func TestPatternsMatch(t *testing.T) {
	for _, tt := range []struct {
		patterns, match, miss string
	}{
		{".env", ".env a/.env .ENV .env/x", ".envy a.env"},
		{".git/", ".git a/.git .git/config", ".github"},
		{"/top", "top top/x", "a/top"},
		{"a/b", "a/b A/B/c", "x/a/b a"},
		{"**/a/b", "a/b x/y/a/b", "a/x/b"},
		{"a/x b/x c/x !b/x", "a/x c/x", "b/x d/x x"},
		{"x !a/x a/b/x", "x b/x a/b/x", "a/x"},
		{"a/**", "a/b a/b/c", "a"},
		{"a/**/b", "a/b a/x/y/b", "a/x"},
		{"*.pem !public.pem", "k.pem a/K.PEM .pem", "public.pem a/Public.pem"},
		{"!public.pem *.pem", "public.pem", "pem"},
		{"keys !keys/readme", "keys/readme", ""},
		{"[!a-c]?", "dx Dé", "ax Bx d"},
		{`\#a \!b c\* {a,b}`, "#a !b c* {a,b}", "cd a"},
		{"が.txt straße", "か\u3099.txt STRASSE", "か.txt"},
		{"* !*.md !*/", "a a/b .env a.md/b", "a.md a/ a/b/ a/b.md"},
		{"a* !ab/ abc", "ab ac/ abc/", "ab/ ab/c"},
		{"[A-z]", "a Z _ ^ `", "{ @"},
		{"[!A-z]", "{ 0", "a Z _"},
		{"[]a] x[!]] y[a-]", "] a xa y-", "b x] yb"},
		{"[[:digit:][:upper:]]", "7 a Q", "_ é"},
		{"[À-Þ] x[Α-Ω]", "é É × xσ xς", "÷ xa ж \u03bc"},
		{"[[:a]", "[ : a", "b ]"},
		{"a/***/b", "a/b a/x/b a/x/y/b", "a/x"},
		{"secret", "\u017fecret", "secre"},
	} {
		list, err := CompilePatterns(strings.Fields(tt.patterns))
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range strings.Fields(tt.match) {
			if list.Match(name) == nil {
				t.Errorf("%s misses %s", tt.patterns, name)
			}
		}
		for _, name := range strings.Fields(tt.miss) {
			if list.Match(name) != nil {
				t.Errorf("%s matches %s", tt.patterns, name)
			}
		}
	}
}

func TestVoidPatternsAreErrors(t *testing.T) {
	for _, text := range []string{"", "!", "/", "#a", "./a", "../a", "a//b", "[a", `a\`, `keys\id`, "a ", "a\nb", "[[:digits:]]", "[]", "[!]", "[a/b]"} {
		if _, err := ParsePattern(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

// The index and the shortcuts of a compiled list must agree with plain recursion.
func FuzzPatterns(f *testing.F) {
	f.Add("*.pem\n!a/**/[!x]?.pem", "a/b/Ké.PEM")
	f.Add("**/a\\*b/**\n/c*d[e-g]", "x/a*b/y")
	f.Add("*\n!*.md\n!*/", "a/b/")
	f.Fuzz(func(t *testing.T, lines, name string) {
		texts := strings.Split(lines, "\n")
		keys := strings.Split(Fold(strings.TrimSuffix(name, "/")), "/")
		list, err := CompilePatterns(texts)
		if err != nil || len(keys) > 8 || strings.Count(lines, "/") > 8 {
			return
		}
		want := false
		for depth := 1; depth <= len(keys) && !want; depth++ {
			for _, text := range texts {
				pattern, _ := ParsePattern(text)
				isFolder := depth < len(keys) || strings.HasSuffix(name, "/")
				if (isFolder || !pattern.FoldersOnly()) && matchesByRecursion(pattern.Segments, keys[:depth]) {
					want = !pattern.Negated
				}
			}
		}
		if got := list.Match(name) != nil; got != want {
			t.Errorf("%q on %q: got %t", texts, name, got)
		}
	})
}

func matchesByRecursion(segments, keys []string) bool {
	switch {
	case len(segments) == 0 || len(keys) == 0:
		return len(segments) == len(keys)
	case segments[0] == AnyDepth:
		return matchesByRecursion(segments[1:], keys) || matchesByRecursion(segments, keys[1:])
	}
	matched, _ := path.Match(segments[0], keys[0])
	return matched && matchesByRecursion(segments[1:], keys[1:])
}
