package git

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// readingCalls has a call of each tool that only reads.
var readingCalls = map[string]string{
	"git_status":        "",
	"git_diff_unstaged": "",
	"git_diff_staged":   "",
	"git_diff":          "'target':'HEAD'",
	"git_log":           "",
	"git_show":          "'revision':'HEAD'",
	"git_branch":        "",
}

// changingCalls has a call of each other tool, in an order that works once b.txt has changed.
var changingCalls = []struct{ tool, arguments string }{
	{tool: "git_create_branch", arguments: "'branch_name':'before'"},
	{tool: "git_add", arguments: "'files':['b.txt']"},
	{tool: "git_reset"},
	{tool: "git_add", arguments: "'files':['b.txt']"},
	{tool: "git_commit", arguments: "'message':'m'"},
	{tool: "git_checkout", arguments: "'branch_name':'before'"},
}

// useEveryTool fails the test unless each tool succeeds.
func (w *world) useEveryTool() {
	w.t.Helper()
	w.write("b.txt", "changed by the model\n")
	for _, change := range changingCalls {
		if got := w.call(change.tool, change.arguments); got.IsError {
			w.t.Errorf("%s: %s", change.tool, got.Text)
		}
	}
	for tool, arguments := range readingCalls {
		if got := w.call(tool, arguments); got.IsError {
			w.t.Errorf("%s: %s", tool, got.Text)
		}
	}
}

func (w *world) script(name, line string) string {
	w.t.Helper()
	w.write(name, "#!/bin/sh\n"+line+"\n")
	must(w.t, os.Chmod(w.path(name), 0o755))
	return w.path(name)
}

// mark is the file that a planted program makes. It is in the git folder, where the sandbox lets git write.
const mark = ".git/ran"

func (w *world) plant(name string) string {
	w.t.Helper()
	return w.script(name, ": > "+w.path(mark))
}

func TestNoProgramThatTheRepositoryNamesIsRun(t *testing.T) {
	hook := func(name string) func(*world) {
		return func(w *world) { w.plant(".git/hooks/" + name) }
	}
	setting := func(key string) func(*world) {
		return func(w *world) { w.git("config", key, w.plant(".git/program")) }
	}
	commitAll := []string{"commit", "--all", "--message", "m"}
	cases := map[string]struct {
		plant func(*world)
		// plain is a command with which git runs the program.
		plain []string
	}{
		"pre-commit":            {plant: hook("pre-commit"), plain: commitAll},
		"prepare-commit-msg":    {plant: hook("prepare-commit-msg"), plain: commitAll},
		"post-commit":           {plant: hook("post-commit"), plain: commitAll},
		"post-index-change":     {plant: hook("post-index-change"), plain: []string{"add", "."}},
		"reference-transaction": {plant: hook("reference-transaction"), plain: []string{"branch", "new"}},
		"post-checkout":         {plant: hook("post-checkout"), plain: []string{"switch", "main"}},
		"hooks in the work tree": {
			plant: func(w *world) {
				w.plant("tools/hooks/prepare-commit-msg")
				w.git("config", "core.hooksPath", "tools/hooks")
			},
			plain: commitAll,
		},
		"monitor":          {plant: setting("core.fsmonitor"), plain: []string{"status"}},
		"external diff":    {plant: setting("diff.external"), plain: []string{"diff"}},
		"diff driver":      {plant: setting("diff.own.command"), plain: []string{"diff"}},
		"text conversion":  {plant: setting("diff.own.textconv"), plain: []string{"diff"}},
		"clean filter":     {plant: setting("filter.a=b.clean"), plain: []string{"diff"}},
		"filter's process": {plant: setting("filter.a=b.process"), plain: []string{"diff"}},
		"required filter": {
			plant: func(w *world) {
				setting("filter.a=b.clean")(w)
				w.git("config", "filter.a=b.required", "true")
			},
			plain: []string{"diff"},
		},
		"signature check": {
			plant: func(w *world) {
				w.signLastCommit()
				setting("gpg.program")(w)
				w.git("config", "log.showSignature", "true")
			},
			plain: []string{"log"},
		},
		"included settings": {
			plant: func(w *world) {
				w.write("../team.gitconfig", "[core]\nfsmonitor = "+w.plant(".git/program")+"\n")
				w.git("config", "include.path", "../../team.gitconfig")
			},
			plain: []string{"status"},
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.commit("second", ".gitattributes", "a.txt diff=own filter=a=b\n", "b.txt", "b\n")
			c.plant(w)
			w.write("a.txt", "two\n")
			w.useEveryTool()
			expect(t, w.call("git_diff_unstaged", ""), "Unstaged changes:", "-one\n+two\n")
			if w.exists(mark) {
				t.Error("a tool ran the program")
			}
			_, _ = w.tryGit(c.plain...) // the program may make git fail
			control(t, w.exists(mark), "run the program")
		})
	}
}

func TestAHookThatIsASettingIsNotRun(t *testing.T) {
	w := newWorld(t)
	w.commit("second", "b.txt", "b\n")
	w.git("config", "hook.own.command", w.plant(".git/program"))
	w.git("config", "hook.own.event", "reference-transaction")
	w.git("branch", "plain")
	if !w.exists(mark) {
		t.Skip("such hooks need git 2.54")
	}
	w.remove(mark)
	w.useEveryTool()
	if w.exists(mark) {
		t.Error("a tool ran the hook")
	}
}

// signLastCommit gives it a signature that only a program can tell from a real one.
func (w *world) signLastCommit() {
	w.t.Helper()
	const signature = "\ngpgsig -----BEGIN PGP SIGNATURE-----\n \n AAAA\n -----END PGP SIGNATURE-----\n\n"
	w.write("../signed", strings.Replace(w.git("cat-file", "commit", "HEAD"), "\n\n", signature, 1)+"\n")
	w.git("update-ref", "HEAD", w.git("hash-object", "-t", "commit", "-w", "../signed"))
}

