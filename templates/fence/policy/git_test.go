//go:build unix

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

// repository asks the real git what a list of patterns matches.
type repository struct {
	t   *testing.T
	dir string
}

func newRepository(t *testing.T) repository {
	dir := t.TempDir()
	if out, err := exec.Command("git", "init", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return repository{t: t, dir: dir}
}

// ignored returns the paths that git matches, in any letter case. One that ends in a slash must be a folder in the repository.
func (r repository) ignored(texts, paths []string) []string {
	r.t.Helper()
	if err := os.WriteFile(filepath.Join(r.dir, ".gitignore"), []byte(strings.Join(texts, "\n")), 0o600); err != nil {
		r.t.Fatal(err)
	}
	// With "./" no name is read as the magic of a pathspec.
	forGit := func(path string) string { return "./" + strings.TrimSuffix(path, "/") }
	var input strings.Builder
	for _, path := range paths {
		input.WriteString(forGit(path) + "\x00")
	}
	git := exec.Command("git", "-C", r.dir, "-c", "core.excludesFile=", "-c", "core.ignoreCase=true", "check-ignore", "--no-index", "-z", "--stdin")
	git.Stdin = strings.NewReader(input.String())
	out, err := git.Output()
	if err != nil && git.ProcessState.ExitCode() != 1 { // 1 means that nothing matches
		r.t.Fatal(err)
	}
	ignored := strings.Split(string(out), "\x00")
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !slices.Contains(ignored, forGit(path)) })
}

// compare requires that git and Match agree on every path.
func (r repository) compare(texts, paths []string) {
	r.t.Helper()
	list, err := CompilePatterns(texts)
	if err != nil {
		r.t.Fatal(err)
	}
	ignored := r.ignored(texts, paths)
	for _, path := range paths {
		if want := slices.Contains(ignored, path); (list.Match(path) != nil) != want {
			r.t.Fatalf("%q on %q: git says %v", texts, path, want)
		}
	}
}

func TestPatternsAgreeWithGit(t *testing.T) {
	repo := newRepository(t)
	// Each name is a folder in one place and a file in another.
	var paths []string
	names := []string{"a", "b", "ab", "ba", "c"}
	var plant func(folder string, depth int)
	plant = func(folder string, depth int) {
		for i, name := range names {
			if depth == 3 || (i+depth+len(folder)/2)%3 == 0 {
				paths = append(paths, folder+name)
				continue
			}
			paths = append(paths, folder+name+"/")
			if err := os.Mkdir(filepath.Join(repo.dir, folder, name), 0o700); err != nil {
				t.Fatal(err)
			}
			plant(folder+name+"/", depth+1)
		}
	}
	plant("", 0)

	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 300 {
		var texts []string
		for range 1 + random.IntN(4) {
			elements := make([]string, 1+random.IntN(3))
			for i := range elements {
				elements[i] = pick("a", "b", "AB", "*", "*", "**", "***", "a*", "?", "[!a]", "*b", "**b", "[A-z]")
			}
			text := pick("", "", "/", "!", "!", "!/") + strings.Join(elements, "/")
			if text[0] == '!' {
				text += pick("", "/")
			}
			texts = append(texts, text)
		}
		repo.compare(texts, paths)
	}
}

func TestClassesAgreeWithGit(t *testing.T) {
	repo := newRepository(t)
	var paths []string
	for character := rune(1); character < 0x80; character++ {
		if character != '/' {
			paths = append(paths, "x"+string(character), "x"+string(character)+"]")
		}
	}
	// Capitals stand only in ranges: where git ignores case, it overlooks one that stands alone in a class.
	members := strings.Fields(`a z 0 _ ] [ - - ! ^ : * \] \- \\ A-z A-Z Z-a 0-Z a-f +-9 z-a ]-a`)
	for _, name := range strings.Fields("alnum alpha blank cntrl digit graph lower print punct space upper xdigit") {
		members = append(members, "[:"+name+":]")
	}
	random := rand.New(rand.NewPCG(3, 4))
	const rounds = 400
	compared := 0
	for range rounds {
		text := []string{"x[", "x[", "x[!", "x[^"}[random.IntN(4)]
		for range 1 + random.IntN(3) {
			text += members[random.IntN(len(members))]
		}
		text += "]"
		if _, err := ParsePattern(text); err != nil {
			if matched := repo.ignored([]string{text}, paths); len(matched) > 0 {
				t.Fatalf("%q is an error (%v), but in git it matches %q", text, err, matched)
			}
			continue
		}
		compared++
		repo.compare([]string{text}, paths)
	}
	if compared < rounds*9/10 {
		t.Errorf("only %d classes were valid", compared)
	}
}
