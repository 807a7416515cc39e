//go:build unix

package cross

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func newRepository(t *testing.T) string {
	dir := t.TempDir()
	if printed, err := exec.Command("git", "init", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, printed)
	}
	return dir
}

// compareWithGit requires that git ignores the paths that the list matches, and no others.
// A path that ends in a slash must be a folder in the repository.
func compareWithGit(t *testing.T, repository string, list, paths []string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(repository, ".gitignore"), []byte(strings.Join(list, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	// With "./" git reads no name as the magic of a pathspec.
	var input strings.Builder
	for _, path := range paths {
		input.WriteString("./" + strings.TrimSuffix(path, "/") + "\x00")
	}
	git := exec.Command("git", "-C", repository, "-c", "core.excludesFile=", "-c", "core.ignoreCase=true", "check-ignore", "--no-index", "-z", "--stdin")
	git.Stdin = strings.NewReader(input.String())
	printed, err := git.Output()
	const nothingMatches = 1
	if err != nil && git.ProcessState.ExitCode() != nothingMatches {
		t.Fatal(err)
	}
	ignored := strings.Split(string(printed), "\x00")
	matcher := gitignore{}
	for _, path := range paths {
		name, isFolder := strings.CutSuffix(path, "/")
		if want := slices.Contains(ignored, "./"+name); matcher.matches(list, name, isFolder) != want {
			t.Fatalf("%q on %q: git says %t", list, path, want)
		}
	}
}

func TestListsAgreeWithGit(t *testing.T) {
	repository := newRepository(t)
	folders := []string{"a/", "ab/", "a/a/", "a/b/", "ab/ba/", "a/b/a/", "a/a/c/"}
	paths := slices.Clone(folders)
	for _, folder := range append(folders, "") {
		if err := os.MkdirAll(filepath.Join(repository, folder), 0o700); err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"a", "b", "ab", "Ba", "c", "#", "*", "a b"} {
			if !slices.Contains(folders, folder+strings.ToLower(name)+"/") {
				paths = append(paths, folder+name)
			}
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 300 {
		var list []string
		for range 1 + random.IntN(4) {
			elements := make([]string, 1+random.IntN(3))
			for i := range elements {
				elements[i] = pick("a", "b", "AB", "*", "*", "**", "***", "a*", "?", "[!a]", "*b", "**b", "[A-z]", `\#`, `\*`, `a\ b`)
			}
			text := pick("", "", "/", "!", "!", "!/") + strings.Join(elements, "/")
			// Only an exception's trailing slash means what it does in git.
			if strings.HasPrefix(text, "!") {
				text += pick("", "/")
			}
			list = append(list, text)
		}
		compareWithGit(t, repository, list, paths)
	}
}

func TestClassesAgreeWithGit(t *testing.T) {
	repository := newRepository(t)
	var paths []string
	for character := rune(1); character < 0x80; character++ {
		if character != '/' {
			paths = append(paths, "x"+string(character), "x"+string(character)+"]")
		}
	}
	// Capitals stand only in ranges: where git ignores case, it overlooks one that stands alone in a class.
	members := strings.Fields(`a z 0 _ ] [ - - ! ^ : * \] \- \\ A-z A-Z Z-a 0-Z a-f +-9 z-a ]-a [:alpha:] [:digit:] [:upper:] [:punct:] [:space:]`)
	random := rand.New(rand.NewPCG(3, 4))
	const rounds = 400
	compared := 0
	for range rounds {
		text := []string{"x[", "x[", "x[!", "x[^"}[random.IntN(4)]
		for range 1 + random.IntN(3) {
			text += members[random.IntN(len(members))]
		}
		text += "]"
		if _, err := policy.ParsePattern(text); err == nil {
			compared++
			compareWithGit(t, repository, []string{text}, paths)
		}
	}
	if compared < rounds*9/10 {
		t.Errorf("only %d classes were valid", compared)
	}
}

// The manual departs from git in these.
func TestWhereTheMatcherDiffersFromGit(t *testing.T) {
	for pattern, file := range map[string]string{".git/": ".git", "Prüfung": "PRU\u0308FUNG"} {
		if !(gitignore{}).matches([]string{pattern}, file, false) {
			t.Errorf("%q does not match the file %q", pattern, file)
		}
	}
}
