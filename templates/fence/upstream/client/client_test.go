package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/templates/fence/upstream/upstreamtest"
)

func TestMessagesSent(t *testing.T) {
	const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},` +
		`"io.modelcontextprotocol/clientInfo":{"name":"test","version":"1"}`
	want := map[string][]string{
		Modern: {
			`{"jsonrpc":"2.0","id":1,"method":"server/discover","params":{` + meta + `}}}`,
			`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{` + meta + `},"name":"count","arguments":{}}}`,
			`{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{` + meta + `,"progressToken":3},"name":"echo","arguments":{"text":"a"}}}`,
		},
		LastWithSessions: {
			`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`,
			`{"jsonrpc":"2.0","method":"notifications/initialized"}`,
			`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"count","arguments":{}}}`,
			`{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"_meta":{"progressToken":3},"name":"echo","arguments":{"text":"a"}}}`,
		},
	}
	onEachRoute(t, func(t *testing.T, r route, c *Conn, mock *upstreamtest.Server) {
		textOf(t, c, "count", "")
		must(c.Call(testContext(t), Call{Name: "echo", Arguments: []byte("{\r\n  \"text\": \"a\"\n}"), Progress: func(Progress) {}}))
		if diff := cmp.Diff(want[r.revision], mock.Received()); diff != "" {
			t.Error(diff)
		}
		if c.Revision() != r.revision {
			t.Errorf("agreed on %q", c.Revision())
		}
	})
}

func TestNothingIsLost(t *testing.T) {
	onEachRoute(t, func(t *testing.T, _ route, c *Conn, _ *upstreamtest.Server) {
		const exact = `{"z":9007199254740993,"a":[1.0,1e400,"<\u00e9é>"], "content":[{"type":"new"}]}`
		if got := textOf(t, c, "arguments", exact); got != exact {
			t.Errorf("the upstream got %s", got)
		}
		result := must(call(t, c, "raw", object("result", exact)))
		large := strings.Repeat("é\"\n", 300_000)
		if textOf(t, c, "echo", object("text", large)) != large {
			t.Error("a large text was changed")
		}
		// This comes last, since a later call must not overwrite an earlier result.
		if string(result) != exact {
			t.Errorf("the caller got %s", result)
		}
	})
}

func TestOpen(t *testing.T) {
	for _, test := range []struct {
		name   string
		ask    string
		mock   upstreamtest.Options
		agreed string
	}{
		{name: "oldest", ask: LastWithSessions, mock: upstreamtest.Options{Revision: "2024-11-05"}, agreed: "2024-11-05"},
		{name: "newer than asked", ask: "2025-03-26", mock: upstreamtest.Options{Revision: "2025-06-18"}, agreed: "2025-06-18"},
		{name: "never probed", ask: LastWithSessions, mock: upstreamtest.Options{Era: upstreamtest.OldExits}, agreed: LastWithSessions},
		{name: "unknown answer", ask: LastWithSessions, mock: upstreamtest.Options{Revision: "PRIVATE"}},
		{name: "modern answer to initialize", ask: LastWithSessions, mock: upstreamtest.Options{Revision: Modern}},
		{name: "unknown option", ask: "2020-01-01"},
		{name: "no fallback", ask: Modern, mock: upstreamtest.Options{Era: upstreamtest.Old}},
		{name: "exits", ask: Modern, mock: upstreamtest.Options{Era: upstreamtest.OldExits}},
		{name: "only modern", ask: LastWithSessions, mock: upstreamtest.Options{Era: upstreamtest.Modern}},
	} {
		for _, overHTTP := range []bool{false, true} {
			t.Run(fmt.Sprint(test.name, " ", overHTTP), func(t *testing.T) {
				c, _ := route{revision: test.ask, http: overHTTP}.connect(t, test.mock)
				err := c.Open(testContext(t))
				if c.Revision() != test.agreed || (err == nil) != (test.agreed != "") || strings.Contains(fmt.Sprint(err), "PRIVATE") {
					t.Fatalf("agreed on %q, with the error %v", c.Revision(), err)
				}
				if _, err := call(t, c, "count", ""); (err == nil) != (test.agreed != "") {
					t.Errorf("a call gave %v", err)
				}
			})
		}
	}
}

func TestErrorAnswer(t *testing.T) {
	onEachRoute(t, func(t *testing.T, _ route, c *Conn, _ *upstreamtest.Server) {
		text := strings.Repeat("PRIVATE", 10_000)
		_, err := call(t, c, "fail", object("text", text))
		got, is := errors.AsType[*RPCError](err)
		if !is || got.Code != -32000 || got.Message != text || strings.Contains(err.Error(), "PRIVATE") {
			t.Errorf("got %.100v", err)
		}
	})
}

func TestProgressGoesToItsOwnCall(t *testing.T) {
	onEachRoute(t, func(t *testing.T, _ route, c *Conn, _ *upstreamtest.Server) {
		var calls sync.WaitGroup
		for i := range 20 {
			calls.Go(func() {
				name := fmt.Sprint("call ", i)
				var got []Progress
				_, err := c.Call(testContext(t), Call{
					Name:      "progress",
					Arguments: fmt.Appendf(nil, `{"steps":2,"text":%q}`, name),
					Progress:  func(p Progress) { got = append(got, p) },
				})
				want := []Progress{{Done: 1, Total: 2, Message: name}, {Done: 2, Total: 2, Message: name}}
				if err != nil || !slices.Equal(got, want) {
					t.Errorf("%s got %v and %v", name, got, err)
				}
			})
		}
		calls.Wait()
	})
}

func TestCancellation(t *testing.T) {
	onEachRoute(t, func(t *testing.T, r route, c *Conn, mock *upstreamtest.Server) {
		keptCtx, cancelKept := context.WithCancel(testContext(t))
		kept := startUntilProgress(keptCtx, t, c, "hang", `{"label":"first"}`)
		ctx, cancel := context.WithCancel(testContext(t))
		dropped := startUntilProgress(ctx, t, c, "hang", `{"label":"second"}`)
		cancel()
		wantError(t, (<-dropped).err, context.Canceled)
		eventually(t, "the second call was cancelled", func() bool { return slices.Equal(mock.Cancelled(), []string{"second"}) })
		if got := textOf(t, c, "count", ""); got != "1" {
			t.Errorf("a later call gave %q", got)
		}
		cancelKept()
		wantError(t, (<-kept).err, context.Canceled)
		eventually(t, "both were cancelled", func() bool { return len(mock.Cancelled()) == 2 })
		wasTold := strings.Contains(strings.Join(mock.Received(), ""), "notifications/cancelled")
		if wasTold == (r.http && r.revision == Modern) {
			t.Errorf("a notification was sent: %t", wasTold)
		}
	})
}

func TestEndedContextSendsNothing(t *testing.T) {
	onEachRoute(t, func(t *testing.T, _ route, c *Conn, _ *upstreamtest.Server) {
		ctx, cancel := context.WithCancel(testContext(t))
		cancel()
		for range 20 {
			_, err := c.Call(ctx, Call{Name: "count"})
			wantError(t, err, context.Canceled)
		}
		if got := textOf(t, c, "count", ""); got != "1" {
			t.Errorf("the count is %s", got)
		}
	})
}

func TestClose(t *testing.T) {
	for _, r := range routes[:4] {
		t.Run(r.name, func(t *testing.T) {
			c, _ := r.connect(t, upstreamtest.Options{})
			running := startUntilProgress(testContext(t), t, open(t, c), "hang", "")
			c.Close()
			wantTaken(t, (<-running).err)
			wantEnded(t, c, errClosed)
			_, err := call(t, c, "count", "")
			wantError(t, err, ErrNotSent)
		})
	}
}

func TestRequestsOfTheUpstream(t *testing.T) {
	onEachRoute(t, func(t *testing.T, r route, c *Conn, _ *upstreamtest.Server) {
		if r.revision == Modern {
			_, err := call(t, c, "ask", "")
			wantError(t, err, errInputRequired)
			return
		}
		const refusal = `{"jsonrpc":"2.0","id":"ask-%d","error":{"code":-32601,"message":"Method not found"}}`
		if got := textOf(t, c, "ask", ""); got != fmt.Sprintf(refusal+"\n"+refusal+"\n"+refusal, 1, 2, 3) {
			t.Errorf("the upstream got %s", got)
		}
		if got := textOf(t, c, "ask", `{"method":"ping"}`); got != `{"jsonrpc":"2.0","id":"ask-4","result":{}}` {
			t.Errorf("a ping got %s", got)
		}
	})
}

func TestMalformedAnswerFailsOnlyItsCall(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) }
	const head = `{"jsonrpc":"2.0","id":$ID`
	want := map[string]error{
		head + `,"result":"PRIVATE"}`:                       errNotObject,
		head + `,"result":[]}`:                              errNotObject,
		head + `,"result":null}`:                            errResultOrError,
		head + `}`:                                          errResultOrError,
		head + `,"result":{},"error":{"code":1}}`:           errResultOrError,
		head + `,"error":"PRIVATE"}`:                        errBadError,
		head + `,"error":{"message":"PRIVATE"}}`:            errBadError,
		head + `,"result":{"text":"PRIVATE`:                 errNotJSON,
		head + `,"result":{}} PRIVATE`:                      errNotJSON,
		head + `,"result":{},"result":{}}`:                  errNotJSONRPC,
		`{"id":$ID,"result":{}}`:                            errNotJSONRPC,
		`{"result":{"a":NaN},"jsonrpc":"2.0","id":$ID}`:     errNotJSON,
		head + `,"result":` + nested(100) + `}`:             errTooDeep,
		`{"result":` + nested(100_000) + `,"id":$ID}`:       errTooDeep,
		head + `,"result":{"resultType":"PRIVATE"}}`:        errIncomplete,
		head + `,"result":{"result\u0054ype":["task"]}}`:    errIncomplete,
		head + `,"result":` + nested(99) + `}`:              nil,
		head + `,"result":{"a":{"resultType":"other"}}}`:    nil,
		head + `,"result":{"a":"resultType"},"error":null}`: nil,
	}
	onEachRoute(t, func(t *testing.T, _ route, c *Conn, _ *upstreamtest.Server) {
		for line, wanted := range want {
			_, err := call(t, c, "nonsense", object("line", line))
			if !errors.Is(err, wanted) || strings.Contains(fmt.Sprint(err), "PRIVATE") {
				t.Errorf("%.80s: got %v, want %v", line, err, wanted)
			}
		}
	})
}