// Git starts a pager only on a terminal, and the tools give it none. So the control asks which one it would start.
func TestNoPagerIsRun(t *testing.T) {
	w := newWorld(t)
	pager := w.plant(".git/program")
	w.git("config", "core.pager", pager)
	control(t, w.git("var", "GIT_PAGER") == pager, "choose the repository's pager")
	w.useEveryTool()
	if w.exists(mark) {
		t.Error("a tool ran the pager")
	}
}

// An alias stands for a setting that a later git adds, and that the server does not know to turn off.
func TestTheSandboxLetsGitRunNoOtherFile(t *testing.T) {
	const tool = "git_reset"
	w := newWorld(t)
	w.replaceWork(tool, func(ctx context.Context, r *repository) (string, error) { return r.line(ctx, "own") })
	w.git("config", "alias.own", "!: > "+w.path(mark))
	expect(t, w.call(tool, ""), "Error: git own failed", "Permission denied")
	if w.exists(mark) {
		t.Error("git ran a shell")
	}
	w.git("own")
	control(t, w.exists(mark), "run the alias")
}

func TestAPartialCloneFetchesNothing(t *testing.T) {
	w := newWorld(t)
	blob := w.git("rev-parse", "HEAD:a.txt")
	w.remove(".git/objects/" + blob[:2] + "/" + blob[2:])
	w.remove("a.txt")
	w.git("config", "remote.origin.url", w.path("../origin"))
	w.git("config", "remote.origin.promisor", "true")
	w.git("config", "remote.origin.uploadpack", w.plant(".git/program"))
	expect(t, w.call("git_show", "'revision':'HEAD'"), "Error: git diff-tree failed")
	if w.exists(mark) {
		t.Error("a tool ran the remote's program")
	}
	w.env["GIT_NO_LAZY_FETCH"] = "0"
	_, _ = w.tryGit("show") // the program is no server
	control(t, w.exists(mark), "run the remote's program")
}

func TestNoSubmoduleIsEntered(t *testing.T) {
	w := newWorld(t)
	w.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", w.otherRepository(), "module")
	w.commit("second")
	w.write("module/.env", secret)
	w.git("-C", "module", "add", ".env")
	w.git("-C", "module", "commit", "--quiet", "--message", "inner")
	w.git("-C", "module", "config", "core.fsmonitor", w.plant(".git/program"))
	w.git("config", "diff.submodule", "diff")
	w.git("config", "submodule.recurse", "true")

	w.useEveryTool()
	got := w.call("git_diff_unstaged", "")
	expect(t, got, "Unstaged changes:", "+Subproject commit")
	lacks(t, got.Text, secret)
	expect(t, w.add("module"), `Files staged successfully: "module"`)
	if w.exists(mark) {
		t.Error("a tool ran the submodule's program")
	}
	control(t, strings.Contains(w.git("diff", "HEAD")+"\n", secret), "show a submodule's denied file")
	control(t, w.exists(mark), "run the submodule's program")
}

func TestAFileThatNeedsAFilterIsNotStaged(t *testing.T) {
	for _, filter := range []string{"lfs", "crypt"} {
		w := newWorld(t)
		w.git("config", "--global", "filter.crypt.clean", "tr a-z n-za-m")
		w.write(".gitattributes", "*.bin filter="+filter+"\n*.txt filter=undefined\n", "data.bin", "plain\n", "b.txt", "")
		expect(t, w.add("."), `Refused (exec): the git tools run no filter, and the filter "`+filter+`" is needed for "data.bin"`)
		equal(t, w.staged(), "")
		expect(t, w.add("b.txt"), "Files staged")

		w.git("-c", "filter.crypt.clean=", "-c", "filter.lfs.clean=", "add", "data.bin")
		control(t, w.git("show", ":data.bin") == "plain", "store the unfiltered file when its filter was turned off")
	}
}

func TestAFileThatNeedsAFilterIsNotCheckedOut(t *testing.T) {
	attributesIn := map[string]func(w *world) guard.Result{
		"the other branch": func(w *world) guard.Result {
			w.commit("theirs", ".gitattributes", "*.bin filter=lfs\n", "data.bin", "pointer\n")
			w.git("switch", "--quiet", "main")
			return w.call("git_checkout", "'branch_name':'other'")
		},
		"an untracked file": func(w *world) guard.Result {
			w.commit("theirs", "data.bin", "pointer\n")
			w.git("switch", "--quiet", "main")
			w.write(".gitattributes", "*.bin filter=lfs\n")
			return w.call("git_checkout", "'branch_name':'other'")
		},
	}
	for name, checkOut := range attributesIn {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.git("switch", "--quiet", "--create", "other")
			expect(t, checkOut(w), "Refused (exec): the git tools run no filter", `"data.bin"`)
			w.git("switch", "--quiet", "other")
			control(t, w.read("data.bin") == "pointer\n", "leave a pointer in place of the file")
		})
	}
}

func TestACommitThatMustBeSignedIsRefused(t *testing.T) {
	for _, scope := range []string{"--local", "--global"} {
		w := newWorld(t)
		w.git("config", scope, "commit.gpgSign", "yes")
		w.git("config", "gpg.program", w.plant(".git/program"))
		w.write("a.txt", "two\n")
		w.git("add", ".")
		expect(t, w.call("git_commit", "'message':'m'"), "Refused (exec): commits must be signed here")
		equal(t, w.staged(), "M a.txt")
		_, _ = w.tryGit("commit", "--message", "m") // the program signs nothing
		control(t, w.exists(mark), "run gpg.program")
	}
}
