package git

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestNoDiffShowsADeniedFile(t *testing.T) {
	w := newWorld(t)
	w.commit("second", ".env", secret, "private/notes.txt", secret, "deep/Site.KEY", secret, "a.txt", "two\n")
	w.write(".env", secret+secret, "a.txt", "three\n")
	w.git("add", ".")
	w.write(".env", secret+secret+secret, "a.txt", "four\n", "new.key", secret)
	calls := []struct {
		tool, arguments string
		plain           []string
	}{
		{tool: "git_diff_unstaged", plain: []string{"diff"}},
		{tool: "git_diff_staged", plain: []string{"diff", "--cached"}},
		{tool: "git_diff", arguments: "'target':'HEAD~1'", plain: []string{"diff", "HEAD~1"}},
		{tool: "git_show", arguments: "'revision':'HEAD'", plain: []string{"show"}},
		{tool: "git_status", plain: []string{"status"}},
	}
	for _, c := range calls {
		got := w.call(c.tool, c.arguments)
		expect(t, got, "", "a.txt")
		lacks(t, got.Text, secret, ".env", "private", "KEY", "new.key")
		control(t, strings.Contains(w.git(c.plain...), ".env"), "show a denied file")
	}
}

func TestARevisionMustBeACommit(t *testing.T) {
	w := newWorld(t)
	// Git takes "HEAD:private/a^{commit}" for the second of these.
	w.commit("second", ".env", secret, "private/a^{commit}", secret)
	blob := w.git("rev-parse", "HEAD:.env")
	w.git("tag", "--annotate", "--message", "m", "file", blob)
	for _, revision := range []string{"HEAD:.env", ":.env", blob, "file", "HEAD:private/a^{commit}"} {
		control(t, strings.Contains(w.git("show", revision)+"\n", secret), "show a file for "+revision)
		expect(t, w.call("git_show", "'revision':'"+revision+"'"), "Refused (argument)", "names no commit")
		expect(t, w.call("git_diff", "'target':'"+revision+"'"), "Refused (argument)", "names no commit")
	}
	// A tree has the names of a denied folder's files without the folder's own.
	control(t, strings.Contains(w.git("diff", "HEAD:private", "HEAD~1")+"\n", secret), "show the files of a denied folder")
	for _, revision := range []string{"HEAD:private", "HEAD:private/a", "HEAD~1..HEAD", "^HEAD", "main@{9}", "missing", ""} {
		expect(t, w.call("git_diff", "'target':'"+revision+"'"), "Refused (argument)", "names no commit")
	}
	w.git("tag", "--annotate", "--message", "m", "v1", "HEAD~1")
	for _, revision := range []string{"v1", ":/first", "main@{1}"} {
		expect(t, w.call("git_show", "'revision':'"+revision+"'"), "Commit: "+w.git("rev-parse", "HEAD~1"))
	}
}

func TestNoValueBecomesAnOption(t *testing.T) {
	w := newWorld(t)
	const option = "--output=.git/config"
	calls := map[string][]string{
		"git_diff":          {"target"},
		"git_show":          {"revision"},
		"git_log":           {"start_timestamp", "end_timestamp"},
		"git_branch":        {"contains", "not_contains"},
		"git_create_branch": {"branch_name"},
		"git_checkout":      {"branch_name"},
	}
	for tool, params := range calls {
		for _, param := range params {
			expect(t, w.call(tool, "'"+param+"':'"+option+"'"), `Refused (argument): "`+param+`" must not`)
		}
	}
	w.write("--all", "")
	w.write("a.txt", "two\n")
	expect(t, w.add("--all"), "Files staged")
	expect(t, w.call("git_commit", "'message':'--amend'"), "Changes committed")
	equal(t, w.git("log", "--format=%s", "--name-only"), "--amend\n\n--all\nfirst\n\na.txt")

	_, _ = w.tryGit("diff", option) // git may stumble over what it has done
	control(t, !strings.Contains(w.read(".git/config"), "[core]"), "overwrite its configuration")
}

func TestARenameWithADeniedNameIsLeftOutWhole(t *testing.T) {
	const lines = "one line\nanother line\na third line\na fourth line\n"
	for name, rename := range map[string]struct{ from, to string }{
		"from a denied name":    {from: "app/.env", to: "app/settings.txt"},
		"to a denied name":      {from: "app/settings.txt", to: "app/.env"},
		"from outside the root": {from: "outside.txt", to: "app/settings.txt"},
		"to outside the root":   {from: "app/settings.txt", to: "outside.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.root().Path = w.path("app")
			w.commit("second", rename.from, lines, "app/b.txt", "one\n")
			w.git("mv", rename.from, rename.to)
			w.write(rename.to, lines+secret, "app/b.txt", "two\n")
			w.git("add", ".")
			check := func(got guard.Result, start, otherChange string) {
				t.Helper()
				expect(t, got, start, otherChange)
				lacks(t, got.Text, "line", secret, ".env", "settings.txt", "outside.txt")
			}
			check(w.call("git_status", ""), "Repository status:", "modified:   b.txt")
			check(w.call("git_diff_staged", ""), "Staged changes:", "+two")
			check(w.call("git_diff", "'target':'HEAD'"), "Diff with HEAD:", "+two")

			w.commit("renamed")
			control(t, strings.Contains(w.git("show"), "another line"), "show the renamed file")
			check(w.call("git_show", "'revision':'HEAD'"), "Commit: ", "+two")
			check(w.call("git_diff", "'target':'HEAD~1'"), "Diff with HEAD~1:", "+two")
		})
	}
}

