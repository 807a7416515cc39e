package upstream

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// hurry gives one tool a short time limit.
func (w *world) hurry(name string) {
	w.adjust = func(tool *policy.Tool) {
		if tool.Name == name {
			tool.Timeout = 200 * time.Millisecond
		}
	}
}

func TestAFaultCostsOnlyItsCall(t *testing.T) {
	for name, fault := range map[string]struct{ tool, arguments, says string }{
		"crash":                    {tool: "crash", says: "may have taken effect"},
		"flood of junk":            {tool: "flood", arguments: `{"kind":"junk"}`, says: "flooded"},
		"flood of notifications":   {tool: "flood", arguments: `{"kind":"notifications"}`, says: "flooded"},
		"huge message":             {tool: "huge", says: "16MiB"},
		"result that is no object": {tool: "nonsense", says: "not an object"},
		"content that is no list":  {tool: "raw", arguments: rawResult(`{"content":"` + poison + `"}`), says: "not the result of a tool"},
		"block with no type":       {tool: "raw", arguments: rawResult(`{"content":[{"text":"a"}]}`), says: "not the result of a tool"},
		"isError that is no bool":  {tool: "raw", arguments: rawResult(`{"content":[],"isError":"no"}`), says: "not the result of a tool"},
		"too many blocks": {
			tool:      "raw",
			arguments: rawResult(`{"content":[` + strings.Repeat(`{"type":"a"},`, maxParts) + `{"type":"a"}]}`),
			says:      "too many parts",
		},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, bothWays, func(t *testing.T, w *world) {
				result := w.expect(fault.tool, fault.arguments, `Error: upstream "mock" failed: `, fault.says)
				if strings.Contains(result.AllText(), poison) {
					t.Errorf("the upstream's text reached the model: %s", result.AllText())
				}
				w.expect("echo", `{"text":"hello"}`, "hello")
			})
		})
	}
}

func TestACrashedChildIsStartedAgain(t *testing.T) {
	each(t, children, func(_ *testing.T, w *world) {
		w.runMock("-grandchild")
		w.bePatient()
		w.expect("count", "", "1")
		w.expect("crash", "", "Error: ", "exit status 3")
		w.expect("count", "", "1")
		w.eventually("only the new child and its own are left", func() bool { return w.processes() == 2 })
	})
}

func TestACallInFlightIsNeverRepeated(t *testing.T) {
	w := newWorld(t, overHTTP)
	w.expect("crash", "", "Error: ")
	w.expect("count", "", "")
	if sent := strings.Count(strings.Join(w.mock.Received(), ""), `"crash"`); sent != 1 {
		t.Errorf("the call was sent %d times", sent)
	}
}

func TestAChildThatExitsAtOnceIsExplainedInTheLog(t *testing.T) {
	each(t, children, func(t *testing.T, w *world) {
		w.runMock("-exit-at-start", "-stderr", poison)
		w.bePatient()
		result := w.expect("count", "", "Error: ", "exit status 3", "was not sent")
		if strings.Contains(result.AllText(), poison) || !strings.Contains(w.log.String(), poison) {
			t.Errorf("got %q, and the log %s", result.AllText(), w.log.String())
		}
	})
}

func TestAChildThatHangsAtItsStartCostsOnlyItsCalls(t *testing.T) {
	w := newWorld(t, inBasic)
	w.hurry("count")
	w.runMock("-hang-at-start")
	for range 2 {
		w.expect("count", "", "Error: ", "time limit")
	}
	w.expect("own", "", "own")
	w.guard().Close()
	w.eventually("the child has ended", func() bool { return w.processes() == 0 })
}

func TestABannerIsSkipped(t *testing.T) {
	w := newWorld(t, inBasic)
	w.runMock("-banner", "Starting the server…")
	w.expect("echo", `{"text":"hello"}`, "hello")
}

