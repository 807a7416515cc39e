//go:build unix

package history

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestCallersSeeOnlyTheirOwnChanges(t *testing.T) {
	w := newWorld(t)
	ann := w.start().as("ann")
	anns := ann.do(writing("ann", ""))
	undone := ann.do(writing("undone", ""))
	w.undo(undone)
	operators := w.ids()[0]
	bobs := ann.as("bob").do(writing("bob", ""))
	w.rules.Build = "other"
	otherServers := w.start().as("ann").do(writing("other", ""))
	w.rules.Build = "test"

	listed := ann.call("list_changes")
	expect(t, listed, undone+" ", ` write_file "`+w.work+`/undone" (undone)`+"\n"+anns+" ")
	expectWithout(t, listed, operators, bobs, otherServers)
	expect(t, w.start().call("list_changes"), "No changes found")

	before := w.snapshot()
	unknown := ann.call(undoing("aaaaaaaaaa"))
	expect(t, unknown, "Refused (argument): you have no change")
	for _, id := range []string{operators, bobs, otherServers, "last", "../" + anns} {
		if reply := ann.call(undoing(id)); reply != strings.Replace(unknown, "aaaaaaaaaa", id, 1) {
			t.Errorf("the undo of %s gives %q", id, reply)
		}
	}
	reply := ann.call(undoing(undone))
	expect(t, reply, "Refused (argument): ", "undone already")
	expectWithout(t, reply, operators)
	expect(t, ann.call(undoing(anns)+`,"force":true`), "Refused (argument): ")
	w.expectSnapshot("after the refusals", before)
}

func TestAToolSeesOnlyChangesInItsRoots(t *testing.T) {
	w := newWorld(t)
	w.plant("a=one")
	w.rules.Tool("list_changes").Roots = []string{"work"}
	w.rules.Tool("undo_change").Roots = []string{"work"}
	c := w.start()
	id := c.do(`move_file "source":"a","destination":"$plain/a"`)
	expect(t, c.call("list_changes"), "No changes found")
	expect(t, c.call(undoing(id)), "Refused (argument): you have no change")
}

func TestAnUndoIsRefusedIfAPathHasChangedSince(t *testing.T) {
	w := newWorld(t)
	w.plant("a=one", "b=one")
	w.handle = func(ctx context.Context, top confine.Writable) error {
		must(t, below(t, top, "a").Write(ctx, []byte("two")))
		return below(t, top, "b").Write(ctx, []byte("two"))
	}
	original := w.snapshot()
	c := w.start()
	id := c.do(`custom "path":"."`)
	w.plant("a=six")
	edited := w.snapshot()

	expect(t, c.call(undoing(id)), "Refused (path): ", w.work+`/a" has changed since`)
	_, err := w.operate(undoCommand(id))
	expect(t, fmt.Sprint(err), id+" was not undone, since", "\n  \""+w.work+"/a\"\n", "--force")
	w.expectSnapshot("after the refusals", edited)

	forced := undoCommand(id)
	forced.Force = true
	_, err = w.operate(forced)
	must(t, err)
	w.expectSnapshot("after the forced undo", original)
	w.undo(lastID)
	w.expectSnapshot("after its undo", edited)
}

func TestTodaysRulesBindAnUndo(t *testing.T) {
	rules := map[string]func(root *policy.Root){
		"deny":    func(root *policy.Root) { root.Deny = []string{"secret*"} },
		"protect": func(root *policy.Root) { root.Protect = []string{"secret*"} },
	}
	for name, tighten := range rules {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.plant("secret-file=one", "tree/secret-inside=one")
			c := w.start()
			ids := []string{c.do(writing("secret-file", "two")), c.do(`delete_file "path":"tree","recursive":true`)}
			before := w.snapshot()
			tighten(&w.rules.Roots[0])
			w.rules.Tool("undo_change").Approval = true
			c = w.start()
			shown := c.call("list_changes")
			for _, id := range ids {
				result := c.request(undoing(id), nil)
				if result.Question != nil {
					shown += result.Question.Text
					result = c.request(undoing(id), &guard.Answer{Nonce: result.Question.Nonce, Approved: true})
				}
				expect(t, result.Text, "Refused (path): ")
				shown += result.Text
				forced := undoCommand(id)
				forced.Force = true
				_, err := w.operate(forced)
				expect(t, fmt.Sprint(err), id+" was not undone: ")
			}
			if name == "deny" {
				expectWithout(t, shown, "secret")
			}
			w.expectSnapshot("after the refusals", before)
		})
	}
}

func TestAMountHidesTheHostPath(t *testing.T) {
	inEachLayout(t, func(w *world) {
		w.rules.Roots[0].Mount = "/project"
		w.plant("a=one", "b=one")
		c := w.start()
		changed := c.do(writing("/project/a", "two"))
		w.plant("a=three")
		lost := c.do(`delete_file "path":"/project/b"`)
		for _, holder := range []string{w.stateHome + "/fencegen/stashes", w.work + "/.fencegen-tmp-state"} {
			stashes, _ := filepath.Glob(filepath.Join(holder, "shared-*", lost+"-*"))
			for _, stash := range stashes {
				must(w, os.RemoveAll(stash))
			}
		}
		fine := c.do(writing("/project/c", ""))
		replies := map[string]string{
			"list_changes":   fine,
			undoing(changed): `Refused (path): "/project/a"`,
			undoing(lost):    `Refused (path): "/project/b"`,
		}
		for call, start := range replies {
			reply := c.call(call)
			expect(w, reply, start)
			expectWithout(w, reply, w.work, w.stateHome)
		}
		expect(w, c.call(undoing(fine)), "Successfully undid "+fine+`: "/project/c"`)
	})
}

