package serve

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// largeImage returns a result so large that only a few fit in the guard's budget for replies.
func largeImage() guard.Result {
	return guard.Result{Media: &guard.Media{MIMEType: "image/png", Data: make([]byte, guard.MaxWhole)}}
}

func TestAReplyThatIsCancelledGivesItsMemoryBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t).returning(largeImage()).start()
		r.send(request("0", writing("")))
		// The first reply is stuck in stdout, so each of these is cancelled while it waits for its turn.
		for range 8 {
			synctest.Wait()
			r.send(request("1", writing("")))
			synctest.Wait()
			r.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
		}
		synctest.Wait()
		r.send(request("2", writing("")))
		r.expect(`"id":0`, `"image"`)
		r.expect(`"id":2`, `"image"`)
	})
}

func TestABatchOfLargeRepliesIsAnsweredInParts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t).returning(largeImage()).start()
		var calls []string
		for id := range 6 {
			calls = append(calls, request(fmt.Sprint(id), writing("")))
		}
		r.send("[" + strings.Join(calls, ",") + "]")
		for answered := 0; answered < len(calls); {
			line := r.expect(`[{"jsonrpc"`, `"image"`)
			if len(line) > 16<<20 || !json.Valid([]byte(line)) {
				t.Fatalf("a line of %d bytes: %.100s", len(line), line)
			}
			answered += strings.Count(line, `"image"`)
		}
	})
}

func TestALongTextArrivesUnchanged(t *testing.T) {
	text := strings.Repeat("é😀\"\\\n\x00<\u2028x", 20_000)
	r := newRig(t).returning(guard.Text(text + "\xff"))
	r.Policy.Tools[0].MaxResult = policy.MiB
	r.start().send(request("1", writing("")))
	var response struct{ Result mcp.CallToolResult }
	must(t, json.Unmarshal([]byte(r.expect(`\ufffd`)), &response))
	if response.Result.Content[0].(*mcp.TextContent).Text != text+"\uFFFD" {
		t.Error("the text changed")
	}
}

func TestAStoppedServerDoesNotWaitForAStdoutThatIsNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t).start()
		r.send(request("1", writing("")))
		r.send(request("2", writing("wait")))
		synctest.Wait()
		stopped := time.Now()
		r.stop()
		must(t, r.ended())
		if waited := time.Since(stopped); waited > 10*time.Second {
			t.Errorf("it waited for %s", waited)
		}
	})
}

func TestAStoppingServerTakesNoNewCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t).start()
		r.send(request("1", writing("wait")))
		synctest.Wait()
		r.stop()
		time.Sleep(time.Minute)
		r.send(request("2", writing("")))
		r.expect(`"id":2`, "stopping")
		close(r.release)
		r.expect(`"id":1`, "done")
		r.expectEnd()
	})
}

func TestAStderrThatIsNotReadHangsNoCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		unread, stderr := io.Pipe()
		defer unread.Close()
		var output strings.Builder
		host := r.host(strings.NewReader(request("1", writing("panic"))), &output)
		host.Stderr = stderr
		must(t, r.Run(context.Background(), host))
		if !strings.Contains(output.String(), "the tool failed") {
			t.Errorf("got %s", &output)
		}
	})
}
