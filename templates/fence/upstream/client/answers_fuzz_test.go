package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/toolschema"
)

// event is a server-sent event. isWhole is false if the stream ended before its blank line.
type event struct {
	kind    string
	data    string
	id      string
	isWhole bool
}

var eventLineEnd = regexp.MustCompile("\r\n|\r|\n")

// eventsOf reads a whole stream at once, by the steps of the HTML standard. Like the client, it keeps only an id that fits in a header.
func eventsOf(stream string) []event {
	lines := eventLineEnd.Split(strings.TrimPrefix(stream, "\uFEFF"), -1)
	var events []event
	var next event
	for i, line := range lines {
		name, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch {
		case line == "" && i < len(lines)-1:
			next.isWhole = true
			events = append(events, next)
			next = event{id: next.id}
		case name == "data":
			next.data += value + "\n"
		case name == "event":
			next.kind = value
		case name == "id" && len(value) <= maxEventID && isPrintable(value):
			next.id = value
		}
	}
	return append(events, next)
}

// waitingCall is a call on a connection with an empty URL, so that no reply goes anywhere.
type waitingCall struct {
	conn     *Conn
	request  *request
	progress []Progress
}

func newWaitingCall(t *testing.T) *waitingCall {
	call := &waitingCall{conn: OverHTTP("", "", Options{})}
	t.Cleanup(call.conn.Close)
	call.request = call.conn.newRequest(methodCall)
	call.request.call.Progress = func(report Progress) { call.progress = append(call.progress, report) }
	call.conn.expect(call.request)
	return call
}

func (c *waitingCall) outcome() string {
	return fmt.Sprintf("the result %q, the error %v and the progress %v", c.request.result, c.request.err, c.progress)
}

// FuzzEvents requires that a stream gives a call what its events give it one by one, however the stream is split into reads.
func FuzzEvents(f *testing.F) {
	const progress = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"progress":1}}`
	const answer = `{"jsonrpc":"2.0","id":1,"result":{}}`
	f.Add("\uFEFFid: 1\r\nevent: message\r\ndata: " + progress + "\r\n\r\n: comment\nretry: 5\ndata\ndata:" + answer + "\r\r")
	f.Add("data: " + strings.Replace(answer, ",", ",\r\ndata: ", 1) + "\r\n\r\n")
	f.Add("event: other\ndata: " + answer + "\n\nid: 2\ndata: " + progress)
	f.Add("event: a name that is longer than the buffer\ndata: " + answer + "\n\n")
	f.Fuzz(func(t *testing.T, text string) {
		// A longer stream could be a flood, which the reader ends.
		if len(text) > bodyBuffer {
			return
		}
		want := newWaitingCall(t)
		lastID := ""
		for _, e := range eventsOf(text) {
			if want.request.isAnswered() {
				break
			}
			if e.isWhole {
				lastID = e.id
			}
			isComplete := e.isWhole || scan(tidy([]byte(e.data))).flaw == nil
			if isComplete && (e.kind == "" || e.kind == "message") {
				want.conn.receive([]byte(e.data))
			}
		}
		for _, size := range []int{16, bodyBuffer} {
			got := newWaitingCall(t)
			s := got.conn.transport.(*web).newStream(got.request)
			_ = s.readEvents(bufio.NewReaderSize(iotest.OneByteReader(strings.NewReader(text)), size)) // it fails if there is no answer
			if got.outcome() != want.outcome() {
				t.Errorf("a buffer of %d bytes gives %s, want %s", size, got.outcome(), want.outcome())
			}
			if size > maxEventID && s.lastEvent != lastID {
				t.Errorf("the stream would be resumed from %q, want %q", s.lastEvent, lastID)
			}
		}
	})
}

// pagedUpstream answers each request with its next page, and then with empty ones.
type pagedUpstream struct {
	transport
	conn  *Conn
	pages []string
}

func (u *pagedUpstream) send(_ context.Context, r *request) error {
	page := "{}"
	if len(u.pages) > 0 {
		page = u.pages[0]
		u.pages = u.pages[1:]
	}
	u.conn.receive(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"result":%s}`, r.id, page))
	if !json.Valid(r.body) || !r.isAnswered() {
		return fmt.Errorf("the request %q has no answer", r.body)
	}
	return nil
}

// decodeMember reports false if the object has a member of that name with another type.
func decodeMember[T any](object []byte, name string, into *T) bool {
	var members map[string]json.RawMessage
	return json.Unmarshal(object, &members) == nil && (members[name] == nil || json.Unmarshal(members[name], into) == nil)
}

// toolsOf reads the pages of a list with encoding/json. It reports false if one is malformed.
func toolsOf(pages []string) (map[string]json.RawMessage, bool) {
	definitions := map[string][]json.RawMessage{}
	for _, page := range pages {
		var entries []json.RawMessage
		var cursor string
		resultType := json.RawMessage(`"complete"`)
		text := []byte(page)
		ok := decodeMember(text, "tools", &entries) && decodeMember(text, "nextCursor", &cursor) && decodeMember(text, "resultType", &resultType)
		var completeness string
		if !ok || json.Unmarshal(resultType, &completeness) != nil || completeness != "complete" {
			return nil, false
		}
		for _, entry := range entries {
			var name string
			if decodeMember(entry, "name", &name) && name != "" {
				definitions[name] = append(definitions[name], entry)
			}
		}
		if cursor == "" {
			break
		}
	}
	tools := map[string]json.RawMessage{}
	for name, all := range definitions {
		if len(slices.CompactFunc(all, sameText)) == 1 {
			tools[name] = all[0]
		}
	}
	return tools, true
}

func sameText(a, b json.RawMessage) bool { return bytes.Equal(a, b) }

// FuzzToolList requires that two pages give the tools that encoding/json finds in them.
func FuzzToolList(f *testing.F) {
	f.Add(`{"tools":[{"name":"a","inputSchema":{}},{"name":"b"}],"nextCursor":"\"\n"}`, `{"tools":[{"name":"b"},{"n\u0061me":"a"}],"resultType":"complete"}`)
	f.Add(`{"tools":[null,1,{"Name":"a"},{"name":1},{"name":"\ud83d"}],"nextCursor":""}`, `{"tools":[{"name":"unread"}]}`)
	f.Add(`{"tools":null,"nextCursor":"2"}`, `{"tools":{}}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		pages := []string{first, second}
		for _, page := range pages {
			// JSON does not say which of two equal keys counts, and toolschema refuses them. FuzzStreams has the other flaws.
			_, err := toolschema.Decode(page)
			isPlain := strings.HasPrefix(page, "{") && utf8.ValidString(page) && !strings.ContainsAny(page, "\r\n")
			if err != nil || !isPlain || len(page) > maxTools || scan([]byte(`{"a":`+page+`}`)).flaw != nil {
				return
			}
		}
		c := newConn(Options{Revision: LastWithSessions})
		c.transport = &pagedUpstream{conn: c, pages: pages}
		c.agreed.Store(&agreement{revision: LastWithSessions})
		got, err := c.ListTools(t.Context())
		want, ok := toolsOf(pages)
		if ok != (err == nil) || !maps.EqualFunc(got, want, sameText) {
			t.Errorf("got %s and the error %v, want %s", got, err, want)
		}
	})
}
