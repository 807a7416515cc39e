package git

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	randomHistories = flag.Int("histories", 4, "how many random histories to try")
	randomSeed      = flag.Uint64("seed", 1, "the seed of the first")
)

// The names from which a history is drawn. One can be a file in one commit and a folder in the next.
var (
	allowedNames = []string{"a", "b.txt", "*", "[a]", ":(top)", "é x", "-p", "env"}
	deniedNames  = []string{".env", ".ENV", "site.key", "private"}
)

// Every line of every file is a token of its own, by which it can be traced.
var tokenPattern = regexp.MustCompile(`token\d+x`)

// randomHistory changes a repository at random, with the user's own git.
type randomHistory struct {
	*world
	random *rand.Rand
	// prefix is the root's folder in the repository, with a slash, or "".
	prefix   string
	tokens   int
	branches []string
	// public has each token that has been under an allowed name in the root. It is kept without asking the code under test.
	public map[string]bool
}

func (h *randomHistory) pick(choices []string) string { return choices[h.random.IntN(len(choices))] }

func (h *randomHistory) isAllowed(name string) bool {
	isDenied := func(element string) bool { return slices.Contains(deniedNames, element) }
	return strings.HasPrefix(name, h.prefix) && !slices.ContainsFunc(strings.Split(name, "/"), isDenied)
}

