package git

import (
	"os"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestAddLeavesDeniedFilesOut(t *testing.T) {
	w := newWorld(t)
	w.commit("second", "changed.key", secret, "deleted.key", secret)
	w.remove("deleted.key")
	w.write(".env", secret, "src/private/notes.txt", secret, "changed.key", secret+secret, "src/b.txt", "b\n", "ci/run.yml", "the user's\n")
	expect(t, w.add("."), `Files staged successfully: "src/b.txt"`+"\nLeft out, as new files that the policy protects", `"ci/run.yml"`)
	expect(t, w.add("ci/run.yml"), `Files staged successfully: "ci/run.yml"`)
	equal(t, w.staged(), "A ci/run.yml, A src/b.txt")
	for _, name := range []string{".env", "src/../.env", "src/private", "deleted.key"} {
		expect(t, w.add("a.txt", name), `Refused (path): "`, "is denied by the policy")
	}
	expect(t, w.add("../home/.gitconfig"), "Refused (path)", "outside the allowed folders")
	w.git("add", ".")
	control(t, strings.Contains(w.staged(), "A .env"), "stage a denied file")
}

func TestAddKeepsTheDeniedFilesOfAFolderThatIsNowAFile(t *testing.T) {
	w := newWorld(t)
	w.commit("second", "plain/b.txt", "b\n", "mixed/.env", secret)
	w.remove("plain")
	w.remove("mixed")
	w.write("plain", "a file\n", "mixed", "a file\n")
	expect(t, w.add("plain"), "Files staged")
	expect(t, w.add("mixed"), "Error: git update-index failed")
	equal(t, w.staged(), "A plain, D plain/b.txt")
	w.git("add", "mixed")
	control(t, strings.Contains(w.staged(), "D mixed/.env"), "stage the removal of a denied file")
}

func TestAddRemovesTheFileWhoseNameAFolderHasTaken(t *testing.T) {
	w := newWorld(t)
	w.remove("a.txt")
	w.write("a.txt/new", "", "a.txt/other", "")
	expect(t, w.add("a.txt/new"), "Files staged")
	equal(t, w.staged(), "D a.txt, A a.txt/new")
}

func TestAddSaysWhenItHasStagedOnlyAPart(t *testing.T) {
	w := newWorld(t)
	w.git("config", "core.autocrlf", "input")
	w.git("config", "core.safecrlf", "true")
	w.remove("a.txt")
	w.write("b.txt", "one\r\n")
	expect(t, w.add("."), "Error: only the deletions were staged", "CRLF")
	equal(t, w.staged(), "D a.txt")
}

func TestAddHonoursTheUsersOwnIgnoreFile(t *testing.T) {
	places := map[string]func(w *world){
		"the default": func(w *world) { w.write("../home/.config/git/ignore", "*.swp\n") },
		"under XDG_CONFIG_HOME": func(w *world) {
			w.env["XDG_CONFIG_HOME"] = w.path("../settings")
			w.write("../settings/git/ignore", "*.swp\n")
		},
		"one that the repository names": func(w *world) {
			w.write("../home/ignore", "*.swp\n")
			w.git("config", "core.excludesFile", "~/ignore")
		},
		"a link that core.excludesFile names": func(w *world) {
			w.write("../dotfiles/ignore", "*.swp\n")
			must(w.t, os.Symlink("../dotfiles/ignore", w.path("../home/.gitignore")))
			w.git("config", "--global", "core.excludesFile", "~/.gitignore")
		},
	}
	for name, ignore := range places {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			ignore(w)
			w.write("a.swp", "", "b.txt", "")
			lacks(t, w.call("git_status", "").Text, "a.swp")
			expect(t, w.add("."), "Files staged")
			equal(t, w.staged(), "A b.txt")
			w.git("-c", "core.excludesFile=/dev/null", "add", ".")
			control(t, w.staged() == "A a.swp, A b.txt", "stage the file without the user's settings")
		})
	}
}

func TestAddHonoursTheUsersOwnLineEnds(t *testing.T) {
	settings := map[string]func(w *world){
		"core.autocrlf": func(w *world) { w.git("config", "--global", "core.autocrlf", "input") },
		"the repository's attributes": func(w *world) {
			w.write("../home/attributes", "*.txt text\n")
			w.git("config", "core.attributesFile", "~/attributes")
		},
		"own attributes": func(w *world) { w.write("../home/.config/git/attributes", "*.txt text\n") },
	}
	for name, set := range settings {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			set(w)
			w.write("b.txt", "one\r\ntwo\r\n")
			expect(t, w.add("b.txt"), "Files staged")
			equal(t, w.git("show", ":b.txt"), "one\ntwo")
		})
	}
}