func TestAHangingCallIsCancelledUpstream(t *testing.T) {
	each(t, bothWays, func(t *testing.T, w *world) {
		w.expect("count", "", "1")
		ctx, cancel := context.WithCancel(t.Context())
		hanging := w.begin(ctx, "hang", `{"label":"first"}`)
		w.expect("count", "", "2")
		cancel()
		w.expectResult(<-hanging, "Error: the call was cancelled")
		w.eventually("the upstream knows", func() bool { return w.call("cancelled", "").AllText() == `["first"]` })
		w.expect("count", "", "3")
	})
}

func TestAHangingCallEndsAtItsTimeLimit(t *testing.T) {
	w := newWorld(t, inBasic)
	w.hurry("hang")
	w.expect("count", "", "1")
	w.expect("hang", "", "Error: ", "time limit of 200ms")
	w.expect("count", "", "2")
}

func TestAChildThatNoLongerAnswersIsReplaced(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inBasic)
	w.expect("count", "", "1")
	ctx, cancel := context.WithCancel(t.Context())
	wedged := w.begin(ctx, "wedge", "")
	cancel()
	<-wedged
	w.expect("count", "", "1")
	w.eventually("the old child has ended", func() bool { return w.processes() == 1 })
}

func TestHangingCallsHoldUpNoOtherTool(t *testing.T) {
	w := newWorld(t, inBasic)
	w.concurrency = 1
	ctx, cancel := context.WithCancel(t.Context())
	hanging := w.begin(ctx, "hang", "")
	w.expect("own", "", "own")
	if len(hanging) > 0 {
		t.Error("the other tool waited for the upstream's call to end")
	}
	waiting, giveUp := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer giveUp()
	w.expectResult(w.request(waiting, "count", guard.Request{}), "Error: ")
	cancel()
	<-hanging
}

func TestAFloodOnStderrIsBoundedInTheLog(t *testing.T) {
	w := newWorld(t, inBasic)
	w.runMock("-stderr", strings.Repeat("x", 2*maxStderrLine), "-stderr-lines", "1000")
	w.expect("echo", `{"text":"hello"}`, "hello")
	w.guard().Close()
	log := w.log.String()
	if !strings.Contains(log, "logs too much") || strings.Count(log, "logged a line") == 1000 || strings.Contains(log, strings.Repeat("x", maxStderrLine+1)) {
		t.Errorf("the log has %d bytes: %.300s", len(log), log)
	}
}

func TestAChildThatPassesALimitIsRefused(t *testing.T) {
	w := newWorld(t, inNamed)
	w.exec.Sandbox.Processes = 64
	w.runScript(`for i in $(seq 70); do sleep 100 & done; wait`)
	w.expect("count", "", "Refused (limit): ", "64 processes")
}

func TestQuestionsOfAnUpstreamAreNotPassedOn(t *testing.T) {
	w := newWorld(t, inBasic)
	w.expect("ask", "", "", "-32601")
	w = newWorld(t, inBasic)
	w.upstream.Protocol = "2026-07-28"
	if result := w.expect("ask", "", "Error: ", "not passed on"); result.Question != nil {
		t.Error("the upstream made the server ask the user")
	}
}

func TestLargeResultsThatWaitAreBounded(t *testing.T) {
	const size = 12 << 20
	w := newWorld(t, inBasic)
	w.adjust = func(tool *policy.Tool) { tool.MaxResult = 2 * size }
	w.guard()
	// No reply is ever delivered, so all but the first wait for room among the replies.
	request := guard.Request{Arguments: fmt.Appendf(nil, `{"bytes":%d}`, size), AfterDelivery: func(func()) {}}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	results := make(chan guard.Result, w.concurrency)
	for range w.concurrency {
		go func() { results <- w.request(ctx, "huge", request) }()
	}
	dropped := 0
	// One is counted as a reply, five fit in the working memory, and the other two do not.
	for range 3 {
		if strings.Contains((<-results).Text, "too many large results") {
			dropped++
		}
	}
	if dropped != 2 {
		t.Errorf("%d results were dropped", dropped)
	}
	w.expect("echo", `{"text":"hello"}`, "hello")
}
