package guard

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// countedChanges counts what the guard does with the changes of all of a tool's calls.
type countedChanges struct{ runs, applied, discarded atomic.Int32 }

func (c *countedChanges) Apply(_ context.Context, call *Call) (Result, error) {
	c.applied.Add(1)
	call.NoteChange("c1")
	return Text("applied"), nil
}

func (c *countedChanges) Refuse(refusal *policy.Refusal) Result {
	return Result{Text: refusal.Error() + "\noutput", IsError: true, Refused: refusal.Reason}
}

func (c *countedChanges) Discard() { c.discarded.Add(1) }

func (c *countedChanges) expect(t *testing.T, runs, applied, discarded int32) {
	t.Helper()
	got := [3]int32{c.runs.Load(), c.applied.Load(), c.discarded.Load()}
	if want := [3]int32{runs, applied, discarded}; got != want {
		t.Errorf("runs, applied and discarded are %v, want %v", got, want)
	}
}

// stagingConfig serves a shell that asks about the given diff.
func stagingConfig(t *testing.T, diff string) (Config, *countedChanges) {
	changes := &countedChanges{}
	c := testConfig(t, "write", Plain(func(_ context.Context, call *Call) (Result, error) {
		changes.runs.Add(1)
		return call.AskAbout(changes, diff)
	}))
	c.Grant.AllowExec = true
	c.Grant.Mode.Exec = policy.ExecOn
	c.Policy.Tools[0].Builtin = policy.ShellBuiltin
	c.Policy.Tools[0].ApprovesChanges = true
	return c, changes
}

func shellCall() Request {
	request := from("a")
	request.Arguments = []byte(`{"command":"make"}`)
	return request
}

func TestChangesAreAppliedOnceAfterAYes(t *testing.T) {
	c, changes := stagingConfig(t, "+line")
	c.Policy.Tools[0].Rate = policy.Rate{Calls: 1, Per: time.Hour}
	log := filepath.Join(t.TempDir(), "audit")
	c.Policy.Audit = &policy.Audit{Path: log}
	tool := startTool(t, c)

	request := shellCall()
	question := tool.Call(t.Context(), request).Question
	if question == nil || !strings.Contains(question.Text, `"make"`) || !strings.HasSuffix(question.Text, "\n+line") {
		t.Fatalf("the question is %+v", question)
	}
	changes.expect(t, 1, 0, 0)
	// The run has used up the rate, and its answer is not counted again.
	expect(t, tool.Call(t.Context(), shellCall()), "Refused (limit)")
	request.Answer = &Answer{Nonce: question.Nonce, Approved: true}
	expect(t, tool.Call(t.Context(), request), "applied")
	expect(t, tool.Call(t.Context(), request), "Refused (approval)")
	changes.expect(t, 1, 1, 1)

	data, err := os.ReadFile(log)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(string(data), "\n")
	for i, want := range []string{`"started"`, `"asked"`, `"refused"`, `"started"`, `"allowed","change":"c1"`, `"refused"`} {
		if !strings.Contains(lines[i], `"verdict":`+want) {
			t.Errorf("line %d is %s, want the verdict %s", i+1, lines[i], want)
		}
	}
}

func TestChangesWithoutAFittingYesAreDiscarded(t *testing.T) {
	for name, spoil := range map[string]func(*Request){
		"declined":        func(r *Request) { r.Answer.Approved = false },
		"another caller":  func(r *Request) { r.Caller.Subject = "b" },
		"another command": func(r *Request) { r.Arguments = []byte(`{"command":"ls"}`) },
		"too late":        func(*Request) { time.Sleep(AnswerTime + time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, changes := stagingConfig(t, "+line")
				tool := startTool(t, c)
				request := approved(t, tool, shellCall())
				spoil(&request)
				expect(t, tool.Call(t.Context(), request), "Refused (approval)")
				synctest.Wait()
				changes.expect(t, 1, 0, 1)
			})
		})
	}
}

func TestChangesThatCannotBeShownAreDiscarded(t *testing.T) {
	c, changes := stagingConfig(t, "+line")
	request := shellCall()
	request.CanAsk = false
	expect(t, startTool(t, c).Call(t.Context(), request), "cannot ask")
	changes.expect(t, 1, 0, 1)

	c, changes = stagingConfig(t, strings.Repeat("x", 64<<10))
	expect(t, startTool(t, c).Call(t.Context(), shellCall()), "too long")
	changes.expect(t, 1, 0, 1)
}

func TestUnansweredChangesDoNotPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, changes := stagingConfig(t, "+line")
		tool := startTool(t, c)
		for range 20 {
			time.Sleep(time.Millisecond)
			approved(t, tool, shellCall())
		}
		synctest.Wait()
		changes.expect(t, 20, 0, 4)
		time.Sleep(AnswerTime)
		synctest.Wait()
		changes.expect(t, 20, 0, 20)
	})
}
