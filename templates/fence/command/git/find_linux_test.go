package git

import (
	"os"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// otherRepository makes a repository beside the root, with a secret in its one commit.
func (w *world) otherRepository() string {
	w.t.Helper()
	w.write("../other/notes.txt", secret)
	w.git("-C", "../other", "init", "--quiet")
	w.git("-C", "../other", "add", ".")
	w.git("-C", "../other", "commit", "--quiet", "--message", "theirs")
	return w.path("../other")
}

func TestARepoPathOutsideTheRootIsRefused(t *testing.T) {
	w := newWorld(t)
	other := w.otherRepository()
	must(t, os.Symlink(other, w.path("link")))
	for _, repoPath := range []string{other, "../other", "link"} {
		control(t, strings.Contains(w.git("-C", repoPath, "show"), secret[:10]), "show another repository")
		expect(t, w.call("git_show", "'revision':'HEAD','repo_path':'"+repoPath+"'"), "Refused (path)", "outside the allowed folders")
	}
}

func TestABareRepositoryThatFileToolsMadeIsRefused(t *testing.T) {
	w := newWorld(t)
	w.write("../outside/payroll.csv", "")
	w.write(
		"made/HEAD", "ref: refs/heads/main\n",
		"made/objects/keep", "",
		"made/refs/keep", "",
		"made/config", "[core]\nrepositoryformatversion = 0\nbare = false\nworktree = "+w.path("../outside")+"\n",
	)
	control(t, strings.Contains(w.git("-C", "made", "status"), "payroll.csv"), "list a folder outside the root")
	for _, repoPath := range []string{"made", "made/refs"} {
		expect(t, w.call("git_status", "'repo_path':'"+repoPath+"'"), "Refused (path)", "is in a bare repository")
	}
}

func TestAGitFolderThatSaysItIsBareIsRefused(t *testing.T) {
	w := newWorld(t)
	w.git("config", "core.bare", "true")
	expect(t, w.call("git_log", ""), "Refused (path)", "is in a bare repository")
}

func TestTheRepositoryCannotMoveItsWorkTree(t *testing.T) {
	w := newWorld(t)
	w.write("private/a.txt", secret, "private/payroll.csv", "")
	w.git("config", "core.worktree", w.path("private"))
	control(t, strings.Contains(w.git("diff"), secret[:10]), "take a denied folder for the work tree")
	got := w.call("git_status", "")
	expect(t, got, "Repository status:", "nothing to commit")
}

func TestTheServersEnvironmentDoesNotChooseTheRepository(t *testing.T) {
	w := newWorld(t)
	w.env["GIT_DIR"] = w.otherRepository() + "/.git"
	control(t, strings.Contains(w.git("log"), "theirs"), "use the repository in GIT_DIR")
	expect(t, w.call("git_log", ""), "Commit history:", "Message: first")
}

func TestAFolderInNoRepositorySaysSo(t *testing.T) {
	w := newWorld(t)
	w.remove(".git")
	expect(t, w.call("git_status", ""), `Error: "." is in no git repository; give the repository's folder as repo_path`)

	// A repository that is made in the root later needs no restart.
	w.git("init", "--quiet", "deep/project")
	w.write("deep/project/b.txt", "")
	expect(t, w.call("git_add", "'repo_path':'deep/project','files':['b.txt']"), "Files staged")
	equal(t, w.git("-C", "deep/project", "ls-files"), "b.txt")
	expect(t, w.call("git_add", "'repo_path':'deep/project','files':['../../a.txt']"), `Error: "../../a.txt" is outside the repository`)
}

func TestALinkedWorktreeThatWasThereAtStartUpIsUsed(t *testing.T) {
	for _, folder := range []string{".", "feature"} {
		w := newWorld(t)
		w.git("worktree", "add", "--quiet", "-b", "feature", "../trees/feature")
		w.root().Path = w.path("../trees/feature")
		if folder != "." {
			w.root().Path = w.path("../trees")
		}
		w.write("../trees/feature/a.txt", "two\n")
		at := "'repo_path':'" + folder + "'"
		expect(t, w.call("git_status", at), "Repository status:\nOn branch feature\n", "modified:   a.txt")
		expect(t, w.call("git_add", at+",'files':['.']"), "Files staged")
		expect(t, w.call("git_commit", at+",'message':'In a worktree'"), "Changes committed")
		equal(t, w.git("show", "feature:a.txt"), "two")
		expect(t, w.call("git_checkout", at+",'branch_name':'main'"), "Error: git switch failed", "already")
	}
}

func TestAGitFolderOutsideTheRootThatAppearsLaterIsRefused(t *testing.T) {
	pointers := map[string]func(w *world, target string){
		"a .git file": func(w *world, target string) { w.write("new/.git", "gitdir: "+target+"\n") },
		"a .git link": func(w *world, target string) {
			w.write("new/keep", "")
			must(w.t, os.Symlink(target, w.path("new/.git")))
		},
		"a commondir": func(w *world, target string) {
			w.write("new/.git/HEAD", "ref: refs/heads/main\n", "new/.git/commondir", target+"\n")
		},
	}
	for name, point := range pointers {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			other := w.otherRepository()
			w.start()
			point(w, other+"/.git")
			control(t, strings.Contains(w.git("-C", "new", "show"), secret[:10]), "show another repository")
			expect(t, w.call("git_show", "'repo_path':'new','revision':'HEAD'"), "Refused (path)", "was not found when the server started")
		})
	}
}

