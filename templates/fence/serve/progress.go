package serve

import (
	"context"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// heartbeat is how often a notification is sent for a call that has nothing new to report.
// Many clients give up on a call that stays silent.
const heartbeat = time.Second

// progress sends the progress notifications of one call. It sends from its own goroutine, so
// that a client that does not read cannot hold a tool past its time limit.
type progress struct {
	// reports holds the next report to send. Further reports are dropped while it is full.
	reports chan report
	// stopping is closed when the call ends.
	stopping chan struct{}
	// stopped is closed once nothing more will be sent.
	stopped chan struct{}
}

type report struct {
	done    int
	message string
}

func startProgress(ctx context.Context, call *mcp.CallToolRequest, revision string) *progress {
	p := &progress{reports: make(chan report, 1), stopping: make(chan struct{}), stopped: make(chan struct{})}
	sent := 0
	go p.run(func(next report) {
		if ctx.Err() != nil {
			return
		}
		// MCP requires the number to grow with every notification, heartbeats included.
		sent = max(sent+1, next.done)
		params := &mcp.ProgressNotificationParams{ProgressToken: call.Params.GetProgressToken(), Progress: float64(sent)}
		if revision >= audioProtocol {
			params.Message = next.message
		}
		_ = call.Session.NotifyProgress(ctx, params) // If the client has gone, writing the reply fails too.
	})
	return p
}

func (p *progress) run(send func(report)) {
	defer close(p.stopped)
	var last report
	for {
		select {
		case last = <-p.reports:
		case <-time.After(heartbeat):
		case <-p.stopping:
			if len(p.reports) > 0 {
				send(<-p.reports)
			}
			return
		}
		send(last)
	}
}

// report queues a notification without blocking. After stop it has no effect.
func (p *progress) report(done int, message string) {
	select {
	case p.reports <- report{done: done, message: message}:
	default:
	}
}

// stop returns once the last notification is sent, so that none follows the reply.
func (p *progress) stop() {
	close(p.stopping)
	<-p.stopped
}

// wantsProgress reports whether a call has a token of a type that the protocol allows.
func wantsProgress(call *mcp.CallToolRequest) bool {
	switch call.Params.GetProgressToken().(type) {
	case string, float64:
		return true
	}
	return false
}