func TestARepositoryCannotMakeGitQuoteAFileAsAttributes(t *testing.T) {
	w := newWorld(t)
	w.write("../home/.netrc", "password hunter2/+\n", "a.txt", "two\n")
	w.git("config", "core.attributesFile", "~/.netrc")
	output, _ := w.tryGit("diff")
	control(t, strings.Contains(output, "hunter2"), "quote the file")
	// Only a git that fails has its messages shown.
	w.write(".gitattributes", "a.txt working-tree-encoding=UTF-16\n")
	got := w.add("a.txt")
	expect(t, got, "Error: git ", "UTF-16")
	lacks(t, got.Text, "hunter2")
}

func TestAddIsRefusedWhereGitCannotReadItsIgnoreRules(t *testing.T) {
	w := newWorld(t)
	w.root().Deny = []string{"*", "!*.md", "!*/"}
	w.write("docs/.gitignore", "draft.md\n", "docs/draft.md", "", "README.md", "", "pay.csv", secret)
	expect(t, w.add("."), `Refused (path): git must read "docs/.gitignore"`)
	expect(t, w.add("pay.csv"), "Refused (path)", "is denied")
	w.remove("docs/.gitignore")
	expect(t, w.add("docs", "README.md"), "Files staged")
	equal(t, w.staged(), "A README.md, A docs/draft.md")
}

func TestAPathIsANameAndNeverAPattern(t *testing.T) {
	w := newWorld(t)
	w.write("app/[id].tsx", "", "app/i.tsx", "")
	for _, pattern := range []string{"*", "app/*.tsx", ":/", ":(glob)**"} {
		expect(t, w.add(pattern), "Error: nothing was staged")
	}
	expect(t, w.add("app/[id].tsx"), "Files staged")
	equal(t, w.staged(), "A app/[id].tsx")
	w.git("add", "app/*.tsx")
	control(t, strings.Contains(w.staged(), "app/i.tsx"), "take the path for a pattern")
}

func TestALinkIsStagedAsTheLink(t *testing.T) {
	w := newWorld(t)
	w.write(".env", secret, "a.txt", "two\n")
	targets := map[string]string{"to-denied": ".env", "to-outside": "../home/.gitconfig", "to-changed": "a.txt", "to-nothing": "missing"}
	for link, target := range targets {
		must(t, os.Symlink(target, w.path(link)))
		expect(t, w.add(link), "Files staged")
		equal(t, w.git("show", ":"+link), target)
	}
	equal(t, w.staged(), "A to-changed, A to-denied, A to-nothing, A to-outside")
	lacks(t, w.call("git_diff_staged", "").Text, secret, "Test User")

	// An ordinary path parameter would be resolved before git gets it.
	w.git("add", targets["to-changed"])
	control(t, strings.Contains(w.staged(), "M a.txt"), "stage the link's target")
}

func TestAddLeavesANestedRepositoryOut(t *testing.T) {
	// Git can read the git folder of only the first.
	for name, nest := range map[string]func(w *world, other string){
		"a clone":    func(w *world, other string) { w.git("clone", "--quiet", other, "nested") },
		"a worktree": func(w *world, other string) { w.git("-C", other, "worktree", "add", "--quiet", w.path("nested")) },
		"a clone whose git folder is denied": func(w *world, other string) {
			w.root().Deny = []string{".git/"}
			w.git("clone", "--quiet", other, "nested")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			nest(w, w.otherRepository())
			w.write("b.txt", "")
			expect(t, w.add("."), `Files staged successfully: "b.txt"`+"\n"+`Left out, as repositories of their own: "nested/"`)
			equal(t, w.staged(), "A b.txt")
			w.git("add", ".")
			control(t, strings.Contains(w.staged(), "A nested"), "stage the repository")
		})
	}
}

func TestResetKeepsASparseCheckoutSound(t *testing.T) {
	for _, index := range []string{"--sparse-index", "--no-sparse-index"} {
		w := newWorld(t)
		w.commit("second", "in/b.txt", "b\n", "out/c.txt", "c\n")
		w.commit("third", "out/c.txt", "changed\n")
		w.git("sparse-checkout", "set", "--cone", index, "in")
		w.git("reset", "--soft", "HEAD~1")
		expect(t, w.call("git_reset", ""), "All staged changes reset")
		w.write("in/b.txt", "changed\n")
		expect(t, w.add("."), `Files staged successfully: "in/b.txt"`)
		expect(t, w.call("git_commit", "'message':'m'"), "Changes committed")
		equal(t, w.git("ls-tree", "-r", "--name-only", "HEAD"), "a.txt\nin/b.txt\nout/c.txt")
	}
}

func TestTheMessageIsStoredAsUTF8(t *testing.T) {
	w := newWorld(t)
	w.git("config", "i18n.commitEncoding", "ISO-8859-1")
	w.write("a.txt", "two\n")
	w.git("add", ".")
	expect(t, w.call("git_commit", "'message':'café'"), "Changes committed")
	equal(t, w.git("log", "-1", "--format=%s", "--encoding=UTF-8"), "café")
}