func TestARepositoryAroundTheRootIsUsedOnlyIfItWasThereAtStartUp(t *testing.T) {
	w := newWorld(t)
	w.write("app/b.txt", "")
	w.root().Path = w.path("app")
	must(t, os.Rename(w.path(".git"), w.path("away")))
	w.start()
	must(t, os.Rename(w.path("away"), w.path(".git")))
	control(t, strings.Contains(w.git("-C", "app", "log"), "first"), "use the repository around the folder")
	expect(t, w.call("git_log", ""), "Error: ", "is in no git repository")
	w.start()
	expect(t, w.call("git_status", ""), "Repository status:", "Untracked files:\n\t./\n")
}

func TestAsRootARepositoryOfAnotherUserAroundTheRootIsNotUsed(t *testing.T) {
	if os.Geteuid() != 0 {
		unavailable(t, "only root can give a folder away")
	}
	w := newWorld(t)
	w.write("app/b.txt", "")
	w.root().Path = w.path("app")
	must(t, os.Chown(w.path(".git"), 65534, 65534))
	expect(t, w.call("git_log", ""), "Error: ", "is in no git repository")
}

func TestAGitFolderThatToolsCanWriteIsRefused(t *testing.T) {
	t.Run("under another name", func(t *testing.T) {
		w := newWorld(t)
		other := w.otherRepository()
		must(t, os.Rename(w.path(".git"), w.path("data")))
		// A file tool could have written the second of these before this start.
		w.write(".git", "gitdir: data\n", "data/commondir", other+"/.git\n")
		control(t, strings.Contains(w.git("show"), secret[:10]), "show another repository")
		w.mode = "readonly"
		expect(t, w.call("git_show", "'revision':'HEAD'"), "Refused (path)", "neither protects nor denies")
	})
	t.Run("as the common folder", func(t *testing.T) {
		w := newWorld(t)
		must(t, os.Rename(w.path(".git"), w.path("data")))
		w.write(".git/HEAD", "ref: refs/heads/main\n", ".git/commondir", "../data\n")
		control(t, strings.Contains(w.git("log"), "first"), "use the folder")
		expect(t, w.call("git_log", ""), "Refused (path)", "neither protects nor denies")
	})
	t.Run("through a .git that an exception frees", func(t *testing.T) {
		w := newWorld(t)
		w.root().Protect = []string{".git/", "!/vendor/**"}
		w.write("vendor/.git", "gitdir: "+w.otherRepository()+"/.git\n")
		control(t, strings.Contains(w.git("-C", "vendor", "show"), secret[:10]), "show another repository")
		expect(t, w.call("git_show", "'repo_path':'vendor','revision':'HEAD'"), "Refused (path)", "neither protects nor denies")
	})
	t.Run("unless no mode writes the root", func(t *testing.T) {
		w := newWorld(t)
		w.root().Protect = nil
		w.policy.Modes[0].Write = nil
		expect(t, w.call("git_log", ""), "Commit history:", "first")
	})
}

