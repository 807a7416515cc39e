//go:build unix

package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/state"
)

// victimEnv has, a line each, the three folders of a world, a call, and the number of the moment at which to die.
const victimEnv = "FENCEGEN_TEST_VICTIM"

// dying is a history whose process is killed just before or after one of the steps of a recording.
type dying struct {
	guard.History
	moments *int
}

func (d dying) Record(tool string, caller guard.Caller) guard.Recording {
	return dyingRecording{Recording: d.History.Record(tool, caller), moments: d.moments}
}

type dyingRecording struct {
	guard.Recording
	moments *int
}

func (d dyingRecording) pass() {
	*d.moments--
	if *d.moments < 0 {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}

func (d dyingRecording) Record(intent confine.Intent, change func() error) (func(), error) {
	d.pass()
	defer d.pass()
	return d.Recording.Record(intent, func() error {
		d.pass()
		defer d.pass()
		return change()
	})
}

func replaceAndDelete(t testing.TB) func(context.Context, confine.Writable) error {
	return func(ctx context.Context, top confine.Writable) error {
		return errors.Join(below(t, top, "a").Write(ctx, []byte("two")), below(t, top, "tree").Remove(ctx, true))
	}
}

// beVictim makes the call that the parent test asks for.
func beVictim(t *testing.T, fields []string) {
	moments, err := strconv.Atoi(fields[4])
	must(t, err)
	w := worldAt(t, fields[0], fields[1], fields[2])
	w.handle = replaceAndDelete(t)
	w.wrap = func(history guard.History) guard.History { return dying{History: history, moments: &moments} }
	expect(t, w.start().call(fields[3]), "Successfully")
}

// kill makes the call in a process that dies at that moment. It returns false if the call ended before.
func (w *world) kill(call string, moment int) bool {
	w.Helper()
	victim := exec.Command(os.Args[0], "-test.run=^TestAKilledServer")
	victim.Env = append(os.Environ(), victimEnv+"="+strings.Join([]string{w.work, w.plain, w.stateHome, call, fmt.Sprint(moment)}, "\n"))
	output, err := victim.CombinedOutput()
	if err != nil && !strings.Contains(err.Error(), "killed") {
		w.Fatalf("%v\n%s", err, output)
	}
	return err != nil
}

// visible leaves out the temporary files that a killed server leaves, which no tool sees.
func visible(all snapshot) snapshot {
	maps.DeleteFunc(all, func(path, _ string) bool { return strings.Contains(path, "/"+policy.TempPrefix) })
	return all
}

func TestAKilledServerLeavesNoChangeOrOneThatCanBeUndone(t *testing.T) {
	if fields := strings.Split(os.Getenv(victimEnv), "\n"); len(fields) > 1 {
		beVictim(t, fields)
		return
	}
	calls := map[string]string{"handler": `custom "path":"."`}
	for _, name := range []string{"overwrite", "create with folders", "copy a tree", "move a tree", "move a tree out", "delete a tree"} {
		calls[name] = operations[name]
	}
	for name, call := range calls {
		t.Run(name, func(t *testing.T) {
			inEachLayout(t, func(w *world) {
				w.furnish()
				before := w.snapshot()
				moment := 0
				for ; w.kill(call, moment); moment++ {
					w.expectUndoable(before, moment)
				}
				if moment < 4 {
					w.Errorf("the call has only %d moments", moment)
				}
			})
		})
	}
}

// expectUndoable requires an entry if and only if something has changed, undoes it, and empties the history.
func (w *world) expectUndoable(before snapshot, moment int) {
	w.Helper()
	// Any undo recovers first, also one that then finds nothing to undo.
	_, err := w.operate(undoCommand("unknown"))
	expect(w, fmt.Sprint(err), "the history of these roots has no change")
	changed := !maps.Equal(before, visible(w.snapshot()))
	if changed != (len(w.ids()) > 0) {
		w.Fatalf("killed at moment %d: changed is %t, and the history is:\n%s", moment, changed, w.history())
	}
	if changed {
		w.undo(lastID)
	}
	if !maps.Equal(before, visible(w.snapshot())) {
		w.expectSnapshot(fmt.Sprint("killed at moment ", moment), before)
	}
	opened := w.openState()
	for _, id := range w.ids() {
		must(w, opened.Remove(id))
	}
}

func TestALineThatWasCutShortIsDropped(t *testing.T) {
	w := newWorld(t)
	w.plant("a=one")
	before := w.snapshot()
	id := w.start().do(writing("a", "two"))
	file, err := os.OpenFile(w.entryFile(id), os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	_, err = file.WriteString(`{"actions":[{"ki`)
	must(t, errors.Join(err, file.Close()))
	w.undo(id)
	w.expectSnapshot("after the undo", before)
}

func (w *world) entryFile(id string) string {
	w.Helper()
	found, err := filepath.Glob(filepath.Join(w.stateHome, "fencegen", "entries", "*", id))
	if err != nil || len(found) != 1 {
		w.Fatalf("the files of %s are %q: %v", id, found, err)
	}
	return found[0]
}

// interruptAnUndo leaves what a process does that is killed just before it commits an undo, which is a rename of its journal.
func (w *world) interruptAnUndo(id string) {
	w.Helper()
	w.undo(id)
	undo := w.ids()[0]
	must(w, os.Rename(w.entryFile(undo), filepath.Join(w.stateHome, "fencegen", "journals", undo)))
}

func TestAnInterruptedUndoIsReversedByWhoeverMayWrite(t *testing.T) {
	w := newWorld(t)
	w.plant("a=one")
	id := w.start().do(writing("a", "two"))
	w.interruptAnUndo(id)

	described := w.started("write")
	described.Describing = true
	_, err := Start(t.Context(), described)
	must(t, err)
	w.startIn("readonly")
	expect(t, w.content("a"), "one")
	w.startIn("write")
	expect(t, w.content("a"), "two")

	w.interruptAnUndo(id)
	w.undo(id)
	expect(t, w.content("a"), "one")
}

// putInDoubt leaves an entry as a server does that is killed just after its last change.
func (w *world) putInDoubt(id string) {
	w.Helper()
	data, err := os.ReadFile(w.entryFile(id))
	must(w, err)
	must(w, os.WriteFile(w.entryFile(id), append(data, `{"unconfirmed":"before"}`+"\n"...), 0))
}

func TestAChangeInDoubtIsKeptWhileItsRootIsAway(t *testing.T) {
	w := worldAt(t, filepath.Join(newFolder(t, ""), "disk"), newFolder(t, ""), onOtherDevice(t))
	w.plant("a=one")
	id := w.start().do(`delete_file "path":"a"`)
	w.putInDoubt(id)

	must(t, os.Rename(w.work, w.work+"-away"))
	w.start()
	must(t, os.Rename(w.work+"-away", w.work))
	w.undo(id)
	expect(t, w.content("a"), "one")
}

func TestAReadOnlyServerLeavesAChangeInDoubt(t *testing.T) {
	w := newWorld(t)
	w.plant("a=one")
	id := w.start().do(`delete_file "path":"a"`)
	w.putInDoubt(id)
	isInDoubt := func() bool {
		data, err := os.ReadFile(w.entryFile(id))
		must(t, err)
		return strings.Contains(string(data), "unconfirmed")
	}
	w.startIn("readonly")
	if !isInDoubt() {
		t.Error("a server that may not write the root has decided it")
	}
	w.startIn("write")
	if isInDoubt() {
		t.Error("a server that writes the root has not decided it")
	}
}

func TestAMoveInDoubtIsKeptWhileItsOtherRootIsAway(t *testing.T) {
	w := worldAt(t, newFolder(t, ""), filepath.Join(onOtherDevice(t), "disk"), newFolder(t, ""))
	w.furnish()
	before := w.snapshot()
	id := w.start().do(operations["move a tree in"])
	w.putInDoubt(id)

	must(t, os.Rename(w.plain, w.plain+"-away"))
	w.start()
	must(t, os.Rename(w.plain+"-away", w.plain))
	w.undo(id)
	w.expectSnapshot("after the undo", before)
}

func TestTheOperatorIsToldOfAHalfChangedRoot(t *testing.T) {
	w := newWorld(t)
	w.plant("a=one")
	w.interruptAnUndo(w.start().do(writing("a", "two")))
	journals, err := filepath.Glob(filepath.Join(w.stateHome, "fencegen", "journals", "*"))
	must(t, err)
	journal, err := os.ReadFile(journals[0])
	must(t, err)
	// A recovery would cut this part of a line off.
	journal = append(journal, `{"act`...)
	must(t, os.WriteFile(journals[0], journal, 0))
	before := w.snapshot()
	const advice = "start a server in a mode that writes it"

	for _, flag := range []string{"--describe", "--history"} {
		expect(t, w.run("write", flag), "", w.work+`" is half changed`, advice)
	}
	w.expectSnapshot("after looking", before)
	if now, err := os.ReadFile(journals[0]); err != nil || string(now) != string(journal) {
		t.Errorf("the journal has become %q: %v", now, err)
	}

	said := w.run("readonly")
	expect(t, said, "", w.work, "is half changed", advice)
	expectWithout(t, said, "Refused", "retry")

	w.rules.Roots[0].Protect = []string{"a"}
	said = w.run("write")
	expect(t, said, "", "is half changed", "protected")
	expectWithout(t, said, "Refused", "Use another path", advice)

	w.rules.Roots[0].Protect = nil
	w.run("write")
	expect(t, w.content("a"), "two")
	expectWithout(t, w.run("write", "--describe")+w.run("write", "--history"), "half changed")
}

func TestAChangeThatIsBeingAppliedIsNotCalledInterrupted(t *testing.T) {
	w := newWorld(t)
	w.interruptAnUndo(w.start().do(writing("a", "")))
	journals, err := filepath.Glob(filepath.Join(w.stateHome, "fencegen", "journals", "*"))
	must(t, err)
	journal, err := os.Open(journals[0])
	must(t, err)
	defer journal.Close()
	must(t, syscall.Flock(int(journal.Fd()), syscall.LOCK_EX))
	expectWithout(t, w.run("write", "--describe")+w.run("write", "--history"), "half changed")
}

func TestAnEmptyEntryIsPassedOverAndRemoved(t *testing.T) {
	w := newWorld(t)
	w.plant("a=one")
	id := w.start().do(writing("a", "two"))
	empty := filepath.Join(filepath.Dir(w.entryFile(id)), "aaaaaaaaaa")
	file, err := os.Create(empty)
	must(t, err)
	defer file.Close()
	later := time.Now().Add(time.Second)
	must(t, os.Chtimes(empty, later, later))
	w.expectIDs(id)

	// While it is locked, its call is about to write it.
	must(t, syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
	w.undo(lastID)
	expect(t, w.content("a"), "one")
	_, err = os.Stat(empty)
	must(t, err)

	must(t, file.Close())
	w.start()
	if _, err := os.Stat(empty); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the empty file is still there: %v", err)
	}
}

func TestNoNewEntryIsTakenForAnEmptyOne(t *testing.T) {
	// In memory the calls are quick enough to meet.
	w := worldAt(t, newFolder(t, ""), newFolder(t, ""), onOtherDevice(t))
	config := w.started("write")
	reach := reachOfAll(w.rules, config.Roots, config.Grant)
	opened := w.openState()
	ctx, stop := context.WithCancel(t.Context())
	var settler sync.WaitGroup
	defer settler.Wait()
	defer stop()
	settler.Go(func() {
		for ctx.Err() == nil {
			opened.Settle(ctx, reach)
		}
	})
	intent := confine.Intent{Place: w.work, Action: confine.Action{Kind: confine.StepPut, At: confine.Location{Place: w.work, Path: "a"}}}
	for range 3000 {
		recording := opened.Record(state.Origin{})
		_, err := recording.Record(intent, func() error { return nil })
		must(t, err)
		must(t, os.Remove(w.entryFile(recording.Finish())))
	}
}