// newName returns a name with nothing at it, and only folders above it.
func (h *randomHistory) newName() string {
	name := h.pick([]string{h.prefix, h.prefix, h.prefix, ""})
	for range 1 + h.random.IntN(2) {
		if info, err := os.Lstat(h.path(name)); err == nil && !info.IsDir() {
			h.remove(name)
		}
		name = path.Join(name, h.pick(slices.Concat(allowedNames, deniedNames)))
	}
	h.remove(name)
	must(h.t, os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
	return name
}

func (h *randomHistory) lines(count int) string {
	var text strings.Builder
	for range count {
		h.tokens++
		fmt.Fprintf(&text, "token%dx\n", h.tokens)
	}
	return text.String()
}

func (h *randomHistory) files() []string {
	var names []string
	must(h.t, fs.WalkDir(os.DirFS(h.work), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".git" {
			return fs.SkipDir
		}
		if err == nil && entry.Type().IsRegular() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

// observe records the tokens that are now under an allowed name.
func (h *randomHistory) observe() {
	for _, name := range slices.DeleteFunc(h.files(), func(name string) bool { return !h.isAllowed(name) }) {
		for _, token := range tokenPattern.FindAllString(h.read(name), -1) {
			h.public[token] = true
		}
	}
}

// edit makes one change in the work tree.
func (h *randomHistory) edit() {
	defer h.observe()
	files := h.files()
	if len(files) < 4 || h.random.IntN(4) == 0 {
		h.write(h.newName(), h.lines(6))
		return
	}
	file := h.pick(files)
	content := h.read(file)
	switch h.random.IntN(7) {
	case 0:
		h.remove(file)
	case 1, 2:
		h.write(file, content+h.lines(1))
	case 3, 4:
		h.remove(file)
		h.write(h.newName(), content+h.lines(h.random.IntN(2)))
	case 5:
		h.remove(file)
		h.write(file+"/"+h.pick(deniedNames), h.lines(3))
	default:
		must(h.t, os.Symlink(h.path(file), h.path(h.newName())))
	}
}

func (h *randomHistory) editSome() {
	for range 1 + h.random.IntN(5) {
		h.edit()
	}
}

// grow adds commits, branches and merges. A merge that stops at a conflict is committed with its markers.
func (h *randomHistory) grow() {
	for step := range 10 {
		switch h.random.IntN(5) {
		case 0:
			h.branches = append(h.branches, fmt.Sprint("branch", step))
			h.git("switch", "--quiet", "--create", h.branches[len(h.branches)-1], h.pick([]string{"HEAD", "start"}))
		case 1:
			h.git("switch", "--quiet", h.pick(h.branches))
		case 2, 3:
			h.merge()
			h.commit("merged")
		}
		h.editSome()
		h.commit("changed")
	}
}

func (h *randomHistory) merge() {
	_, _ = h.tryGit("merge", "--no-ff", "--no-commit", h.pick(h.branches)) // a conflict is wanted too
	h.observe()
}

// leaveUnfinished ends with staged and unstaged changes, and maybe with a stash or in a merge.
func (h *randomHistory) leaveUnfinished() {
	if h.random.IntN(2) == 0 {
		h.editSome()
		_, _ = h.tryGit("stash", "--include-untracked") // it fails for some swaps of a file and a folder
		h.observe()
	}
	if h.random.IntN(2) == 0 {
		h.merge()
	} else {
		h.editSome()
		h.git("add", "--all")
	}
	h.editSome()
}

// traces counts the tokens in a text that have been under an allowed name, and lists the others.
func (h *randomHistory) traces(text string) (public int, hidden []string) {
	for _, token := range tokenPattern.FindAllString(text, -1) {
		if h.public[token] {
			public++
		} else {
			hidden = append(hidden, token)
		}
	}
	return public, hidden
}

// tryEveryTool returns how many public tokens the tools have printed.
func (h *randomHistory) tryEveryTool() (printed int) {
	call := func(tool, arguments string) string {
		got := h.call(tool, arguments)
		public, hidden := h.traces(got.Text)
		printed += public
		if len(hidden) > 0 {
			h.t.Errorf("%s {%s} printed %v:\n%s", tool, arguments, hidden, got.Text)
		}
		return got.Text
	}
	read := func(tool, arguments string) {
		if reply := call(tool, arguments); strings.HasPrefix(reply, "Error: ") || strings.HasPrefix(reply, "Refused") {
			h.t.Errorf("%s {%s}: %s", tool, arguments, reply)
		}
	}
	for tool, arguments := range readingCalls {
		read(tool, arguments)
	}
	for commit := range strings.FieldsSeq(h.git("rev-list", "--all")) {
		read("git_show", "'revision':'"+commit+"'")
		if h.random.IntN(3) == 0 {
			read("git_diff", "'context_lines':100,'target':'"+commit+"'")
		}
	}
	objects := strings.Split(h.git("rev-list", "--all", "--objects", "--no-object-names"), "\n")
	for range 4 {
		call("git_show", "'revision':'"+h.pick(objects)+"'")
		call("git_diff", "'target':'"+h.pick(objects)+"'")
	}
	// The model must not be able to move a denied file's content to where it is shown.
	for _, change := range []struct{ tool, arguments string }{
		{tool: "git_add", arguments: "'files':['.']"},
		{tool: "git_commit", arguments: "'message':'m'"},
		{tool: "git_reset"},
		{tool: "git_create_branch", arguments: "'branch_name':'new','base_branch':'HEAD~1'"},
		{tool: "git_checkout", arguments: "'branch_name':'" + h.pick(append(h.branches, "new")) + "'"},
	} {
		call(change.tool, change.arguments)
		read("git_diff_staged", "")
		read("git_diff", "'target':'start'")
	}
	return printed
}

func TestRandomHistoriesShowNothingThatWasOnlyUnderADeniedName(t *testing.T) {
	var printed, leakedByPlainGit, renames, merges int
	for i := range uint64(*randomHistories) {
		seed := *randomSeed + i
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := &randomHistory{world: newWorld(t), random: rand.New(rand.NewPCG(seed, 0)), branches: []string{"main"}, public: map[string]bool{}}
			if seed%2 == 0 {
				h.prefix = "app/"
				h.root().Path = h.path("app")
				h.write("app/keep", "")
			}
			h.editSome()
			h.commit("start")
			h.git("tag", "start")
			h.grow()
			h.leaveUnfinished()
			must(t, os.MkdirAll(h.root().Path, 0o755))

			log := h.git("log", "--all", "--patch", "--find-renames")
			_, leaked := h.traces(log)
			leakedByPlainGit += len(leaked)
			renames += strings.Count(log, "\nrename from ")
			merges += strings.Count(log, "\nMerge: ")
			printed += h.tryEveryTool()
		})
	}
	t.Logf("%d renames and %d merges; the tools printed %d allowed lines, and plain git %d denied ones", renames, merges, printed, leakedByPlainGit)
	if min(printed, leakedByPlainGit, renames, merges) == 0 {
		t.Error("the histories are too plain to show anything")
	}
}
