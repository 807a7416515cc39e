package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// These tests show that the tools do a day's work. The other files have one rule each.

func TestAChangeIsReviewedAndCommittedOnABranch(t *testing.T) {
	w := newWorld(t)
	w.commit("second", "old.txt", "a file\nthat will\nbe renamed\n", "gone.txt", "gone\n")
	expect(t, w.call("git_create_branch", "'branch_name':'fix/it'"), "Created branch 'fix/it' from 'HEAD'")
	expect(t, w.call("git_checkout", "'branch_name':'fix/it'"), "Switched to branch 'fix/it'")
	equal(t, w.call("git_branch", "").Text, "* fix/it\n  main\n")

	w.write("a.txt", "two\n", "docs/新.md", "new\n", "new.txt", w.read("old.txt"))
	w.remove("old.txt")
	w.remove("gone.txt")
	equal(t, w.call("git_status", "").Text, "Repository status:\nOn branch fix/it\n\n"+
		"Changes not staged for commit:\n\tmodified:   a.txt\n\tdeleted:    gone.txt\n\tdeleted:    old.txt\n\n"+
		"Untracked files:\n\tdocs/\n\tnew.txt\n")
	equal(t, w.call("git_diff_unstaged", "").Text, "Unstaged changes:\n"+w.git("diff")+"\n")

	expect(t, w.add("."), `Files staged successfully: "a.txt", "docs/新.md", "gone.txt", "new.txt", "old.txt"`)
	equal(t, w.call("git_status", "").Text, "Repository status:\nOn branch fix/it\n\nChanges to be committed:\n"+
		"\tmodified:   a.txt\n\tnew file:   docs/新.md\n\tdeleted:    gone.txt\n\trenamed:    old.txt -> new.txt\n")
	diff := w.git("-c", "core.quotePath=false", "diff", "--cached") + "\n"
	equal(t, w.call("git_diff_staged", "").Text, "Staged changes:\n"+diff)
	equal(t, w.call("git_diff", "'target':'main'").Text, "Diff with main:\n"+diff)

	committed := w.call("git_commit", `'message':'Fix it\n\n# Not a comment.'`)
	id := w.git("rev-parse", "HEAD")
	equal(t, committed.Text, "Changes committed successfully with hash "+id)
	equal(t, w.git("log", "-1", "--format=%B"), "Fix it\n\n# Not a comment.\n")
	expect(t, w.call("git_show", "'revision':'HEAD'"), "Commit: "+id+"\nAuthor: Test User <user@example.com>\n", "Message: Fix it\n", diff)
	expect(t, w.call("git_status", ""), "Repository status:", "nothing to commit, working tree clean")
	equal(t, w.call("git_branch", "'not_contains':'HEAD'").Text, "  main\n")
	equal(t, w.call("git_branch", "'branch_type':'all','contains':'HEAD'").Text, "* fix/it\n")

	expect(t, w.call("git_checkout", "'branch_name':'main'"), "Switched")
	equal(t, w.read("a.txt"), "one\n")
	equal(t, w.git("status", "--porcelain")+w.git("fsck", "--no-dangling"), "")
}

func TestTheFirstCommit(t *testing.T) {
	w := newEmptyWorld(t)
	w.write("a.txt", "one\n")
	expect(t, w.call("git_status", ""), "Repository status:\nOn branch main\nNo commits yet\n", "a.txt")
	expect(t, w.call("git_log", ""), "Commit history:\nNo commits yet")
	expect(t, w.call("git_commit", "'message':'m'"), "Error: nothing is staged")
	expect(t, w.add("a.txt"), "Files staged")
	expect(t, w.call("git_reset", ""), "All staged changes reset")
	equal(t, w.git("ls-files"), "")
	expect(t, w.add("a.txt"), "Files staged")
	expect(t, w.call("git_diff_staged", ""), "Staged changes:", "+one")
	expect(t, w.call("git_commit", "'message':''"), "Error: the commit message is empty")
	expect(t, w.call("git_commit", "'message':'m'"), "Changes committed")
	expect(t, w.call("git_show", "'revision':'main'"), "Commit: ", "+one")
}

func TestARepositoryWithLongIDs(t *testing.T) {
	w := newEmptyWorld(t)
	w.remove(".git")
	w.git("init", "--quiet", "--object-format=sha256")
	w.commit("first", "a.txt", "one\n")
	w.useEveryTool()
	expect(t, w.call("git_show", "'revision':'HEAD'"), "Commit: "+w.git("rev-parse", "HEAD"), "+one")
}