func TestSizeLimit(t *testing.T) {
	onEachRoute(t, func(t *testing.T, r route, c *Conn, _ *upstreamtest.Server) {
		envelope := len(`{"jsonrpc":"2.0","id":2,"result":{"content":[{"type":"text","text":""}]}}`)
		if r.revision == Modern {
			envelope += len(`,"resultType":"complete"`)
		}
		must(call(t, c, "huge", fmt.Sprintf(`{"bytes":%d}`, 16<<20-envelope)))
		_, err := call(t, c, "huge", fmt.Sprintf(`{"bytes":%d}`, 16<<20-envelope+1))
		wantError(t, err, errTooLarge)
		if (c.Err() == nil) != r.http {
			t.Errorf("the connection's error is %v", c.Err())
		}
		eventually(t, "the room was empty", func() bool { return len(c.options.Room.places) == 0 })
	})
}

func TestFlood(t *testing.T) {
	for _, r := range []route{routes[1], routes[3]} {
		for _, kind := range []string{"junk", "blank", "notifications", "progress", "requests"} {
			t.Run(r.name+" "+kind, func(t *testing.T) {
				c, _ := r.connect(t, upstreamtest.Options{})
				_, err := call(t, open(t, c), "flood", object("kind", kind))
				wantError(t, err, errFlood)
			})
		}
	}
}

