package remote_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// modernHeaders are those of a call to the tool, with the changes.
func modernHeaders(tool string, changes headers) headers {
	sent := headers{"Mcp-Protocol-Version": modern, "Mcp-Method": "tools/call", "Mcp-Name": tool}
	for name, value := range changes {
		sent[name] = value
	}
	return sent
}

var (
	modernRead  = callOf("read", `{"path":"note"},`+modernMeta)
	sessionRead = callOf("read", `{"path":"note"}`)
)

func TestWrongRequestsGetTheProtocolsErrors(t *testing.T) {
	t.Parallel()
	s := newService(t, policy.HTTP{}).start(t)
	session := s.open(t, "")["Mcp-Session-Id"]
	inSession := headers{"Mcp-Session-Id": session}
	for name, tt := range map[string]struct {
		body   string
		sent   headers
		status int
		want   string
	}{
		"no session":               {body: sessionRead, sent: headers{"Mcp-Protocol-Version": legacy}, status: 400, want: `"id":3,"error":{"code":-32600`},
		"no session, no version":   {body: ping, status: 400, want: `"id":2,"error":{"code":-32600`},
		"an older version header":  {body: modernRead, sent: modernHeaders("read", headers{"Mcp-Protocol-Version": legacy}), status: 400, want: `"id":3,"error":{"code":-32020`},
		"no version header":        {body: modernRead, sent: modernHeaders("read", headers{"Mcp-Protocol-Version": ""}), status: 400, want: "-32020"},
		"another name":             {body: modernRead, sent: modernHeaders("who", nil), status: 400, want: "-32020"},
		"an unknown version":       {body: strings.Replace(modernRead, modern, "1900-01-01", 1), sent: modernHeaders("read", headers{"Mcp-Protocol-Version": "1900-01-01"}), status: 400, want: `"supported":["` + modern},
		"no _meta":                 {body: sessionRead, sent: modernHeaders("read", nil), status: 400, want: "-32602"},
		"no JSON":                  {body: "hello", sent: inSession, status: 400, want: `{"jsonrpc":"2.0","error":{"code":-32700`},
		"no params":                {body: `{"jsonrpc":"2.0","id":4,"method":"tools/call"}`, sent: inSession, status: 400, want: `"id":4,"error":{"code":-32600`},
		"an unknown method":        {body: `{"jsonrpc":"2.0","id":4,"method":"tasks/list"}`, sent: inSession, status: 200, want: `"id":4,"error":{"code":-32601`},
		"an unknown modern method": {body: `{"jsonrpc":"2.0","id":4,"method":"tasks/list","params":{` + modernMeta + `}}`, sent: modernHeaders("", headers{"Mcp-Method": "tasks/list"}), status: 404, want: "-32601"},
		"an unknown notification":  {body: `{"jsonrpc":"2.0","method":"notifications/other"}`, sent: inSession, status: 202},
		"a second initialize":      {body: initialize, sent: inSession, status: 200, want: "-32600"},
		"a batch, too new":         {body: "[" + ping + "]", sent: headers{"Mcp-Session-Id": session, "Mcp-Protocol-Version": legacy}, status: 400, want: "-32600"},
		"a batch, lost session":    {body: "[" + ping + "]", sent: headers{"Mcp-Session-Id": "gone"}, status: 404},
		"nothing acceptable":       {body: initialize, sent: headers{"Accept": "text/html, text/event-stream;q=0"}, status: 406},
		"a form":                   {body: initialize, sent: headers{"Content-Type": "text/plain"}, status: 415},
	} {
		if got := s.post(t, tt.body, tt.sent); got.status != tt.status || !strings.Contains(got.body, tt.want) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestNearMissesAreServed(t *testing.T) {
	t.Parallel()
	s := newService(t, policy.HTTP{}).start(t)
	const events, plain = "text/event-stream", "application/json"
	for name, tt := range map[string]struct {
		sent                      headers
		slash, prefix, answeredAs string
	}{
		"events alone":      {sent: headers{"Accept": events}, answeredAs: events},
		"JSON alone":        {sent: headers{"Accept": plain}, answeredAs: plain},
		"no Accept":         {sent: headers{"Accept": ""}, answeredAs: events},
		"a version twice":   {sent: headers{"Mcp-Protocol-Version": modern + ", " + modern}, answeredAs: events},
		"an encoded name":   {sent: headers{"Mcp-Name": "=?base64?cmVhZA==?="}, answeredAs: events},
		"a Last-Event-ID":   {sent: headers{"Last-Event-ID": "7"}, answeredAs: events},
		"a trailing slash":  {slash: "/", answeredAs: events},
		"a byte order mark": {prefix: "\uFEFF", answeredAs: events},
	} {
		got := s.send(t, http.MethodPost, "/mcp"+tt.slash, strings.NewReader(tt.prefix+modernRead), modernHeaders("read", tt.sent))
		if got.status != 200 || got.header.Get("Content-Type") != tt.answeredAs || !strings.Contains(got.body, "hello") || json.Valid([]byte(got.body)) != (tt.answeredAs == plain) {
			t.Errorf("%s: %+v", name, got)
		}
	}
	got := s.post(t, strings.Replace(initialize, legacy, modern, 1), headers{"Mcp-Protocol-Version": modern})
	if !strings.Contains(got.body, `"protocolVersion":"`+legacy) || got.header.Get("Mcp-Session-Id") == "" {
		t.Errorf("initialize with the newest version in its header: %+v", got)
	}
}

func TestASessionThatAcceptsOnlyJSONCannotBeAsked(t *testing.T) {
	t.Parallel()
	s := newService(t, policy.HTTP{}).start(t)
	sent := headers{"Accept": "application/json"}
	opened := s.post(t, strings.Replace(initialize, `"capabilities":{}`, `"capabilities":{"elicitation":{}}`, 1), sent)
	sent["Mcp-Session-Id"] = opened.header.Get("Mcp-Session-Id")
	if got := s.post(t, callOf("ask", `{"path":"note","content":"x"}`), sent); !strings.Contains(got.body, "cannot ask") {
		t.Errorf("%+v", got)
	}
}

func TestABatchIsAnsweredWhole(t *testing.T) {
	t.Parallel()
	s := newService(t, policy.HTTP{}).start(t)
	sent := s.open(t, "")
	batch := "[" + ping + `,7,{"jsonrpc":"2.0","method":"notifications/initialized"},` + sessionRead + "]"
	if got := s.post(t, batch, sent); strings.Count(got.body, "data: ") != 3 || !strings.Contains(got.body, "hello") {
		t.Errorf("as events: %+v", got)
	}
	sent["Accept"] = "application/json"
	var answers []json.RawMessage
	if got := s.post(t, batch, sent); json.Unmarshal([]byte(got.body), &answers) != nil || len(answers) != 3 {
		t.Errorf("as JSON: %+v", got)
	}
}
