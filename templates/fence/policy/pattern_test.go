package policy

import (
	"math/rand/v2"
	"os"
	"os/exec"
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
	for _, text := range []string{"", "!", "/", "#a", "./a", "../a", "a//b", "[a", `a\`, `keys\id`, "a ", "a\nb", "[[:digit:]]"} {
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