func TestCrashIsNotRepeated(t *testing.T) {
	onEachRoute(t, func(t *testing.T, _ route, c *Conn, mock *upstreamtest.Server) {
		_, err := call(t, c, "crash", "")
		wantTaken(t, err)
		if count := strings.Count(strings.Join(mock.Received(), ""), `"crash"`); count != 1 {
			t.Errorf("the call was sent %d times", count)
		}
	})
}

func TestListTools(t *testing.T) {
	for _, r := range routes {
		t.Run(r.name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "tools.json")
			list := `[{"name":"a","n":9007199254740993},null,{"name":"twice","v":1},{"name":7},{"name":"b"},{"name":"twice","v":2},{"name":"b"}]`
			if err := os.WriteFile(file, []byte(list), 0o600); err != nil {
				t.Fatal(err)
			}
			c, _ := r.connect(t, upstreamtest.Options{ToolsFile: file, PageSize: 2})
			tools := must(open(t, c).ListTools(testContext(t)))
			if len(tools) != 2 || string(tools["a"]) != `{"name":"a","n":9007199254740993}` || string(tools["b"]) != `{"name":"b"}` {
				t.Errorf("got %s", tools)
			}
			if c.ToolsChanged() {
				t.Error("a change was seen before one was announced")
			}
			textOf(t, c, "announce", "")
			if err := os.Rename(file, file+".away"); err != nil {
				t.Fatal(err)
			}
			if _, err := c.ListTools(testContext(t)); err == nil || !c.ToolsChanged() {
				t.Errorf("a listing that gave %v lost the change", err)
			}
			if err := os.Rename(file+".away", file); err != nil {
				t.Fatal(err)
			}
			must(c.ListTools(testContext(t)))
			if c.ToolsChanged() {
				t.Error("a listing did not clear the change")
			}
		})
	}
}

