//go:build unix

package history

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/serve"
)

func undoCommand(id string) serve.HistoryCommand { return serve.HistoryCommand{Undo: id} }

func TestTheListHasOneLineForEachEntry(t *testing.T) {
	w := newWorld(t)
	w.plant("a=one")
	c := w.start()
	moved := c.as("ann\n\x1b[2J\tx").do(`move_file "source":"a","destination":"b\n\u202e\tc"`)
	w.undo(moved)
	undo := w.ids()[0]
	damaged := c.do(writing("d", ""))
	must(t, os.WriteFile(w.entryFile(damaged), []byte("not an entry\n"), 0))
	w.rules.Build = "renamed"

	lines := strings.Split(w.history(), "\n")
	if len(lines) != 5 {
		t.Fatalf("the list is %q", lines)
	}
	expect(t, lines[0], "ID ", "TIME", "CALLER", "TOOL", "PATHS")
	expect(t, lines[1], damaged, "cannot be used: its file is damaged")
	expect(t, lines[2], undo, " operator ", " --undo ", "(by server test; undoes "+moved+")")
	expect(t, lines[3], moved, `"ann\n\x1b[2J\tx"`, " move_file ", `/b\n\u202e\tc"`, "undone by "+undo)

	shown, err := w.operate(serve.HistoryCommand{List: true, Show: moved})
	must(t, err)
	expect(t, shown, "ID ", "\nmoved \""+w.work+`/a" to "`)
}

func TestTheOperatorsMistakesAreFailures(t *testing.T) {
	w := newWorld(t)
	fails := func(id string, parts ...string) {
		t.Helper()
		_, err := w.operate(undoCommand(id))
		if !errors.As(err, new(serve.Failure)) {
			t.Errorf("the undo of %s gives %v", id, err)
		}
		expect(t, fmt.Sprint(err), "", parts...)
	}
	fails(lastID, "the history is empty")
	c := w.start()
	id := c.do(writing("a", ""))
	fails("../x", `no change "../x"`)
	w.undo(id)
	fails(id, "undone already", w.ids()[0])
	newer := c.do(writing("b", ""))
	must(t, os.WriteFile(w.entryFile(newer), []byte(`{"format":2}`+"\n"), 0))
	fails(newer, "newer version")
}

func TestAnEntryIsNotUndoneWhileItsCallRuns(t *testing.T) {
	w := newWorld(t)
	w.handle = func(ctx context.Context, top confine.Writable) error {
		must(t, below(t, top, "a").Write(ctx, nil))
		_, err := w.operate(undoCommand(lastID))
		expect(t, fmt.Sprint(err), "", "was not undone", "still running")
		return nil
	}
	w.undo(w.start().do(`custom "path":"."`))
}

func TestAStateFolderThatCannotBeUsedStopsOnlyAServerWithHistory(t *testing.T) {
	w := newWorld(t)
	file := filepath.Join(w.stateHome, "file")
	must(t, os.WriteFile(file, nil, 0o600))
	for _, unusable := range []string{filepath.Join(w.plain, "state"), file, ""} {
		w.stateHome = unusable
		w.rules.Roots[0].History = &policy.History{}
		_, err := Start(t.Context(), w.started("write"))
		expect(t, fmt.Sprint(err), "", "set XDG_STATE_HOME to")

		w.rules.Roots[0].History = nil
		if opened, err := Start(t.Context(), w.started("write")); opened != nil || err != nil {
			t.Errorf("without history, %q gives %v and %v", unusable, opened, err)
		}
	}
}
