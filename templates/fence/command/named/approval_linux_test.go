package named

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// asked is a call that waits for the user's answer.
type asked struct {
	w        *world
	tool     *guard.Tool
	request  guard.Request
	question *guard.Question
}

func (w *world) ask(line string) asked {
	w.t.Helper()
	w.rules.ApprovesChanges = true
	a := asked{w: w, tool: w.tool(), request: shellRequest(line)}
	reply := a.tool.Call(w.t.Context(), a.request)
	if reply.Question == nil {
		w.t.Fatalf("got %q, want a question", reply.Text)
	}
	a.question = reply.Question
	return a
}

func (a asked) answer(approved bool) guard.Result {
	a.request.Answer = &guard.Answer{Nonce: a.question.Nonce, Approved: approved}
	return a.tool.Call(a.w.t.Context(), a.request)
}

// expectNoStashes checks that nothing staged is left in the state folder.
func (w *world) expectNoStashes() {
	w.t.Helper()
	left, err := os.ReadDir(filepath.Join(w.stateFolder(), "stashes"))
	must(w.t, err)
	if len(left) > 0 {
		w.t.Errorf("%d stashes are left", len(left))
	}
}

func TestTheUserIsShownTheDiff(t *testing.T) {
	w := newWorld(t)
	defer w.unchanged()()
	a := w.ask(`printf 'more\r\033[2K\nAdd "x"\n' >>notes.txt; chmod +x notes.txt; rm -r docs; mkdir new; ln -s ../a new/link; printf '\0' >new/binary; echo x >new/text`)
	_, got, _ := strings.Cut(a.question.Text, "\n\n")
	want := `Exit status 0. 4 added, 1 modified, 2 deleted: "docs/", "new/", "notes.txt"

Delete "docs", a folder, and the 1 in it
Add "new", a folder, mode drwxr-xr-x
Add "new/binary", mode -rw-r--r--, 1 bytes NOT SHOWN: it is binary, unreadable or too large
Add "new/link", a link to "../a"
Add "new/text", mode -rw-r--r--
  @@ -0,0 +1 @@
  +x
Modify "notes.txt", mode -rw-r--r-- to -rwxr-xr-x
  @@ -1 +1,3 @@
   notes
  +more\r\x1b[2K
  +Add "x"
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAYesAppliesWhatWasShown(t *testing.T) {
	w := newWorld(t)
	isUnchanged := w.unchanged()
	a := w.ask("od -An -N8 -tx8 /dev/urandom | tee notes.txt")
	isUnchanged()
	reply := a.answer(true)
	content := w.outside(w.work, "cat notes.txt")
	expect(t, reply, "Exit status 0.\nstdout:\n"+content+`Changed: 1 modified: "notes.txt" (change `)
	if !strings.HasSuffix(a.question.Text, "+"+content) {
		t.Errorf("the file has %q, and the question was %q", content, a.question.Text)
	}
	w.undo(reply)
	isUnchanged()
}

func TestANoAppliesNothing(t *testing.T) {
	w := newWorld(t)
	defer w.unchanged()()
	reply := w.ask("echo x | tee notes.txt").answer(false)
	expect(t, reply, "Refused (approval): ", "nothing was applied", "stdout:\nx\nChanged: nothing")
	w.expectNoStashes()
}

func TestWaitingChangesHoldNoLockAndAreCheckedAgain(t *testing.T) {
	w := newWorld(t)
	first := w.ask("echo first >notes.txt")
	expect(t, w.ask("echo second >notes.txt").answer(true), "Exit status 0.", "1 modified")
	defer w.unchanged()()
	expect(t, first.answer(true), "Refused (path): ", "notes.txt", "nothing was applied")
}

func TestChangesAreNotAppliedToAnotherFolderOfTheRootsName(t *testing.T) {
	w := newWorld(t)
	a := w.ask("echo x >new")
	w.outside(w.top, "mv work old && mkdir work")
	defer w.unchanged()()
	expect(t, a.answer(true), "Refused (path): ", "nothing was applied")
}

func TestTheUserIsNotAskedInVain(t *testing.T) {
	w := newWorld(t)
	w.rules.ApprovesChanges = true
	defer w.unchanged()()
	expect(t, w.shell("cat notes.txt"), "Exit status 0.", "notes\nChanged: nothing")
	expect(t, w.shell("touch new new.yaml"), "Refused (path): ", "new.yaml")
	expect(t, w.shell("seq 100000 >new"), "Refused (approval): the changes are too long")
	w.expectNoStashes()
}