func TestAnUndoIsGuardedLikeAWrite(t *testing.T) {
	w := newWorld(t)
	w.plant("a=one")
	w.rules.Tool("undo_change").Approval = true
	w.rules.Tool("undo_change").Rate = policy.Rate{Calls: 1, Per: time.Hour}
	c := w.start()
	original := w.snapshot()
	id := c.do(`move_file "source":"a","destination":"p/b\nAllow?"`)
	moved := w.snapshot()

	readOnly := w.startIn("readonly")
	expect(t, readOnly.call(undoing(id)), "Refused (mode): ")
	expect(t, readOnly.call("list_changes"), id)

	question := c.request(undoing(id), nil).Question
	if question == nil {
		t.Fatal("the user is not asked")
	}
	expect(t, question.Text, "Allow undo_change?", "\ncreated \""+w.work+"/p\"\n", `moved "`+w.work+`/a" to "`+w.work+`/p/b\nAllow?"`)
	expect(t, c.request(undoing(id), &guard.Answer{Nonce: question.Nonce}).Text, "Refused (approval): ")
	w.expectSnapshot("after a no", moved)

	question = c.request(undoing(id), nil).Question
	expect(t, c.request(undoing(id), &guard.Answer{Nonce: question.Nonce, Approved: true}).Text, "Successfully undid "+id)
	w.expectSnapshot("after a yes", original)
	expect(t, c.call(undoing(w.ids()[0])), "Refused (limit): ")
}

func TestTheUserIsNotAskedAboutAnUndoThatWouldBeRefused(t *testing.T) {
	w := newWorld(t)
	w.rules.Tool("undo_change").Approval = true
	c := w.start()
	id := c.do(writing("a", "one"))
	w.plant("a=two")
	expect(t, c.call(undoing(id)), "Refused (path): ", "changed since")
}

// auditLine has the fields of the audit log that are about the history.
type auditLine struct {
	Caller, Tool, Verdict, Change, Undoes string
	Paths                                 []string
}

func TestChangesAndUndosAreAudited(t *testing.T) {
	w := newWorld(t)
	log := filepath.Join(newFolder(t, ""), "audit.jsonl")
	w.rules.Audit = &policy.Audit{Path: log}
	c := w.start()
	write := c.do(writing("a", ""))
	undo := c.do(undoing(write))
	w.undo(undo)
	redo := w.ids()[0]

	data, err := os.ReadFile(log)
	must(t, err)
	var got []auditLine
	for text := range strings.Lines(string(data)) {
		var line auditLine
		must(t, json.Unmarshal([]byte(text), &line))
		got = append(got, line)
	}
	paths := []string{w.work + "/a"}
	want := []auditLine{
		{Caller: "local", Tool: "write_file", Verdict: "started", Paths: []string{"a"}},
		{Caller: "local", Tool: "write_file", Verdict: "allowed", Paths: []string{"a"}, Change: write},
		{Caller: "local", Tool: "undo_change", Verdict: "started", Paths: []string{}},
		{Caller: "local", Tool: "undo_change", Verdict: "allowed", Paths: paths, Change: undo, Undoes: write},
		{Caller: "operator", Tool: "--undo", Verdict: "started", Paths: paths, Undoes: undo},
		{Caller: "operator", Tool: "--undo", Verdict: "allowed", Paths: paths, Change: redo, Undoes: undo},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	before := w.snapshot()
	must(t, os.Remove(log))
	must(t, os.Mkdir(log, 0o700))
	_, err = w.operate(undoCommand(redo))
	expect(t, fmt.Sprint(err), redo+" was not undone: audit log")
	w.expectSnapshot("without a log", before)
}

func TestALongListSaysWhatItLeavesOut(t *testing.T) {
	w := newWorld(t)
	w.rules.Tool("list_changes").MaxResult = policy.KiB
	w.handle = func(ctx context.Context, top confine.Writable) error {
		return below(t, top, "1/2/3/4/5/6/7").Mkdir(ctx)
	}
	c := w.start()
	for i := range 20 {
		c.call(writing(fmt.Sprint("file", i), ""))
	}
	id := c.do(`custom "path":"."`)
	listed := c.call("list_changes")
	expect(t, listed, id, `/1/2/3/4/5", 2 more`+"\n", fmt.Sprintf("\n[Older changes not shown: %d.]", 21-strings.Count(listed, "\n")))
}

func TestARefusedUndoGivesAdviceThatFits(t *testing.T) {
	w := newWorld(t)
	w.rules.Roots[0].Deny = []string{".env"}
	before := w.snapshot()
	c := w.start()
	id := c.do(`create_directory "path":"made"`)
	w.plant("made/.env=secret")

	reply := c.call(undoing(id))
	expect(t, reply, "Refused (path): ", "denies or protects. Nothing was undone. Tell the user")
	expectWithout(t, reply, "another path", ".env")

	_, err := w.operate(undoCommand(id))
	expect(t, fmt.Sprint(err), id+" was not undone: ", `".env" in root.work.deny`, "Move what matches")
	expectWithout(t, fmt.Sprint(err), "another path", "the user")

	must(t, os.Remove(filepath.Join(w.work, "made", ".env")))
	w.undo(id)
	w.expectSnapshot("after the advice was followed", before)
}