// The index has a rename that the work tree no longer has, and the two names are not given to the same git.
func TestAFileThatWasRenamedAndThenRewrittenIsShownOnce(t *testing.T) {
	w := newWorld(t)
	for i := range maxPathspecs {
		w.write(fmt.Sprintf("many/%d.txt", i), fmt.Sprintln(i))
	}
	w.git("add", "many")
	w.git("mv", "a.txt", "z.txt")
	w.write("z.txt", "rewritten\n")
	equal(t, w.call("git_diff", "'target':'HEAD'").Text, "Diff with HEAD:\n"+w.git("diff", "HEAD")+"\n")

	// The index's renames are looked at only once a hidden name has changed.
	w.write(".env", secret)
	w.git("add", ".env")
	equal(t, w.call("git_diff", "'target':'HEAD'").Text, "Diff with HEAD:\n"+w.git("diff", "HEAD", "--", ":!.env")+"\n")
}

func TestAFileThatIsBackAfterARenameToADeniedNameIsShown(t *testing.T) {
	w := newWorld(t)
	w.git("mv", "a.txt", ".env")
	w.write("a.txt", "two\n")
	w.git("add", "--intent-to-add", "a.txt")
	got := w.call("git_diff", "'target':'HEAD'")
	expect(t, got, "Diff with HEAD:", "-one\n+two")
	lacks(t, got.Text, ".env")
}

func TestAFileThatIsDeletedAfterARenameToADeniedNameIsShown(t *testing.T) {
	w := newWorld(t)
	w.git("mv", "a.txt", ".env")
	w.remove(".env")
	expect(t, w.call("git_diff", "'target':'HEAD'"), "Diff with HEAD:", "deleted file", "-one")
}

// Git cannot read the denied file, and would take the next most similar one for the new name.
func TestASimilarNewFileIsNotTakenForOneThatWasRenamedToADeniedName(t *testing.T) {
	const shared = "one line\nanother line\na third line\na fourth line\n"
	for _, oldName := range []string{"settings.txt", "old.key"} {
		w := newWorld(t)
		w.commit("second", oldName, shared+"its own line\n")
		w.remove(oldName)
		w.write(".env", shared+"its own line\n\n", "similar.txt", shared)
		w.git("add", "--all")
		got := w.call("git_diff", "'target':'HEAD'")
		expect(t, got, "Diff with HEAD:", "--- /dev/null\n+++ b/similar.txt")
		lacks(t, got.Text, oldName, "its own line")
	}
}

// Git would read the file through the link, where the sandbox stops it, and take it for an empty one.
func TestStoredChangesAreShownWhateverTheWorkTreeHolds(t *testing.T) {
	w := newWorld(t)
	w.commit("second", "folder/b.txt", "one\n")
	w.write("folder/b.txt", "one\ntwo\n")
	w.git("add", "--all")
	must(t, os.Rename(w.path("folder"), w.path("../moved")))
	must(t, os.Symlink("../moved", w.path("folder")))
	expect(t, w.call("git_diff_staged", ""), "Staged changes:", " one\n+two")
	w.git("commit", "--quiet", "--message", "third")
	expect(t, w.call("git_show", "'revision':'HEAD'"), "Commit: ", " one\n+two")
}

func TestStoredChangesFollowTheStagedAttributes(t *testing.T) {
	w := newWorld(t)
	w.write(".gitattributes", "*.lock -diff\n", "go.lock", "generated\n")
	w.git("add", "--all")
	expect(t, w.call("git_diff_staged", ""), "Staged changes:", "Binary files /dev/null and b/go.lock differ")
	w.commit("second")
	expect(t, w.call("git_show", "'revision':'HEAD'"), "Commit: ", "Binary files /dev/null and b/go.lock differ")
}

func TestWhatWasCommittedUnderAnAllowedNameIsShown(t *testing.T) {
	w := newWorld(t)
	w.commit("second", ".env", secret, "copy.txt", secret)
	expect(t, w.call("git_show", "'revision':'HEAD'"), "Commit: ", "+++ b/copy.txt\n@@ -0,0 +1 @@\n+"+secret)
}

