package lsp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
)

func wantError(t *testing.T, response message, code int) {
	t.Helper()
	if response.Error == nil || response.Error.Code != code || response.Result != nil {
		t.Errorf("got the result %s and the error %+v, want the code %d", response.Result, response.Error, code)
	}
}

func TestTheOrderOfASession(t *testing.T) {
	e := connect(t)
	wantError(t, e.request("textDocument/hover", e.at("policy.hcl", position{})), -32002)
	e.open("policy.hcl", "too early")
	e.initialize("{}")
	wantError(t, e.request("initialize", object{}), -32600)
	if response := e.request("shutdown", nil); string(response.Result) != "null" {
		t.Errorf("shutdown gave %+v", response)
	}
	wantError(t, e.request("textDocument/hover", e.at("policy.hcl", position{})), -32600)
	e.notify("exit", nil)
	must(t, <-e.ended)
	if len(e.shown) > 0 || len(e.requests) > 0 {
		t.Errorf("got %+v and %+v", e.shown, e.requests)
	}
}

func TestExitNeedsShutdown(t *testing.T) {
	e := start(t, nil)
	e.notify("exit", nil)
	if err := <-e.ended; !errors.Is(err, ErrNoShutdown) {
		t.Errorf("got %v", err)
	}
}

func TestTheSessionEndsWithItsInputOrItsContext(t *testing.T) {
	e := start(t, nil)
	e.open("policy.hcl", "")
	must(t, e.input.Close())
	must(t, <-e.ended)
	e.expect("policy.hcl", "Missing server block")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	silent, _ := io.Pipe()
	defer silent.Close()
	if err := Serve(ctx, silent, io.Discard); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestABadMessageIsAnsweredAndTheSessionGoesOn(t *testing.T) {
	e := start(t, nil)
	for _, test := range []struct {
		body, id string
		code     int
	}{
		{body: ``, id: "null", code: -32700},
		{body: `{"id": 1, "method": `, id: "null", code: -32700},
		{body: strings.Repeat("[", 100_000), id: "null", code: -32700},
		{body: `[{"id": 1, "method": "shutdown"}]`, id: "null", code: -32600},
		{body: `null`, id: "null", code: -32600},
		{body: `{"id": 7}`, id: "7", code: -32600},
		{body: `{"id": 8, "method": 1}`, id: "8", code: -32600},
		{body: `{"id": "a", "method": "textDocument/rename"}`, id: `"a"`, code: -32601},
		{body: `{"id": 0, "method": "textDocument/hover"}`, id: "0", code: -32602},
		{body: `{"id": 9, "method": "textDocument/hover", "params": {"position": "top"}}`, id: "9", code: -32602},
		{body: `"` + strings.Repeat("a", int(maxMessage)) + `"`, id: "null", code: -32600},
	} {
		e.notify("$/unknown", nil)
		e.sendBody(test.body)
		response := e.receive()
		wantError(t, response, test.code)
		if string(response.ID) != test.id {
			t.Errorf("%.50s: got the id %s", test.body, response.ID)
		}
	}
	e.change("never-opened.policy.hcl", "x")
	e.notify("textDocument/didClose", e.about("never-opened.policy.hcl"))
	e.open("policy.hcl", "")
	e.expect("policy.hcl", "Missing server block")
}

func TestBrokenFramingEndsTheSessionWithItsCause(t *testing.T) {
	for input, want := range map[string]string{
		"hello\n":                                       "is not a header",
		"Content-Length: many\r\n\r\n":                  "is not a header",
		"Content-Length: -1\r\n\r\n":                    "no valid Content-Length",
		"Content-Type: text\r\n\r\n{}":                  "no valid Content-Length",
		"Content-Length: 2":                             "in the middle of a message",
		"Content-Length: 20\r\n\r\n{}":                  "in the middle of a message",
		"Content-Length: 9000000000000000000\r\n\r\n{}": "in the middle of a message",
		strings.Repeat("a", 1<<20):                      "too long",
	} {
		var out bytes.Buffer
		err := Serve(t.Context(), strings.NewReader(input), &out)
		if err == nil || !strings.Contains(err.Error(), want) || out.Len() > 0 {
			t.Errorf("%.50q: got %v and the output %q", input, err, out.String())
		}
	}
}

func TestOtherHeadersAndLetterCaseDoNotMatter(t *testing.T) {
	const body = `{"jsonrpc":"2.0","id":"é","method":"shutdown"}`
	input := fmt.Sprintf("content-length:%d\r\nContent-Type: application/vscode-jsonrpc; charset=utf-8\r\n\r\n%s", len(body), body)
	var out bytes.Buffer
	must(t, Serve(t.Context(), strings.NewReader(input), &out))
	const want = "Content-Length: 100\r\n\r\n" + `{"jsonrpc":"2.0","id":"é","error":{"code":-32002,"message":"the first request must be initialize"}}`
	if out.String() != want {
		t.Errorf("got %q", out.String())
	}
}

func beforeEachCheck(hook func()) func(*server) {
	return func(s *server) {
		check := s.check
		s.check = func(documents []*document) outcome {
			hook()
			return check(documents)
		}
	}
}

func TestEditsDuringACheckShareTheNextOne(t *testing.T) {
	var checks atomic.Int32
	release := make(chan struct{})
	e := connect(t, beforeEachCheck(func() {
		checks.Add(1)
		<-release
	}))
	e.initialize("{}")
	e.open("policy.hcl", "")
	for i := range 100 {
		e.change("policy.hcl", fmt.Sprintf("server \"s\" {\ninstructions = local.v%d\n}\n", i))
	}

	// The first check is still held up, and the request sees the last edit.
	var edits []textEdit
	e.call("textDocument/formatting", e.about("policy.hcl"), &edits)
	if len(edits) != 1 || edits[0].NewText != "  instructions = local.v99\n" {
		t.Errorf("got %+v", edits)
	}
	close(release)
	e.expect("policy.hcl", `Unknown local "v99"`)
	e.shutdown()
	if checks.Load() != 2 {
		t.Errorf("there were %d checks", checks.Load())
	}
}

func TestAPanicIsReportedAndTheSessionGoesOn(t *testing.T) {
	e := connect(t, func(s *server) {
		s.check = func([]*document) outcome { panic("in a check") }
		s.lastValid = nil // To write to it panics.
	})
	e.initialize("{}")
	e.open("policy.hcl", `server "s" {}`)
	if logged := <-e.incoming; logged.Method != "window/logMessage" || !strings.Contains(string(logged.Params), "in a check") {
		t.Errorf("got %s %s", logged.Method, logged.Params)
	}
	wantError(t, e.request("textDocument/hover", e.at("policy.hcl", position{})), -32603)
	e.shutdown()
}
