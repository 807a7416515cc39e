package git

import (
	"os"
	"testing"
)

// branch makes the branch "other" with one more commit, which the function prepares, and goes back to main.
func (w *world) branch(prepare func()) {
	w.t.Helper()
	w.git("switch", "--quiet", "--create", "other")
	prepare()
	w.git("add", "--all", "--force")
	w.git("commit", "--quiet", "--message", "other")
	w.git("switch", "--quiet", "main")
}

func TestCheckoutIsRefusedIfItWouldTouchWhatFileToolsMayNot(t *testing.T) {
	cases := map[string]struct {
		// prepare makes the branch.
		prepare func(w *world)
		// victim is the file that plain git changes, and named is what the refusal names.
		victim, named string
	}{
		"a protected file is changed": {
			prepare: func(w *world) {
				w.commit("second", "ci/run.yml", "safe\n")
				w.branch(func() { w.write("ci/run.yml", "evil\n") })
			},
			victim: "ci/run.yml", named: "ci/run.yml",
		},
		"a denied file is removed": {
			prepare: func(w *world) {
				w.commit("second", "site.key", secret)
				w.branch(func() { w.remove("site.key") })
			},
			victim: "site.key", named: "site.key",
		},
		"a denied file is made": {
			prepare: func(w *world) { w.branch(func() { w.write("sub/.ENV", "theirs\n") }) },
			victim:  "sub/.ENV", named: "sub/.ENV",
		},
		"a file outside the root is changed": {
			prepare: func(w *world) {
				w.commit("second", "app/b.txt", "b\n")
				w.root().Path = w.path("app")
				w.branch(func() { w.write("a.txt", "two\n") })
			},
			victim: "a.txt", named: "../a.txt",
		},
		"an ignored .env is overwritten": {
			prepare: func(w *world) {
				w.commit("second", ".gitignore", ".env\n")
				w.branch(func() { w.write(".env", "theirs\n") })
				w.write(".env", secret)
			},
			victim: ".env", named: ".env",
		},
		"an ignored .env is in a folder that becomes a file": {
			prepare: func(w *world) {
				w.commit("second", ".gitignore", ".env\n", "conf/b.txt", "b\n")
				w.branch(func() {
					w.remove("conf")
					w.write("conf", "a file\n")
				})
				w.write("conf/deep/.env", secret)
			},
			victim: "conf/deep/.env", named: "conf",
		},
		"a git folder is in a folder that becomes a file": {
			prepare: func(w *world) {
				w.commit("second", "conf/b.txt", "b\n")
				w.branch(func() {
					w.remove("conf")
					w.write("conf", "a file\n")
				})
				w.write("conf/.git/notes", "the user's\n")
			},
			victim: "conf/.git/notes", named: "conf",
		},
		"a denied file is where a folder must be": {
			prepare: func(w *world) {
				w.root().Deny = []string{"*", "!*.md", "!*/"}
				w.commit("second", ".gitignore", "/docs\n")
				w.branch(func() { w.write("docs/a.md", "") })
				w.write("docs", secret)
			},
			victim: "docs", named: "docs/a.md",
		},
		"a link leads to a protected name": {
			prepare: func(w *world) {
				w.branch(func() {
					w.write("elsewhere/run.yml", "evil\n")
					must(w.t, os.Symlink("elsewhere", w.path("ci")))
				})
			},
			victim: "ci/run.yml", named: "ci",
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.prepare(w)
			before := w.read(c.victim)
			expect(t, w.call("git_checkout", "'branch_name':'other'"), "Refused (path): the checkout would change", `at "`+c.named+`".`)
			equal(t, w.read(c.victim), before)
			equal(t, w.git("branch", "--show-current"), "main")
			w.git("checkout", "--quiet", "other")
			control(t, w.read(c.victim) != before, "change "+c.victim)
		})
	}
}

func TestCheckoutLosesNoWork(t *testing.T) {
	w := newWorld(t)
	w.commit("second", ".gitignore", "*.db\n", ".env", secret)
	w.branch(func() { w.write("local.db", "theirs\n", "a.txt", "theirs\n") })

	w.write("a.txt", "unsaved\n")
	expect(t, w.call("git_checkout", "'branch_name':'other'"), "Error: git switch failed", "a.txt")
	equal(t, w.read("a.txt"), "unsaved\n")

	w.write("a.txt", "one\n", "local.db", "the user's\n", ".env", secret+secret)
	expect(t, w.call("git_checkout", "'branch_name':'other'"), "Error: git switch failed", "local.db")
	w.git("checkout", "--quiet", "other")
	control(t, w.read("local.db") == "theirs\n", "overwrite an ignored file")

	// A denied file that the branches agree on is no obstacle, even if the user has changed it.
	got := w.call("git_checkout", "'branch_name':'main'")
	equal(t, got.Text, "Switched to branch 'main'")
	equal(t, w.read(".env"), secret+secret)
}

