package guard

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func askingConfig(t *testing.T, factory Factory) Config {
	c := testConfig(t, "write", factory)
	c.Policy.Tools[0].Approval = true
	return c
}

// approved makes the call, and returns it again with a yes to its question.
func approved(t *testing.T, tool *Tool, request Request) Request {
	t.Helper()
	result := tool.Call(t.Context(), request)
	if result.Question == nil {
		t.Fatalf("got %q, want a question", result.Text)
	}
	request.Answer = &Answer{Nonce: result.Question.Nonce, Approved: true}
	return request
}

func TestQuestionsBelongToOneCaller(t *testing.T) {
	tool := startTool(t, askingConfig(t, done))
	stolen := from("b")
	stolen.Answer = approved(t, tool, from("a")).Answer
	expect(t, tool.Call(t.Context(), stolen), "Refused (approval)")
	expect(t, tool.Call(t.Context(), approved(t, tool, from("b"))), "done")
}

func TestTheOldestQuestionMakesRoomForANewOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tool := startTool(t, askingConfig(t, done))
		other := approved(t, tool, from("b"))
		var own []Request
		for range 257 {
			time.Sleep(time.Millisecond)
			own = append(own, approved(t, tool, from("a")))
		}
		expect(t, tool.Call(t.Context(), own[0]), "Refused (approval)")
		expect(t, tool.Call(t.Context(), own[1]), "done")
		expect(t, tool.Call(t.Context(), own[256]), "done")
		expect(t, tool.Call(t.Context(), other), "done")
	})
}

func TestACancelledQuestionIsClosed(t *testing.T) {
	tool := startTool(t, askingConfig(t, done))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	waiting := approved(t, tool, from("a"))
	for range 300 {
		tool.Call(cancelled, approved(t, tool, from("a")))
	}
	expect(t, tool.Call(t.Context(), waiting), "done")
}

func TestACallOverItsRateIsRefusedWithoutAsking(t *testing.T) {
	c := askingConfig(t, done)
	c.Policy.Tools[0].Rate = policy.Rate{Calls: 1, Per: time.Hour}
	tool := startTool(t, c)
	expect(t, tool.Call(t.Context(), approved(t, tool, from("a"))), "done")
	expect(t, tool.Call(t.Context(), from("a")), "Refused (limit): tool allows 1 calls in 1h")
}

func TestTheQuestionForRunCommandShowsItsArgv(t *testing.T) {
	c := askingConfig(t, done)
	c.Policy.Tools[0].Builtin = "run_command"
	c.Grant.Mode.Exec = policy.ExecOn
	c.Grant.AllowExec = true
	result := startTool(t, c).Call(t.Context(), Request{Arguments: []byte(`{"command":"ls\nAllow?"}`), CanAsk: true})
	const want = "Allow tool?\n" + `It runs ["/bin/sh" "-c" "--" "ls\nAllow?"]`
	if result.Question == nil || result.Question.Text != want {
		t.Errorf("got %q and the question %#v, want %q", result.Text, result.Question, want)
	}
}

func TestADeleteThatWouldBeRefusedIsRefusedWithoutAsking(t *testing.T) {
	c := askingConfig(t, Plain(func(ctx context.Context, call *Call) (Result, error) {
		return Text("done"), call.Arg("path").Writable().Remove(ctx, true)
	}))
	c.Policy.Tools[0].Builtin = "delete_file"
	root := c.Policy.Roots[0].Path
	for _, name := range []string{"secret/.env", "plain/a"} {
		if err := os.MkdirAll(filepath.Join(root, name), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	tool := startTool(t, c)
	deleting := func(name string) Request {
		return Request{Arguments: []byte(`{"path":"` + name + `","recursive":true}`), CanAsk: true}
	}
	expect(t, tool.Call(t.Context(), deleting("secret")), "Refused (path)")

	request := approved(t, tool, deleting("plain"))
	if _, err := os.Stat(filepath.Join(root, "plain/a")); err != nil {
		t.Errorf("before the answer: %v", err)
	}
	expect(t, tool.Call(t.Context(), request), "done")
	if _, err := os.Stat(filepath.Join(root, "plain")); err == nil {
		t.Error("the folder is still there after the answer")
	}
}
