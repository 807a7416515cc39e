package policy

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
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
		{"a/**", "a/b a/b/c", "a"},
		{"a/**/b", "a/b a/x/y/b", "a/x"},
		{"*.pem !public.pem", "k.pem a/K.PEM .pem", "public.pem a/Public.pem"},
		{"!public.pem *.pem", "public.pem", "pem"},
		{"keys !keys/readme", "keys/readme", ""},
		{"[!a-c]?", "dx Dé", "ax Bx d"},
		{`\#a \!b c\* {a,b}`, "#a !b c* {a,b}", "cd a"},
		{"が.txt straße", "か\u3099.txt STRASSE", "か.txt"},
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

func TestPatternsAgreeWithGit(t *testing.T) {
	repo := t.TempDir()
	if out, err := exec.Command("git", "init", repo).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	random := rand.New(rand.NewPCG(1, 2))
	compose := func(parts ...string) string {
		elements := make([]string, 1+random.IntN(3))
		for i := range elements {
			elements[i] = parts[random.IntN(len(parts))]
		}
		return strings.Join(elements, "/")
	}
	for range 150 {
		var texts, paths []string
		for range 1 + random.IntN(4) {
			lead := []string{"", "", "/", "!", "!/"}[random.IntN(5)]
			texts = append(texts, lead+compose("a", "b", "ab", "*", "**", "a*", "?", "[!a]", "*b"))
		}
		for range 30 {
			paths = append(paths, compose("a", "b", "ab", "ba", "c"))
		}
		if err := os.WriteFile(filepath.Join(repo, ".gitignore"), []byte(strings.Join(texts, "\n")), 0o600); err != nil {
			t.Fatal(err)
		}
		out, _ := exec.Command("git", append([]string{"-C", repo, "check-ignore"}, paths...)...).Output() // exits 1 on no match
		list, err := CompilePatterns(texts)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range paths {
			if want := slices.Contains(strings.Fields(string(out)), path); (list.Match(path) != nil) != want {
				t.Fatalf("%q on %s: git says %v", texts, path, want)
			}
		}
	}
}

// The index and the shortcuts of a compiled list must agree with plain recursion.
func FuzzPatterns(f *testing.F) {
	f.Add("*.pem\n!a/**/[!x]?.pem", "a/b/Ké.PEM")
	f.Add("**/a\\*b/**\n/c*d[e-g]", "x/a*b/y")
	f.Fuzz(func(t *testing.T, lines, name string) {
		texts, keys := strings.Split(lines, "\n"), strings.Split(Fold(name), "/")
		list, err := CompilePatterns(texts)
		if err != nil || len(keys) > 8 || strings.Count(lines, "/") > 8 {
			return
		}
		want := false
		for depth := 1; depth <= len(keys) && !want; depth++ {
			for _, text := range texts {
				if pattern, _ := ParsePattern(text); matchesByRecursion(pattern.Segments, keys[:depth]) {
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
