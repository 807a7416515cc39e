package guard

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAHandlerThatIgnoresItsContextIsAnsweredInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var entered atomic.Int32
		c := testConfig(t, "write", Plain(func(context.Context, *Call) (Result, error) {
			entered.Add(1)
			time.Sleep(time.Hour)
			return Text("late"), nil
		}))
		c.Policy.Tools = append(c.Policy.Tools, c.Policy.Tools[0])
		c.Policy.Tools[1].Name = "other"
		c.Factories["other"] = done
		tool := startTool(t, c)

		started := time.Now()
		expect(t, tool.Call(t.Context(), ordinary), "Error: the call reached its time limit of 1m0s; it has not stopped")
		if took := time.Since(started); took > time.Minute+time.Second {
			t.Errorf("the answer took %s", took)
		}
		cancelled, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		expect(t, tool.Call(cancelled, ordinary), "Error: the call was cancelled; it has not stopped")

		// The concurrency is 2, so the tool starts no more work. The other tool is not held up.
		expect(t, tool.Call(t.Context(), ordinary), "Refused (limit): earlier calls of tool are past their time limit")
		expect(t, tool.guard.Tools()[1].Call(t.Context(), ordinary), "done")
		if entered.Load() != 2 {
			t.Errorf("the handler was entered %d times", entered.Load())
		}
		time.Sleep(time.Hour)
		expect(t, tool.Call(t.Context(), ordinary), "Error: the call reached its time limit")
		time.Sleep(time.Hour)
	})
}

func TestAHandlerThatStopsAtItsLimitGivesItsOwnReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tool := startTool(t, testConfig(t, "write", Plain(func(ctx context.Context, _ *Call) (Result, error) {
			<-ctx.Done()
			time.Sleep(500 * time.Millisecond)
			return Text("the output so far"), nil
		})))
		expect(t, tool.Call(t.Context(), ordinary), "the output so far")
	})
}