func TestSettingsThatToolsCanWriteAreRefused(t *testing.T) {
	for name, use := range map[string]func(w *world){
		"included": func(w *world) { w.git("config", "include.path", "../team.cfg") },
		"the user's, through a link": func(w *world) {
			w.remove("../home/.gitconfig")
			must(w.t, os.Symlink(w.path("team.cfg"), w.path("../home/.gitconfig")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			// A file named like a line of .env would vanish from the status, so the model could test a guess.
			w.write(".env", "hunter2\n", "hunter2", "", "team.cfg", "[core]\nexcludesFile = .env\n")
			use(w)
			control(t, !strings.Contains(w.git("status"), "hunter2"), "take the denied file for a list of names to ignore")
			expect(t, w.call("git_status", ""), `Refused (path): git takes settings from "team.cfg"`)
			w.root().Protect = append(w.root().Protect, "team.cfg")
			w.start()
			expect(t, w.call("git_status", ""), "Repository status:")
		})
	}
}

func TestBorrowedObjectsNeedReadPaths(t *testing.T) {
	w := newWorld(t)
	w.git("gc", "--quiet")
	w.git("clone", "--quiet", "--shared", ".", "../clone")
	w.root().Path = w.path("../clone")
	w.write("../clone/b.txt", "")
	w.git("-C", "../clone", "add", ".")
	expect(t, w.call("git_reset", ""), "Error: git ", "\nSandbox: this repository borrows objects")
	equal(t, w.git("-C", "../clone", "ls-files"), "a.txt\nb.txt")

	w.policy.Tool("git_reset").Exec = &policy.Exec{Program: "git", WritesGranted: true, ReadPaths: []string{w.path(".git/objects")}}
	w.start()
	expect(t, w.call("git_reset", ""), "All staged changes reset")
	equal(t, w.git("-C", "../clone", "ls-files"), "a.txt")
}

func TestTheToolsWorkWhereTheGitFolderIsDenied(t *testing.T) {
	w := newWorld(t)
	w.root().Deny = []string{".git/"}
	w.root().Protect = nil
	w.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", w.otherRepository(), "module")
	w.commit("second")
	w.write("a.txt", "two\n")
	expect(t, w.call("git_diff_unstaged", ""), "Unstaged changes:", "+two")
	expect(t, w.add("."), `Files staged successfully: "a.txt"`)
	expect(t, w.call("git_commit", "'message':'m'"), "Changes committed")
	expect(t, w.call("git_show", "'revision':'HEAD'"), "Commit: ", "+two")
}

func TestAChangeNeedsTheRepositorysOwnRootWritable(t *testing.T) {
	w := newWorld(t)
	w.policy.Roots = append(w.policy.Roots, policy.Root{Name: "other", Path: w.otherRepository()})
	w.policy.Tool("git_create_branch").Roots = []string{"work", "other"}
	w.policy.Tool("git_log").Roots = []string{"work", "other"}
	expect(t, w.call("git_log", "'repo_path':'"+w.path("../other")+"'"), "Commit history:", "theirs")
	expect(t, w.call("git_create_branch", "'repo_path':'"+w.path("../other")+"','branch_name':'new'"), "Refused (mode)")
}