func TestCommitIsRefusedAndResetLeavesAloneWhatIsDeniedOrOutside(t *testing.T) {
	w := newWorld(t)
	w.root().Path = w.path("app")
	w.commit("second", "app/old.key", secret, "app/b.txt", "b\n", "app/gone.txt", "gone\n")
	w.write("app/.env", secret, "app/b.txt", "c\n", "app/new.txt", "", "a.txt", "two\n")
	w.remove("app/old.key")
	w.remove("app/gone.txt")
	w.git("add", "--all")

	before := w.git("rev-parse", "HEAD")
	expect(t, w.call("git_commit", "'message':'m'"), `Refused (path): the commit would hold changes to "../a.txt", ".env", "old.key", which`)
	equal(t, w.git("rev-parse", "HEAD"), before)

	expect(t, w.call("git_reset", ""), "Staged changes reset, except")
	equal(t, w.staged(), "M a.txt, A app/.env, D app/old.key")
	equal(t, w.read("app/b.txt"), "c\n")

	w.git("commit", "--quiet", "--message", "m")
	control(t, w.git("show", "HEAD:app/.env")+"\n" == secret, "commit a denied file")
	w.git("reset", "--quiet", "--soft", "HEAD~1")
	w.git("-C", "app", "reset", "--quiet")
	control(t, w.staged() == "", "unstage the user's own changes")
}

func TestResetDoesNotPushADeniedEntryOutOfTheIndex(t *testing.T) {
	t.Run("below a file", func(t *testing.T) {
		w := newWorld(t)
		w.remove("a.txt")
		w.write("a.txt/.env", secret, "a.txt/b.txt", "")
		w.git("add", "--all")
		expect(t, w.call("git_reset", ""), "Staged changes reset, except")
		equal(t, w.staged(), "D a.txt, A a.txt/.env, A a.txt/b.txt")
	})
	t.Run("above a file", func(t *testing.T) {
		w := newWorld(t)
		w.root().Deny = []string{"*", "!*.md", "!*/"}
		w.commit("second", "docs/a.md", "")
		w.remove("docs")
		w.write("docs", secret)
		w.git("add", "--all")
		expect(t, w.call("git_reset", ""), "Staged changes reset, except")
		equal(t, w.staged(), "A docs, D docs/a.md")
	})
}

func TestACommitHasTheUsersOwnNameAndAddress(t *testing.T) {
	cases := map[string]struct {
		set  func(w *world)
		want string
	}{
		"global": {set: func(*world) {}, want: "Test User <user@example.com>"},
		"included for this folder": {
			set: func(w *world) {
				w.write("../home/work.inc", "[user]\nemail = user@work.example\n")
				w.git("config", "--global", "includeIf.gitdir:"+w.work+"/.path", "work.inc")
			},
			want: "Test User <user@work.example>",
		},
		"the repository's": {set: func(w *world) { w.git("config", "user.name", "Zoë 李") }, want: "Zoë 李 <user@example.com>"},
		"the server's environment": {
			set:  func(w *world) { w.env["GIT_AUTHOR_NAME"] = "From Env" },
			want: "From Env <user@example.com>",
		},
		"the policy's env before that": {
			set: func(w *world) {
				w.env["GIT_AUTHOR_NAME"] = "From Env"
				w.policy.Tool("git_commit").Exec = &policy.Exec{Program: "git", WritesGranted: true, Env: []string{"GIT_AUTHOR_NAME=Agent"}}
			},
			want: "Agent <user@example.com>",
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.set(w)
			w.write("a.txt", "two\n")
			w.git("add", ".")
			expect(t, w.call("git_commit", "'message':'m'"), "Changes committed")
			equal(t, w.git("log", "-1", "--format=%an <%ae>"), c.want)
		})
	}
}

func TestNoNameIsMadeUp(t *testing.T) {
	w := newWorld(t)
	w.write("a.txt", "two\n", "../home/.gitconfig", "[user]\nemail = user@example.com\n")
	w.git("add", ".")
	expect(t, w.call("git_commit", "'message':'m'"), "Error: git does not know the user's name and address")
	equal(t, w.staged(), "M a.txt")
}

func TestTheAddressMayComeFromEMAIL(t *testing.T) {
	w := newWorld(t)
	w.write("a.txt", "two\n", "../home/.gitconfig", "[user]\nname = Test User\n")
	w.env["EMAIL"] = "mail@example.com"
	w.git("add", ".")
	expect(t, w.call("git_commit", "'message':'m'"), "Changes committed")
	equal(t, w.git("log", "-1", "--format=%ae %ce"), "mail@example.com mail@example.com")
}
