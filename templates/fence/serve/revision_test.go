package serve

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func initializeIn(revision string) string {
	return `{"jsonrpc":"2.0","id":"hello","method":"initialize","params":{"protocolVersion":"` + revision + `","capabilities":{"elicitation":{}},"clientInfo":{"name":"test","version":"1"}}}`
}

// sessionRequest is like request, but in the session's revision.
func sessionRequest(id, arguments string, more ...string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{` + strings.Join(append(more, `"name":"write"`), ",") + `,"arguments":` + arguments + `}}`
}

const approval = `{"jsonrpc":"2.0","id":1,"result":{"action":"accept","content":{"confirm":true}}}`

// returning makes the tool return the same result for every call.
func (r *rig) returning(result guard.Result) *rig {
	r.Tools["write"] = guard.Plain(func(context.Context, *guard.Call) (guard.Result, error) { return result, nil })
	return r
}

func TestASessionAsksInTheRevisionThatWasAgreed(t *testing.T) {
	for _, asked := range []string{ModernProtocol, "2099-01-01", "1999-01-01"} {
		r := newAskingRig(t).start()
		r.send(initializeIn(asked))
		r.expect(`"protocolVersion":"` + legacyProtocol + `"`)
		r.send(sessionRequest("7", writing("")))
		if question := r.expect(); !strings.Contains(question, `"id":1,"method":"elicitation/create"`) {
			t.Fatalf("%s: got %s", asked, question)
		}
		r.send(approval)
		if reply := r.expect(`"id":7`, "done"); strings.Contains(reply, "resultType") {
			t.Errorf("%s: got %s", asked, reply)
		}
	}
}

func TestAModernCallAsksByReturningEvenInASession(t *testing.T) {
	r := newAskingRig(t).start()
	r.send(initializeIn(legacyProtocol))
	r.expect(`"result"`)
	r.send(request("7", writing("")))
	r.expect(`"id":7`, `"resultType":"input_required"`)
}

func TestAResultHoldsOnlyWhatItsRevisionHas(t *testing.T) {
	audio := guard.Result{Media: &guard.Media{MIMEType: "audio/mpeg", URI: "file:///a.mp3", Data: []byte("ID3")}}
	typed := guard.Result{Text: `{"n":1}`, Structured: true}
	for _, tt := range []struct {
		revision string
		result   guard.Result
		want     string
	}{
		{revision: "2024-11-05", result: audio, want: `{"content":[{"type":"resource","resource":{"uri":"file:///a.mp3","mimeType":"audio/mpeg","blob":"SUQz"}}]}`},
		{revision: "2025-03-26", result: audio, want: `{"content":[{"type":"audio","mimeType":"audio/mpeg","data":"SUQz"}]}`},
		{revision: "2025-03-26", result: typed, want: `{"content":[{"type":"text","text":"{\"n\":1}"}]}`},
		{revision: "2025-06-18", result: typed, want: `{"content":[{"type":"text","text":"{\"n\":1}"}],"structuredContent":{"n":1}}`},
	} {
		r := newRig(t).returning(tt.result).start()
		r.send(initializeIn(tt.revision))
		r.expect(tt.revision)
		r.send(sessionRequest("1", writing("")))
		r.expect(`"result":` + tt.want + "}")
	}
}

func TestAListHoldsOnlyWhatItsRevisionHas(t *testing.T) {
	for revision, typed := range map[string]bool{"2025-03-26": false, "2025-06-18": true} {
		r := newRig(t)
		r.Policy.Tools[0].Builtin = ""
		r.Policy.Tools[0].Handler = &policy.Handler{Output: []policy.Param{{Name: "n", Type: policy.TypeInteger}}}
		r.start().send(initializeIn(revision))
		r.expect(revision)
		r.send(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
		if list := r.expect(`"name":"write"`); strings.Contains(list, "outputSchema") != typed || strings.Contains(list, "ttlMs") {
			t.Errorf("%s: got %s", revision, list)
		}
	}
}

func TestInitializeMayFollowModernRequests(t *testing.T) {
	for _, method := range []string{"server/discover", "tools/list"} {
		synctest.Test(t, func(t *testing.T) {
			r := newAskingRig(t)
			r.Policy.Instructions = "Be brief."
			r.start().send(`{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":{` + modernMeta + `}}`)
			r.expect(`"resultType":"complete"`, `"ttlMs":0`, `"cacheScope"`)
			r.send(initializeIn("2025-06-18"))
			r.expect(`"protocolVersion":"2025-06-18"`, `"instructions":"Be brief."`)
			r.send(sessionRequest("7", writing("")))
			r.expect("elicitation/create")
			r.send(approval)
			r.expect(`"id":7`, "done")
			r.send(initializeIn("2025-06-18"))
			r.expect("-32600", "duplicate")
			r.stdin.Close()
			r.expectEnd()
		})
	}
}

func TestACallInFlightOutlivesTheFallbackToInitialize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t).start()
		r.send(request("1", writing("wait")))
		synctest.Wait()
		r.send(initializeIn(legacyProtocol))
		r.expect(`"result"`)
		r.stdin.Close()
		close(r.release)
		r.expect(`"id":1`, "done")
		r.expectEnd()
	})
}

func TestARequestNamesItsRevisionOrHasASession(t *testing.T) {
	r := newRig(t).start()
	r.send(request("1", writing("")))
	r.expect("done")
	r.send(sessionRequest("2", writing("")))
	r.expect(`"id":2`, "-32602")
	r.send(strings.Replace(request("3", writing("")), ModernProtocol, "1900-01-01", 1))
	r.expect(`"id":3`, "-32022", `"requested":"1900-01-01"`, `"supported":["`+ModernProtocol)
}
