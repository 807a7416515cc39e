// Package upstreamtest has a mock MCP server whose tools can misbehave, for tests of upstreams. No server links it.
//
// It runs on a reader and a writer ([Server.Serve]), as an http.Handler, or as a child ([Main]). It shares
// no code with package client, so that a fault in one is not hidden by the same fault in the other.
// It does not check arguments against its schemas, and it does not confine its file tools.
package upstreamtest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
)

const (
	modernRevision = "2026-07-28"
	oldRevision    = "2025-11-25"
)

// Era says which revisions of MCP a server speaks.
type Era string

// The eras. The three old ones differ in what they do at server/discover.
const (
	Both   Era = "both"
	Modern Era = "modern"
	// Old answers it with an error.
	Old        Era = "old"
	OldExits   Era = "old-exits"
	OldIgnores Era = "old-ignores"
)

// Options configure a server. The zero value is a server of both eras.
type Options struct {
	Era Era
	// Revision is the answer to initialize. It defaults to 2025-11-25.
	Revision string
	// ToolsFile names a file that is read at each tools/list. It holds a JSON array of tools, or an
	// object with that array as "tools". A tool that the mock does not have behaves like "arguments".
	ToolsFile string
	// PageSize is the most tools on a page of tools/list. 0 means all.
	PageSize int
	// RecordFile names a file to which each message that is received is added as a line.
	RecordFile string
	// Token is the bearer token that is required over HTTP, if it is not empty.
	Token string
	// JSON makes a response over HTTP a JSON body, unless something is sent before the answer. Otherwise all are event streams.
	JSON bool
}

// Server is a mock MCP server.
type Server struct {
	options Options

	mu        sync.Mutex
	received  []string
	cancelled []string
	sessions  map[string]*session
}

// New returns a server.
func New(options Options) *Server {
	if options.Era == "" {
		options.Era = Both
	}
	if options.Revision == "" {
		options.Revision = oldRevision
	}
	return &Server{options: options, sessions: map[string]*session{}}
}

// Received returns every message so far, exactly as it came.
func (s *Server) Received() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.received)
}

// Cancelled returns the labels of the calls of "hang" that have been cancelled.
func (s *Server) Cancelled() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]string{}, s.cancelled...)
}

// record keeps a message. It keeps only the first ones in memory, so that a benchmark does not fill it.
func (s *Server) record(text []byte) {
	const kept = 1000
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.received) < kept {
		s.received = append(s.received, string(text))
	}
	if s.options.RecordFile != "" {
		appendLine(s.options.RecordFile, string(text))
	}
}

func appendLine(path, line string) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		fmt.Fprintln(os.Stderr, "mock:", err)
		return
	}
	defer file.Close()
	fmt.Fprintln(file, line)
}

// message is any JSON-RPC message from the client.
type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Meta struct {
			Revision      string          `json:"io.modelcontextprotocol/protocolVersion"`
			ProgressToken json.RawMessage `json:"progressToken"`
		} `json:"_meta"`
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
		Cursor    string          `json:"cursor"`
		RequestID json.RawMessage `json:"requestId"`
	} `json:"params"`

	text []byte
}

func (s *Server) decode(text []byte) (*message, error) {
	s.record(text)
	m := &message{text: text}
	return m, json.Unmarshal(text, m)
}

func (m *message) isModern() bool { return m.Params.Meta.Revision != "" }

func (m *message) isRequest() bool { return m.Method != "" && m.ID != nil }

// output is where the messages for one request go.
type output interface {
	// send writes one message.
	send(text string, isAnswer bool) error
	// crash breaks the connection.
	crash()
}

// exchange is one request that is being handled.
type exchange struct {
	*message
	ctx     context.Context
	server  *Server
	session *session
	out     output
}

// answer sends a result, which is an object of the members.
func (e *exchange) answer(members string) {
	if e.isModern() && members != "" {
		members += ","
	}
	if e.isModern() {
		members += `"resultType":"complete"`
	}
	e.answerRaw("{" + members + "}")
}

func (e *exchange) answerRaw(result string) {
	_ = e.out.send(`{"jsonrpc":"2.0","id":`+string(e.ID)+`,"result":`+result+`}`, true) // A client may leave.
}

func (e *exchange) answerText(text string) {
	e.answer(`"content":[{"type":"text","text":` + encode(text) + `}]`)
}

func (e *exchange) answerFailure(err error) {
	e.answer(`"content":[{"type":"text","text":` + encode(err.Error()) + `}],"isError":true`)
}

func (e *exchange) refuse(code int, text string) {
	_ = e.out.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, e.ID, code, encode(text)), true)
}

func (e *exchange) notify(method, params string) {
	_ = e.out.send(`{"jsonrpc":"2.0","method":"`+method+`","params":`+params+`}`, false)
}

func encode[T string | []string | []json.RawMessage](value T) string {
	text, _ := json.Marshal(value) // Strings and valid JSON always encode.
	return string(text)
}

const capabilities = `"capabilities":{"tools":{"listChanged":true}}`

// handle answers a request.
func (e *exchange) handle() {
	era := e.server.options.Era
	speaksModern := era == Both || era == Modern
	switch {
	case e.Method == "server/discover" && era == OldExits:
		e.out.crash()
	case e.Method == "server/discover" && era == OldIgnores:
		<-e.ctx.Done()
	case e.isModern() && !speaksModern, !e.isModern() && era == Modern:
		e.refuse(-32601, "Method not found")
	case e.Method == "server/discover":
		e.answer(`"supportedVersions":["` + modernRevision + `"],` + capabilities)
	case e.Method == "initialize":
		e.answer(`"protocolVersion":` + encode(e.server.options.Revision) + `,"serverInfo":{"name":"mock","version":"1"},` + capabilities)
	case !e.isModern() && !e.session.initialized.Load():
		e.refuse(-32600, "Not initialized")
	case e.Method == "subscriptions/listen":
		e.notify("notifications/subscriptions/acknowledged",
			`{"_meta":{"io.modelcontextprotocol/subscriptionId":`+string(e.ID)+`},"notifications":{"toolsListChanged":true}}`)
	case e.Method == "ping":
		e.answer("")
	case e.Method == "tools/list":
		e.list()
	case e.Method == "tools/call":
		e.call()
	default:
		e.refuse(-32601, "Method not found")
	}
}

func (e *exchange) list() {
	listed, err := e.server.listed()
	if err != nil {
		e.refuse(-32603, err.Error())
		return
	}
	start, _ := strconv.Atoi(e.Params.Cursor) // No cursor is the first page.
	listed = listed[min(start, len(listed)):]
	next := ""
	if size := e.server.options.PageSize; size > 0 && len(listed) > size {
		listed = listed[:size]
		next = fmt.Sprintf(`,"nextCursor":"%d"`, start+size)
	}
	e.answer(`"tools":` + encode(listed) + next)
}

func (s *Server) listed() ([]json.RawMessage, error) {
	if s.options.ToolsFile == "" {
		return Tools(), nil
	}
	text, err := os.ReadFile(s.options.ToolsFile)
	if err != nil {
		return nil, err
	}
	var file struct{ Tools []json.RawMessage }
	if json.Unmarshal(text, &file) == nil {
		return file.Tools, nil
	}
	err = json.Unmarshal(text, &file.Tools)
	return file.Tools, err
}
