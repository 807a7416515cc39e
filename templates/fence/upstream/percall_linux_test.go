package upstream

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const writeB = `{"path":"b.txt","content":"new"}`

func TestEachCallGetsANewChild(t *testing.T) {
	each(t, children, func(_ *testing.T, w *world) {
		w.upstream.PerCall = true
		w.runMock("-grandchild")
		w.expect("count", "", "1")
		w.expect("count", "", "1")
		w.eventually("no process is left", func() bool { return w.processes() == 0 })
	})
}

func TestTheChangesOfAChildThatAnsweredAreApplied(t *testing.T) {
	for name, flags := range map[string][]string{"it exits": nil, "it must be ended": {"-ignore-eof"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, inNamed)
			w.writePerCall()
			w.runMock(flags...)
			result := w.expect("write_file", writeB, "written\nChanged: 1 added: \"b.txt\"")
			if !w.exists("work/b.txt") || result.IsError || len(result.Relayed.Blocks) != 1 {
				t.Errorf("got %+v", result)
			}
		})
	}
}

func TestAForbiddenChangeIsRefusedBeforeTheAnswer(t *testing.T) {
	for _, name := range []string{".env", "new.lock"} {
		w := newWorld(t, inNamed)
		w.writePerCall()
		w.runScript(`echo > early.txt; exec "$@"`)
		result := w.expect("write_file", `{"path":"`+name+`","content":"x"}`, "Refused (path): ", name, "nothing was applied", "written", "Changed: nothing")
		if w.exists("work/"+name) || w.exists("work/early.txt") || result.Refused != policy.ReasonPath {
			t.Errorf("a change was applied: %+v", result)
		}
	}
}

func TestADeniedFileIsExplained(t *testing.T) {
	each(t, sandboxes, func(_ *testing.T, w *world) {
		w.upstream.PerCall = true
		w.write("work/.env", "hidden")
		w.expect("read_file", `{"path":"`+w.work+`/.env"}`, "", "permission denied", "\nSandbox: ")
	})
}

func TestNothingIsAppliedWithoutAnAnswerAndAGoodEnd(t *testing.T) {
	for name, test := range map[string]struct{ script, tool, says string }{
		"a crash":                   {script: `exec "$@"`, tool: "crash", says: "exit status 3"},
		"a signal after the answer": {script: `"$@"; kill -9 $$`, tool: "count", says: "signal: killed"},
		"drift":                     {script: `exec "$@"`, tool: "pid", says: "Refused (upstream)"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, inNamed)
			w.writePerCall()
			w.list(func(tools map[string]string) { delete(tools, "pid") })
			w.runScript(`echo > early.txt; ` + test.script)
			w.bePatient()
			result := w.expect(test.tool, "", "", test.says, "Changed: nothing")
			if w.exists("work/early.txt") || !result.IsError || strings.Contains(result.AllText(), "may have taken effect") {
				t.Errorf("got %s", result.AllText())
			}
		})
	}
}

func TestAChildThatPassesALimitAfterItsAnswerAppliesNothing(t *testing.T) {
	w := newWorld(t, inNamed)
	w.writePerCall()
	w.exec.Sandbox.Disk = 64 * policy.KiB
	// The limit is passed once the mock has answered and exited.
	w.runScript(`"$@"; for name in 1 2 3; do head -c 40000 /dev/zero > $name.txt; done`)
	w.expect("write_file", writeB, "Refused (limit): ", "written", "Changed: nothing")
	if w.exists("work/b.txt") {
		t.Error("the change was applied")
	}
}

func TestACancelledCallAppliesNothing(t *testing.T) {
	w := newWorld(t, inNamed)
	w.writePerCall()
	w.runScript(`echo > early.txt; exec "$@"`)
	ctx, cancel := context.WithCancel(t.Context())
	hanging := w.begin(ctx, "hang", "")
	cancel()
	w.expectResult(<-hanging, "Error: the call was cancelled")
	w.eventually("no process is left", func() bool { return w.processes() == 0 })
	if w.exists("work/early.txt") {
		t.Error("the change was applied")
	}
}

func TestTheUserCanBeAskedAboutTheChanges(t *testing.T) {
	for _, approved := range []bool{false, true} {
		w := newWorld(t, inNamed)
		w.writePerCall()
		w.adjust = func(tool *policy.Tool) { tool.ApprovesChanges = true }
		request := guard.Request{Arguments: []byte(writeB), CanAsk: true}
		question := w.request(t.Context(), "write_file", request).Question
		if question == nil || !strings.Contains(question.Text, `"write_file" of upstream "mock"`) || !strings.Contains(question.Text, "+new") || w.exists("work/b.txt") {
			t.Fatalf("got the question %+v", question)
		}
		request.Answer = &guard.Answer{Nonce: question.Nonce, Approved: approved}
		want := map[bool]string{false: "Refused (approval): ", true: "written\nChanged: 1 added"}[approved]
		w.expectResult(w.request(t.Context(), "write_file", request), want)
		if w.exists("work/b.txt") != approved {
			t.Errorf("with the answer %t, the file is not as it should be", approved)
		}
	}
}

func TestAnApprovalIsBoundToTheArguments(t *testing.T) {
	w := newWorld(t, inBasic)
	w.adjust = func(tool *policy.Tool) { tool.Approval = true }
	request := guard.Request{Arguments: []byte(`{"text":"first\u202e"}`), CanAsk: true}
	question := w.request(t.Context(), "echo", request).Question
	if want := "Allow echo?\nIt calls \"echo\" of upstream \"mock\"\ntext: \"first\\u202e\""; question.Text != want || w.processes() != 0 {
		t.Errorf("got the question %q, with %d processes", question.Text, w.processes())
	}
	request.Answer = &guard.Answer{Nonce: question.Nonce, Approved: true}
	request.Arguments = []byte(`{"text":"second"}`)
	w.expectResult(w.request(t.Context(), "echo", request), "Refused (approval): ")
}

func TestACallThatIsCancelledAfterItsAnswerAppliesNothing(t *testing.T) {
	w := newWorld(t, inNamed)
	w.writePerCall()
	w.runScript(`"$@"; echo lingering >&2; sleep 100`)
	ctx, cancel := context.WithCancel(t.Context())
	w.log.onWrite = func(line []byte) {
		if bytes.Contains(line, []byte("lingering")) {
			cancel()
		}
	}
	w.bePatient()
	result := w.request(ctx, "write_file", guard.Request{Arguments: []byte(writeB)})
	w.expectResult(result, "Error: nothing was applied: the call was cancelled", "written")
	if w.exists("work/b.txt") {
		t.Error("the change was applied")
	}
}
