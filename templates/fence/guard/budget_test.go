package guard

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func writing(content string) Request {
	return Request{Arguments: []byte(`{"path":"a","content":"` + content + `"}`)}
}

func TestRepliesCountUntilTheyAreDelivered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		results := map[string]Result{
			"media": {Media: &Media{Data: make([]byte, 5_000_000)}},
			"long":  Text("done" + strings.Repeat(".", 2_000_000)),
			"short": Text("done"),
		}
		c := testConfig(t, "write", Plain(func(_ context.Context, call *Call) (Result, error) {
			return results[call.Arg("content").Text()], nil
		}))
		c.Policy.Tools[0].MaxResult = 4 * policy.MiB
		tool := startTool(t, c)
		var unread []func()
		call := func(kind string) Result {
			request := writing(kind)
			request.AfterDelivery = func(release func()) { unread = append(unread, release) }
			return tool.Call(t.Context(), request)
		}
		for range 3 {
			if call("media").Media == nil {
				t.Fatal("there is no room for three")
			}
		}
		expect(t, call("media"), "Error: the call succeeded, but its result was dropped")
		if cut := call("long"); cut.IsError || !strings.HasPrefix(cut.Text, "done") || len(cut.Text) > 8192 {
			t.Errorf("got %d bytes: %.80s", len(cut.Text), cut.Text)
		}
		if short := call("short"); short.Text != "done" {
			t.Errorf("got %q", short.Text)
		}
		time.AfterFunc(time.Second, unread[0])
		if call("media").Media == nil {
			t.Error("a reply that was read made no room")
		}
	})
}

func TestCallsShareTheWorkingMemory(t *testing.T) {
	for name, tt := range map[string]struct {
		content string
		reserve policy.Size
		atOnce  int32
	}{
		"nothing large":         {atOnce: 8},
		"a reservation":         {reserve: 20 * policy.MiB, atOnce: 3},
		"more than there is":    {reserve: 1024 * policy.MiB, atOnce: 1},
		"large arguments":       {content: strings.Repeat("x", 3_000_000), atOnce: 5},
		"arguments and reserve": {content: strings.Repeat("x", 3_000_000), reserve: 20 * policy.MiB, atOnce: 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			var entered atomic.Int32
			finish := make(chan struct{})
			c := testConfig(t, "write", Plain(func(ctx context.Context, call *Call) (Result, error) {
				if tt.reserve > 0 {
					if err := call.Reserve(ctx, int64(tt.reserve)); err != nil {
						return Result{}, err
					}
				}
				entered.Add(1)
				<-finish
				return Text("done"), nil
			}))
			c.Policy.Limits.Concurrency = 8
			tool := startTool(t, c)
			var calls sync.WaitGroup
			for range 8 {
				calls.Go(func() { expect(t, tool.Call(t.Context(), writing(tt.content)), "done") })
			}
			synctest.Wait()
			if entered.Load() != tt.atOnce {
				t.Errorf("%s: %d ran at once, want %d", name, entered.Load(), tt.atOnce)
			}
			close(finish)
			calls.Wait()
		})
	}
}