func TestListIsBounded(t *testing.T) {
	for _, test := range []struct {
		name  string
		page  string
		pages int
	}{
		{name: "pages", page: `{"tools":[],"nextCursor":"more"}`, pages: 1000},
		{name: "tools", page: `{"tools":[` + strings.Repeat("0,", 3999) + `0],"nextCursor":"more"}`, pages: 3},
		{name: "bytes", page: `{"tools":["` + strings.Repeat("x", 6<<20) + `"],"nextCursor":"more"}`, pages: 3},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newScript(t, nil)
			pages := make(chan int)
			go func() {
				count := 0
				for s.read() != "" {
					s.write(answer(count+2, test.page))
					count++
				}
				pages <- count
			}()
			_, err := s.conn.ListTools(testContext(t))
			wantError(t, err, errLongList)
			s.conn.Close()
			if got := <-pages; got != test.pages {
				t.Errorf("%d pages were read", got)
			}
		})
	}
}

func TestEmptyCursor(t *testing.T) {
	s := newScript(t, nil)
	go func() {
		s.read()
		s.write(answer(2, `{"tools":[{"name":"a"}],"nextCursor":""}`))
		if strings.Contains(s.read(), `"cursor":""`) {
			s.write(answer(3, `{"tools":[{"name":"b"}],"nextCursor":""}`))
		}
	}()
	if tools := must(s.conn.ListTools(testContext(t))); len(tools) != 2 {
		t.Errorf("got %s", tools)
	}
}

func TestASmallResultDoesNotKeepALargeMessageInMemory(t *testing.T) {
	padding := strings.Repeat(" ", smallMessage)
	for _, line := range []string{
		`{"jsonrpc":"2.0","id":1,"result":{},"other":"` + padding + `"}`,
		`{"jsonrpc":"2.0","id":1,"result":{}}` + padding,
	} {
		c := newConn(Options{})
		r := c.newRequest(methodCall)
		c.expect(r)
		message := []byte(line)
		c.receive(message)
		clear(message)
		if string(r.result) != "{}" {
			t.Errorf("the result is a part of the message: %q", r.result)
		}
	}
}