func TestTheLogIsBoundedByCountAndByDate(t *testing.T) {
	w := newEmptyWorld(t)
	for _, year := range []string{"2020", "2021", "2022"} {
		w.env["GIT_COMMITTER_DATE"] = year + "-06-01T12:00:00Z"
		w.commit("of " + year)
	}
	latest := w.call("git_log", "'max_count':1")
	expect(t, latest, "Commit history:\nCommit: "+w.git("rev-parse", "HEAD"), "of 2022")
	lacks(t, latest.Text, "of 2021")
	between := w.call("git_log", "'start_timestamp':'2021-01-01','end_timestamp':'Jan 15 2022'")
	expect(t, between, "Commit history:", "of 2021")
	lacks(t, between.Text, "of 2020", "of 2022")
	// Clients send the official server's defaults, and fillers.
	expect(t, w.call("git_log", "'repo_path':'','max_count':0,'start_timestamp':null,'end_timestamp':''"), "Commit history:", "of 2020", "of 2022")
	expect(t, w.call("git_log", "'start_timestamp':'some time'"), `Refused (argument): "start_timestamp" is no date`)
}

func TestAMergeThatTheUserBeganIsFinished(t *testing.T) {
	w := newWorld(t)
	w.git("switch", "--quiet", "--create", "other")
	w.commit("theirs", "a.txt", "theirs\n")
	w.git("switch", "--quiet", "main")
	w.commit("ours", "a.txt", "ours\n")
	_, _ = w.tryGit("merge", "other") // it stops at the conflict

	expect(t, w.call("git_status", ""), "Repository status:", "A merge is in progress.", "Unmerged paths:\n\tboth modified:   a.txt\n")
	expect(t, w.call("git_diff_unstaged", ""), "Unstaged changes:", "<<<<<<<")
	expect(t, w.call("git_reset", ""), "Refused (exec): a merge is in progress")
	w.write("a.txt", "both\n")
	expect(t, w.add("a.txt"), "Files staged")
	expect(t, w.call("git_commit", "'message':'Merge'"), "Changes committed")
	equal(t, w.git("rev-parse", "HEAD^2"), w.git("rev-parse", "other"))
}

func TestResetIsRefusedWhileOtherWorkAwaitsACommit(t *testing.T) {
	for work, revision := range map[string]string{"cherry-pick": "other", "revert": "HEAD~1", "rebase": "other"} {
		w := newWorld(t)
		w.branch(func() { w.write("a.txt", "theirs\n") })
		w.commit("second", "a.txt", "two\n")
		w.commit("third", "a.txt", "three\n")
		_, _ = w.tryGit(work, revision) // it stops at the conflict
		expect(t, w.call("git_reset", ""), "Refused (exec): a "+work+" is in progress")
		if work == "rebase" {
			w.git("add", ".")
			expect(t, w.call("git_commit", "'message':'m'"), "Refused (exec): a rebase is in progress")
		}
	}
}

func TestAMergeWithStashedChangesIsLeftToTheUser(t *testing.T) {
	w := newWorld(t)
	w.git("switch", "--quiet", "--create", "other")
	w.commit("theirs", "b.txt", "theirs\n")
	w.git("switch", "--quiet", "main")
	w.write("a.txt", "unsaved\n")
	w.git("merge", "--autostash", "--no-ff", "--no-commit", "other")
	expect(t, w.call("git_commit", "'message':'Merge'"), "Refused (exec): the merge in progress has stashed changes")
}

func TestNamesStartAtRepoPath(t *testing.T) {
	w := newWorld(t)
	w.commit("second", "src/b.txt", "b\n")
	w.write("a.txt", "two\n", "src/b.txt", "c\n", "src/line\nbreak", "")
	expect(t, w.call("git_status", "'repo_path':'src'"), "Repository status:", "modified:   ../a.txt\n", "modified:   b.txt\n", `"line\nbreak"`)
	expect(t, w.call("git_add", "'repo_path':'src','files':['.']"), `Files staged successfully: "b.txt", "line\nbreak"`)
	expect(t, w.call("git_add", "'repo_path':'src','files':['../a.txt']"), `Files staged successfully: "../a.txt"`)
	expect(t, w.add(w.path("a.txt")), "Nothing was staged: those files have no changes.")
	expect(t, w.call("git_status", "'repo_path':'a.txt'"), `Error: repo_path "a.txt" is no folder`)
	expect(t, w.call("git_status", "'repo_path':'missing'"), "Error: ", "missing")
}

func TestAddFailsWholeForANameThatGitDoesNotHave(t *testing.T) {
	w := newWorld(t)
	w.write(".gitignore", "*.log\n", "build.log", "", "a.txt", "two\n")
	for _, name := range []string{"missing.txt", "build.log"} {
		expect(t, w.add("a.txt", name), fmt.Sprintf("Error: nothing was staged, since git has no file for %q", name))
	}
	expect(t, w.call("git_add", "'files':[]"), "Error: files is empty")
	equal(t, w.staged(), "")
}

func TestReadOnlyModeReadsAndChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.mode = "readonly"
	// The same content with a new time makes plain git write the index.
	w.write("a.txt", "one\n", "b.txt", "")
	before := w.gitFolder()
	for tool, arguments := range readingCalls {
		if got := w.call(tool, arguments); got.IsError {
			t.Errorf("%s: %s", tool, got.Text)
		}
	}
	for _, change := range changingCalls {
		expect(t, w.call(change.tool, change.arguments), "Refused (mode)")
	}
	equal(t, strings.Join(changedFiles(before, w.gitFolder()), ", "), "")
}

func TestALongDiffIsCutWithAdvice(t *testing.T) {
	w := newWorld(t)
	w.policy.Tool("git_diff_unstaged").MaxResult = policy.KiB
	w.write("a.txt", strings.Repeat("ünï\n", 200_000))
	got := w.call("git_diff_unstaged", "")
	expect(t, got, "Unstaged changes:\ndiff --git a/a.txt", "\n[Cut: there is more. ")
	if len(got.Text) > int(policy.KiB) {
		t.Errorf("the reply has %d bytes", len(got.Text))
	}
}

func TestManyChangesAreAllShownAndStaged(t *testing.T) {
	w := newWorld(t)
	const files = 2*maxPathspecs + 1
	for i := range files {
		w.write(fmt.Sprintf("many/%d.txt", i), fmt.Sprintln(i))
	}
	expect(t, w.add("many"), "Files staged", fmt.Sprintf(" and %d more", files-20))
	equal(t, w.call("git_diff_staged", "").Text, "Staged changes:\n"+w.git("diff", "--cached")+"\n")
}

func TestFilesThatOnlyHaveANewTimeAreNotAskedFor(t *testing.T) {
	w := newWorld(t)
	w.commit("second", "b.txt", "b\n")
	w.write("a.txt", "two\n")
	must(t, os.Chtimes(w.path("b.txt"), time.Time{}, time.Now().Add(-time.Hour)))
	w.replaceWork("git_diff", func(ctx context.Context, r *repository) (string, error) {
		unstaged, unstagedErr := r.compare(ctx, inFiles(), findRenames)
		all, allErr := r.compare(ctx, inFiles("HEAD"), findRenames)
		return fmt.Sprint(namesOf(unstaged), namesOf(all)), errors.Join(unstagedErr, allErr)
	})
	equal(t, w.call("git_diff", "'target':'HEAD'").Text, "[a.txt] [a.txt]")
}

func TestAListPastTheLimitIsRefused(t *testing.T) {
	w := newWorld(t)
	w.commit("second", "large", strings.Repeat("x", 8<<20+1))
	w.replaceWork("git_status", func(ctx context.Context, r *repository) (string, error) {
		return r.line(ctx, "cat-file", "blob", "HEAD:large")
	})
	expect(t, w.call("git_status", ""), "Refused (limit): git cat-file lists more than 8MiB")
}

func TestChangesAtTheSameTimeDoNotMeetEachOthersLock(t *testing.T) {
	w := newWorld(t)
	w.start()
	var calls sync.WaitGroup
	for i := range 12 {
		name := fmt.Sprintf("%02d.txt", i)
		w.write(name, name)
		calls.Go(func() { expect(t, w.add(name), "Files staged") })
	}
	calls.Wait()
	equal(t, w.git("ls-files", "--others"), "")
}

func TestTheQuestionShowsTheArgumentsOfTheCall(t *testing.T) {
	w := newWorld(t)
	w.policy.Tool("git_commit").Approval = true
	w.start()
	got := w.tools["git_commit"].Call(t.Context(), guard.Request{Arguments: []byte(`{"message":"Fix"}`), CanAsk: true})
	if got.Question == nil {
		t.Fatalf("no question: %s", got.Text)
	}
	equal(t, got.Question.Text, fmt.Sprintf("Allow git_commit?\nmessage: \"Fix\"\nrepo_path: %q", w.work))
}

func TestAMountHidesTheHostPath(t *testing.T) {
	w := newWorld(t)
	w.root().Mount = "/repo"
	w.write("a.txt", "two\n", ".git/index.lock", "")
	got := w.add("a.txt")
	expect(t, got, "Error: git update-index failed", "/repo/.git/index.lock")
	lacks(t, got.Text, w.top)
}

func TestAGitThatIsAScriptMakesStubs(t *testing.T) {
	w := newWorld(t)
	w.script("../bin/git", "exit 0")
	w.env["PATH"] = w.path("../bin")
	expect(t, w.call("git_status", ""), "Refused (exec): git_status needs git itself")
}
