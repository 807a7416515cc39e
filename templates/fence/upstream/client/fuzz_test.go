package client

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var seeds = []string{
	`{"jsonrpc":"2.0","id":1,"result":{"a":[1,-2.5e3,true,null,{}],"resultType":"complete"}}`,
	`{"result":{"text":"\u00e9\n"},"jsonrpc":"2.0","id":1}`,
	`{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":"m"}}`,
	`{"jsonrpc":"2.0","id":"a","method":"ping"}`,
	`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"progress":1}}`,
	`{"jsonrpc":"2.0","id":1,"result":{"a":[1,]}}`,
	`{"a" 1}`, `{"a":1,}`, `{"a":[}]}`, `{1:2}`, `{"a"::1}`, `{"a":1 2}`, `{"a":01}`, `{"a"}`, `{}{}`, `{"\u00":1}`, "{\"a\":\"\xff\t\"}",
}

// FuzzScan compares the scanner with the standard library.
func FuzzScan(f *testing.F) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		text = tidy(text)
		m := scan(text)
		if errors.Is(m.flaw, errTooDeep) || errors.Is(m.flaw, errNotJSONRPC) {
			return
		}
		var members map[string]json.RawMessage
		isObject := json.Unmarshal(text, &members) == nil && members != nil
		if isObject != (m.flaw == nil) {
			t.Fatalf("it is an object: %t, but the flaw is %v", isObject, m.flaw)
		}
		found := map[string][]byte{"jsonrpc": m.version, "id": m.id, "method": m.method, "params": m.params, "result": m.result, "error": m.failure}
		for name, value := range found {
			if isObject && !bytes.Equal(value, members[name]) {
				t.Errorf("%s is %q, want %q", name, value, members[name])
			}
		}
	})
}

// FuzzStreams gives any bytes to both readers, and checks what Call promises of a result.
func FuzzStreams(f *testing.F) {
	for _, seed := range seeds {
		f.Add([]byte("junk\r\n" + seed + "\n"))
		f.Add([]byte(": c\nid: 1\r\ndata: " + strings.Replace(seed, ",", ",\ndata:", 1) + "\r\r"))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, asEvents := range []bool{false, true} {
			// The URL is empty, so no reply goes anywhere.
			c := OverHTTP("", "", Options{})
			r := c.newRequest(methodCall)
			r.call.Progress = func(Progress) {}
			c.expect(r)
			if asEvents {
				_ = c.transport.(*web).newStream(r).readEvents(bufio.NewReaderSize(iotest.HalfReader(bytes.NewReader(text)), 16))
			} else {
				_ = (&pipes{conn: c, stdout: io.NopCloser(bytes.NewReader(text))}).read()
			}
			c.Close()
			if !r.isAnswered() || r.err != nil {
				continue
			}
			isObject := json.Valid(r.result) && r.result[0] == '{'
			if !isObject || !utf8.Valid(r.result) || bytes.ContainsAny(r.result, "\r\n") || policy.NestsTooDeep(r.result) {
				t.Errorf("the result is %q", r.result)
			}
		}
	})
}
