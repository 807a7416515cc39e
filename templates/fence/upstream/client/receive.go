package client

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf8"
)

const (
	// maxReplies is the most answers to an upstream's requests that wait to be written.
	maxReplies = 1024
	// maxEchoedID is the longest id of a request that is answered.
	maxEchoedID = 256
	// maxEnvelope is the most bytes of its message that a result keeps in memory besides its own. Callers count only the result.
	maxEnvelope = 4 << 10

	byteOrderMark = "\uFEFF"
)

// receive handles one line, event or body, and takes over its memory. It never waits for the upstream.
// It reports whether the text was the answer to a request that waited for one.
func (c *Conn) receive(text []byte) bool {
	size := len(text)
	text = tidy(text)
	if len(text) == 0 {
		return false
	}
	m := scan(text)
	switch {
	case m.isAnswer():
		r := c.take(ourID(m.id))
		if r == nil {
			c.dropAnswer(m, text)
			return false
		}
		r.answerSize = size
		r.result, r.err = m.outcome()
		if size-len(r.result) > maxEnvelope {
			r.result = bytes.Clone(r.result)
		}
		if r.err != nil && m.failure == nil {
			c.log.note("could not use the upstream's answer", text)
		}
		close(r.answered)
		return true
	case m.flaw != nil || !m.isVersion2() || m.method == nil:
		c.log.note("skipped output of the upstream that is not JSON-RPC", text)
	case m.id != nil:
		c.reply(m)
	default:
		c.handleNotification(m)
	}
	return false
}

// tidy removes a byte order mark and the space around a message, and replaces invalid UTF-8.
func tidy(text []byte) []byte {
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte(byteOrderMark)))
	if !utf8.Valid(text) {
		return bytes.ToValidUTF8(text, []byte(string(utf8.RuneError)))
	}
	return text
}

// dropAnswer logs an answer for which nothing waits. A late result of a cancelled call is logged without its text.
func (c *Conn) dropAnswer(m message, text []byte) {
	id := ourID(m.id)
	if id > 0 && id <= c.lastID.Load() {
		c.log.note("dropped a late or repeated answer of the upstream", m.id)
		return
	}
	c.log.note("dropped an answer of the upstream to an unknown request", text)
}

// ourID returns the number in an id or a progress token. It returns 0, which no request has, for anything else.
func ourID(raw []byte) int64 {
	const longest = 18
	if len(raw) > longest {
		return 0
	}
	id, _ := strconv.ParseInt(string(raw), 10, 64)
	return id
}

func (m *message) isVersion2() bool { return string(m.version) == `"2.0"` }

// isAnswer tells an answer, even a malformed one, from a request and from a line of a JSON log that has an id.
func (m *message) isAnswer() bool {
	if m.method != nil || m.params != nil || m.id == nil {
		return false
	}
	return m.version != nil || m.result != nil || m.failure != nil
}

// outcome returns the result or the error of an answer.
func (m *message) outcome() ([]byte, error) {
	// Some servers write the member that does not apply as null.
	hasResult := m.result != nil && string(m.result) != "null"
	hasFailure := m.failure != nil && string(m.failure) != "null"
	switch {
	case m.flaw != nil:
		return nil, m.flaw
	case !m.isVersion2():
		return nil, errNotJSONRPC
	case hasResult == hasFailure:
		return nil, errResultOrError
	case hasFailure:
		return nil, decodeError(m.failure)
	case m.result[0] != '{':
		return nil, errNotObject
	case m.incomplete != nil:
		return nil, m.incomplete
	}
	return oneLine(m.result)
}

func decodeError(raw []byte) error {
	var fields struct {
		Code    *int64 `json:"code"`
		Message string `json:"message"`
	}
	if ParseInPlace(raw, &fields) != nil || fields.Code == nil {
		return errBadError
	}
	return &RPCError{Code: *fields.Code, Message: fields.Message}
}

// methodName returns "" if the method is not a string.
func (m *message) methodName() string {
	var name string
	_ = ParseInPlace(m.method, &name)
	return name
}

// handleNotification handles a notification. Those that it does not name are ignored.
func (c *Conn) handleNotification(m message) {
	switch m.methodName() {
	case "notifications/tools/list_changed":
		c.toolsChanged.Store(true)
	case "notifications/progress":
		c.reportProgress(m.params)
	}
}

func (c *Conn) reportProgress(params []byte) {
	var fields struct {
		Token   json.RawMessage `json:"progressToken"`
		Done    float64         `json:"progress"`
		Total   float64         `json:"total"`
		Message string          `json:"message"`
	}
	if ParseInPlace(params, &fields) != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.waiting[ourID(fields.Token)]
	if r != nil && r.call.Progress != nil {
		r.call.Progress(Progress{Done: fields.Done, Total: fields.Total, Message: fields.Message})
	}
}

// reply queues the answer to a request of the upstream.
func (c *Conn) reply(m message) {
	isStringOrNumber := bytes.ContainsAny(m.id[:1], `"-0123456789`)
	if !isStringOrNumber || len(m.id) > maxEchoedID {
		c.log.note("skipped a request of the upstream that has an unusable id", m.id)
		return
	}
	outcome := `"result":{}`
	if m.methodName() != "ping" {
		outcome = `"error":{"code":-32601,"message":"Method not found"}`
		c.log.note("refused a request of the upstream", m.method)
	}
	c.startReplies.Do(func() { go c.writeReplies() })
	select {
	case c.replies <- fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,%s}`+"\n", m.id, outcome):
	default:
		c.log.note("skipped a request of the upstream, which is not reading the answers", m.method)
	}
}

func (c *Conn) writeReplies() {
	for {
		select {
		case reply := <-c.replies:
			// If the upstream cannot be reached, the next call finds that out.
			_ = c.transport.tell(c.life, reply)
		case <-c.Done():
			return
		}
	}
}

// receiveLast handles what a stream held when it ended in the middle of a line. Unless that
// is whole JSON it is not logged, since the end of the stream may have cut a secret in two.
func (c *Conn) receiveLast(text []byte) {
	if scan(tidy(text)).flaw == nil {
		c.receive(text)
	} else if len(text) > 0 {
		c.log.noteLength("skipped an unfinished line of the upstream", len(text))
	}
}