func TestAShownNameMatchesNothingElse(t *testing.T) {
	t.Run("as a pattern", func(t *testing.T) {
		w := newWorld(t)
		w.commit("second", ".env", secret, "*", "star\n", ":(top)", "magic\n")
		control(t, strings.Contains(w.git("show", "--", "*"), secret), "take a name for a pattern")
		got := w.call("git_show", "'revision':'HEAD'")
		expect(t, got, "Commit: ", "+star", "+magic")
		lacks(t, got.Text, secret)
	})
	t.Run("as a folder", func(t *testing.T) {
		w := newWorld(t)
		w.remove("a.txt")
		w.commit("second", "a.txt/.env", secret, "a.txt/b.txt", "b\n")
		control(t, strings.Contains(w.git("--literal-pathspecs", "show", "--", "a.txt"), secret), "show what is below a literal name")
		got := w.call("git_show", "'revision':'HEAD'")
		expect(t, got, "Commit: ", "-one", "+b")
		lacks(t, got.Text, secret)
	})
}

func TestANameThatOnlyACraftedCommitHoldsIsNotShown(t *testing.T) {
	w := newWorld(t)
	w.root().Deny = []string{"/settings.txt"}
	w.write("../content", secret)
	blob := w.git("hash-object", "-w", "../content")
	// The tree has "settings.txt" and "./settings.txt". As a pathspec, the second name matches the first.
	file := `100644 blob ` + blob + `\tsettings.txt\n`
	w.script("../tree", `printf '`+file+`040000 tree %s\t.\n' "$(printf '`+file+`' | git mktree)" | git mktree`)
	tree := w.git("-c", "alias.tree=!../tree", "tree")
	crafted := w.git("commit-tree", "-m", "crafted", tree)
	control(t, strings.Contains(w.git("show", crafted, "--", "./settings.txt")+"\n", secret), "show the file")
	got := w.call("git_show", "'revision':'"+crafted+"'")
	expect(t, got, "Commit: ", "crafted")
	lacks(t, got.Text, secret)
}

func TestGitCannotReadADeniedFileOfTheWorkTree(t *testing.T) {
	w := newWorld(t)
	w.write(".env", secret)
	// Git quotes the first line of this file that it does not understand.
	must(t, os.Symlink("../.env", w.path(".git/packed-refs")))
	output, _ := w.tryGit("status")
	control(t, strings.Contains(output, secret[:10]), "quote the file")
	got := w.call("git_status", "")
	expect(t, got, "Error: git status failed")
	lacks(t, got.Text, secret[:10])
}

func TestATrackedDeniedFileDoesNotStopTheTools(t *testing.T) {
	w := newWorld(t)
	w.commit("second", ".env", secret, "private/.gitignore", "x\n", "b.txt", "b\n")
	w.write(".env", secret)
	w.useEveryTool()
	equal(t, w.git("status", "--porcelain"), "")
}

func TestARootBelowTheTopShowsOnlyItself(t *testing.T) {
	w := newWorld(t)
	w.root().Path = w.path("services/app")
	w.commit("elsewhere", "payroll.csv", secret, "services/app2/b.txt", secret, ".gitignore", "*.log\n")
	w.commit("both", "services/app/main.go", "package main\n", "payroll.csv", secret+secret)
	w.write("services/app/main.go", "package app\n", "services/app/run.log", "", "services/app2/b.txt", secret+secret)
	w.write("loose.txt", "", "services/app/new.go", "")
	control(t, strings.Contains(w.git("-C", "services/app", "diff"), secret), "show a file outside the folder")

	equal(t, w.call("git_status", "").Text, "Repository status:\nOn branch main\n\n"+
		"Changes not staged for commit:\n\tmodified:   main.go\n\nUntracked files:\n\tnew.go\n")
	for _, got := range []string{
		w.call("git_diff_unstaged", "").Text,
		w.call("git_diff", "'target':'HEAD~2'").Text,
		w.call("git_show", "'revision':'HEAD'").Text,
	} {
		holds(t, got, "+package")
		lacks(t, got, secret)
	}
	log := w.call("git_log", "")
	expect(t, log, "Commit history:", "Message: both")
	lacks(t, log.Text, "elsewhere")
	expect(t, w.add("."), `Files staged successfully: "main.go", "new.go"`)
	expect(t, w.call("git_commit", "'message':'m'"), "Changes committed")
	equal(t, w.git("show", "--format=", "--name-only"), "services/app/main.go\nservices/app/new.go")
}

func TestANestedRootOutOfReachIsNotShown(t *testing.T) {
	w := newWorld(t)
	w.policy.Roots = append(w.policy.Roots, policy.Root{Name: "inner", Path: w.path("inner")})
	w.commit("second", "inner/notes.txt", secret, "a.txt", "two\n")
	got := w.call("git_show", "'revision':'HEAD'")
	expect(t, got, "Commit: ", "+two")
	lacks(t, got.Text, secret)
	expect(t, w.call("git_create_branch", "'branch_name':'old','base_branch':'HEAD~1'"), "Created")
	expect(t, w.call("git_checkout", "'branch_name':'old'"), "Refused (path)", `"inner/notes.txt"`)
}
