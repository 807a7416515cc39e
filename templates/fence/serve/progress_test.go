package serve

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const withToken = `"_meta":{"progressToken":"p"}`

// startSession starts the server, and initializes.
func (r *rig) startSession() *rig {
	r.start().send(initializeIn(legacyProtocol))
	r.expect(`"result"`)
	return r
}

// followProgress reads notifications for the given time, and requires that they grow and come often.
func (r *rig) followProgress(period time.Duration) (last float64) {
	r.Helper()
	for end := time.Now().Add(period); time.Now().Before(end); {
		asked := time.Now()
		var note struct{ Params struct{ Progress float64 } }
		must(r, json.Unmarshal([]byte(r.expect("notifications/progress", `"progressToken":"p"`)), &note))
		if note.Params.Progress <= last || time.Since(asked) > 5*time.Second {
			r.Fatalf("after %v came %v, %s later", last, note.Params.Progress, time.Since(asked))
		}
		last = note.Params.Progress
	}
	return last
}

// expectSilence requires that nothing is sent for a minute.
func (r *rig) expectSilence() {
	r.Helper()
	time.Sleep(time.Minute)
	r.stdin.Close()
	r.expectEnd()
}

func TestProgressIsSentWhileAnApprovalWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newAskingRig(t).startSession()
		r.send(sessionRequest("7", writing(""), withToken))
		r.expect("elicitation/create")
		r.followProgress(2 * time.Minute)
		r.send(approval)
		r.expect(`"id":7`, "done")
		r.expectSilence()
	})
}

func TestTheHeartbeatAndAWalkGrowOneNumber(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.Tools["write"] = guard.Plain(func(_ context.Context, call *guard.Call) (guard.Result, error) {
			for _, visited := range []int{1, 2, 500} {
				time.Sleep(10*time.Second + time.Millisecond)
				call.Progress(visited)
			}
			<-r.release
			return guard.Text("done"), nil
		})
		r.startSession().send(sessionRequest("7", writing(""), withToken))
		last := r.followProgress(time.Minute)
		close(r.release)
		if last <= 500 {
			t.Errorf("the progress ended at %v", last)
		}
		r.expect(`"id":7`, "done")
		r.expectSilence()
	})
}

func TestProgressEndsWithACancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t).startSession()
		r.send(sessionRequest("7", writing("wait"), withToken))
		r.followProgress(10 * time.Second)
		r.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`)
		r.expectSilence()
	})
}

func TestAnAbandonedHandlerReportsToNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		tool := &r.Policy.Tools[0]
		tool.Builtin = ""
		tool.Handler = &policy.Handler{}
		tool.Timeout = time.Millisecond
		r.Tools["write"] = guard.Plain(func(_ context.Context, call *guard.Call) (guard.Result, error) {
			time.Sleep(30 * time.Second)
			call.Progress(1)
			return guard.Text("late"), nil
		})
		r.startSession().send(sessionRequest("7", "{}", withToken))
		for line := r.expect(); !strings.Contains(line, "time limit"); {
			line = r.expect()
		}
		r.expectSilence()
	})
}
