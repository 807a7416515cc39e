package serve

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
)

func TestTheSessionSurvives(t *testing.T) {
	long := writing(strings.Repeat("x", 300<<10))
	nested := func(levels int) string {
		return `{"jsonrpc":"2.0","id":1,"method":"ping","x":` + strings.Repeat("[", levels-1) + `"[{"` + strings.Repeat("]", levels-1) + "}"
	}
	for name, tt := range map[string]struct{ line, id, want string }{
		"text":             {"hello", "", "-32700"},
		"half a message":   {`{"jsonrpc":"2.0","id":1`, "", "-32700"},
		"deep nesting":     {request("1", strings.Repeat("[", 50_000)+strings.Repeat("]", 50_000)), "", "-32700"},
		"101 levels":       {nested(101), "1", "at most 100 levels"},
		"100 levels":       {nested(100), "1", `"result"`},
		"no version":       {`{"id":1,"method":"ping"}`, "1", "-32600"},
		"a number":         {`7`, "", "-32600"},
		"an empty batch":   {`[]`, "", "-32600"},
		"too long":         {request(`"a"`, long), `"a"`, "Refused (limit)"},
		"too long, id end": {`{"method":"tools/call","params":` + long + `,"jsonrpc":"2.0","id":5}`, "5", "Refused (limit)"},
		"no params":        {`{"jsonrpc":"2.0","id":1,"method":"tools/call"}`, "1", `"error"`},
		"null arguments":   {request("1", "null"), "1", `Refused (argument): \"path\" is required`},
		"an unknown key":   {request("1", `{"PATH":"a","content":""}`), "1", "is not a parameter"},
		"a key twice":      {request("1", `{"path":"a","path":".env","content":""}`), "1", "is given twice"},
		"a panic":          {request("1", writing("panic")), "1", "Error: the tool failed"},
		"a null id":        {`{"jsonrpc":"2.0","id":null,"method":"ping"}`, "", "-32600"},
		"a large id":       {request("9007199254740993", writing("")), "9007199254740993", "done"},
		"a large _meta":    {`{"jsonrpc":"2.0","id":1,"method":"ping","params":{"_meta":{"x":[` + strings.Repeat("1,", 6000) + `1]}}}`, "1", "Refused (limit)"},
		"a BOM and a CR":   {"\uFEFF" + request("1", writing("")) + "\r", "1", "done"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t).start()
			r.send(tt.line)
			var answer struct{ ID json.RawMessage }
			must(t, json.Unmarshal([]byte(r.expect(tt.want)), &answer))
			if string(answer.ID) != tt.id {
				t.Errorf("the id is %q, want %q", answer.ID, tt.id)
			}
			r.send(request("2", writing("")))
			r.expect(`"id":2`, "done", `"resultType":"complete"`)
		})
	}
}

func TestCallsInFlightAreAnsweredAtTheEnd(t *testing.T) {
	for _, end := range []func(*rig){func(r *rig) { r.stdin.Close() }, func(r *rig) { r.stop() }} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t).start()
			r.send(request("1", writing("wait")))
			synctest.Wait()
			end(r)
			synctest.Wait()
			close(r.release)
			r.expect(`"id":1`, "done")
			r.expectEnd()
		})
	}
}

func TestACancelledCallStopsAndIsNotAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t).start()
		r.send(request("1", writing("wait")))
		r.send(request("1", writing("")))
		r.expect("still running")
		r.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
		r.stdin.Close()
		r.expectEnd()
	})
}

func TestABatchGetsOneAnswer(t *testing.T) {
	r := newRig(t).start()
	r.send("[" + request("1", writing("")) + `,{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":9}},7,` + request("2", "{}") + "]")
	var answers []json.RawMessage
	must(t, json.Unmarshal([]byte(r.expect(`"id":1`, `"id":2`, "-32600")), &answers))
	if len(answers) != 3 {
		t.Errorf("%d answers", len(answers))
	}
}

func TestReadingPausesWhileTooMuchIsUnanswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t).start()
		sent := make(chan struct{}, 20)
		go func() {
			for i := range cap(sent) {
				r.send(request(fmt.Sprint(i), writing("wait"), `"padding":"`+strings.Repeat("x", 100<<10)+`"`))
				sent <- struct{}{}
			}
		}()
		synctest.Wait()
		if len(sent) > 2*maxRequests {
			t.Errorf("it took in %d large requests", len(sent))
		}
		close(r.release)
		for range cap(sent) {
			r.expect("done")
		}
	})
}

// After any input, the server must write only JSON, answer the next call and stop without an error.
func FuzzStdio(f *testing.F) {
	for _, seed := range []string{
		request("1", writing("")), "[" + request("1", "null") + "," + request("1", "{}") + "]", "\xff\n{", `{"jsonrpc":"2.0","id":1,"result":{}}`,
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{}}}`,
		`{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},` + modernMeta + `}}`,
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`,
		request("1.5", writing(""), `"requestState":"x","inputResponses":{"approval":null}`),
	} {
		f.Add(seed)
	}
	r := newRig(f)
	close(r.release)
	f.Fuzz(func(t *testing.T, input string) {
		var output bytes.Buffer
		must(t, r.Run(t.Context(), r.host(strings.NewReader(input+"\n"+request(`"the last"`, writing(""))), &output)))
		for line := range bytes.Lines(output.Bytes()) {
			if !json.Valid(line) {
				t.Errorf("not JSON: %s", line)
			}
		}
		if !strings.Contains(output.String(), `"id":"the last"`) {
			t.Errorf("the last call got no answer: %s", &output)
		}
	})
}