func TestCheckoutDeletesNoStagedFile(t *testing.T) {
	for theirs, ours := range map[string]string{"d": "d/new", "d/new": "d"} {
		w := newWorld(t)
		w.branch(func() { w.write(theirs, "theirs\n") })
		w.write(ours, "precious\n")
		w.git("add", ".")
		expect(t, w.call("git_checkout", "'branch_name':'other'"), `Error: the checkout would delete staged work at "d"`)
		equal(t, w.read(ours), "precious\n")
		// Git itself notices only a staged file that is above its own.
		if ours == "d/new" {
			w.git("switch", "--quiet", "other")
			control(t, w.read(ours) == "", "delete the staged file")
		}
	}
}

func TestCheckoutDoesNotBeginWithoutAllTheContent(t *testing.T) {
	w := newWorld(t)
	w.branch(func() { w.write("a.txt", "theirs\n") })
	blob := w.git("rev-parse", "other:a.txt")
	w.remove(".git/objects/" + blob[:2] + "/" + blob[2:])
	for _, isPartialClone := range []string{"true", "false"} {
		w.git("config", "remote.origin.url", w.path("../origin"))
		w.git("config", "remote.origin.promisor", isPartialClone)
		expect(t, w.call("git_checkout", "'branch_name':'other'"), "Refused (exec): the repository lacks some files")
		equal(t, w.read("a.txt"), "one\n")
	}
	_, _ = w.tryGit("switch", "other") // it fails, or only complains
	control(t, !w.exists("a.txt"), "delete the old file before it found the new one missing")
}

func TestCheckoutNamesTheDetachedCommitThatItLeaves(t *testing.T) {
	w := newWorld(t)
	w.git("switch", "--quiet", "--detach")
	w.commit("on no branch")
	left := w.git("rev-parse", "HEAD")
	expect(t, w.call("git_checkout", "'branch_name':'main'"), "Switched to branch 'main'\nHEAD was detached at "+left)
}

func TestCheckoutTakesOnlyALocalBranch(t *testing.T) {
	w := newWorld(t)
	w.git("tag", "v1")
	w.git("remote", "add", "origin", w.otherRepository())
	w.git("update-ref", "refs/remotes/origin/feature", "HEAD")
	w.write("a.txt", "unsaved\n")
	for _, name := range []string{"a.txt", "v1", "feature", "origin/feature", w.git("rev-parse", "HEAD")} {
		expect(t, w.call("git_checkout", "'branch_name':'"+name+"'"), "Refused (argument): there is no local branch")
	}
	equal(t, w.call("git_branch", "'branch_type':'remote'").Text, "  origin/feature\n")
	w.git("checkout", "--quiet", "a.txt")
	control(t, w.read("a.txt") == "one\n", "take the name for a file, and throw its changes away")
}

func TestCheckoutIsRefusedWhereGitWouldChangeMoreThanTheBranchesDifferIn(t *testing.T) {
	cases := map[string]func(w *world){
		"sparse": func(w *world) {
			w.git("config", "core.sparseCheckout", "true")
			w.write(".git/info/sparse-checkout", "/a.txt\n")
		},
		"no index": func(w *world) {
			w.remove(".git/index")
			w.remove("ci")
			w.remove("a.txt")
		},
	}
	for name, prepare := range cases {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.commit("second", "ci/run.yml", "protected\n")
			w.branch(func() { w.write("b.txt", "") })
			prepare(w)
			before := w.read("ci/run.yml")
			expect(t, w.call("git_checkout", "'branch_name':'other'"), "Refused (exec): in a checkout that is sparse or has no index")
			w.git("switch", "--quiet", "other")
			control(t, w.read("ci/run.yml") != before, "change a protected file")
		})
	}
}

func TestCheckoutWorksInARootBelowTheTop(t *testing.T) {
	w := newWorld(t)
	w.commit("second", "app/b.txt", "b\n", "app/swap/c.txt", "c\n")
	w.root().Path = w.path("app")
	w.branch(func() {
		w.remove("app/swap")
		w.write("app/b.txt", "theirs\n", "app/swap", "a file\n")
	})
	expect(t, w.call("git_checkout", "'branch_name':'other'"), "Switched")
	equal(t, w.read("app/b.txt")+w.read("app/swap"), "theirs\na file\n")
	equal(t, w.git("status", "--porcelain"), "")
}
