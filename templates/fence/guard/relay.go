package guard

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// This file has what the handler of an upstream's tool needs in order to pass a call on.

// Relayed is the result of an upstream, as the JSON that it sent. Its handler has blanked
// the secrets in it, and cut it to the limit. The result has no Text of its own.
type Relayed struct {
	Blocks []Block
	// Structured is nil unless there is a typed result.
	Structured json.RawMessage
	// Meta has the members of _meta, and Others those of the result that this server does not know.
	Meta, Others map[string]json.RawMessage
	// Trailer is the server's own text, which comes last. It may be empty.
	Trailer string
}

// Block is one item of a result's content.
type Block struct {
	// Type is a word such as "text" or "image".
	Type string
	// JSON is the whole object.
	JSON json.RawMessage
}

// Text returns the text of a text block, and a line that describes any other.
func (b Block) Text() string {
	var fields struct {
		Text string `json:"text"`
	}
	if b.Type == "text" && json.Unmarshal(b.JSON, &fields) == nil {
		return fields.Text
	}
	return fmt.Sprintf("[Content of the type %.40q, %d bytes as JSON.]", b.Type, len(b.JSON))
}

// Size returns the bytes that the result holds.
func (r *Relayed) Size() int {
	size := len(r.Structured) + len(r.Trailer)
	for _, block := range r.Blocks {
		size += len(block.JSON)
	}
	for _, members := range []map[string]json.RawMessage{r.Meta, r.Others} {
		for name, value := range members {
			size += len(name) + len(value)
		}
	}
	return size
}

// AllText returns the result as text, with what an upstream sent. A typed result stands in for missing content.
func (r Result) AllText() string {
	if r.Relayed == nil {
		return r.Text
	}
	var lines []string
	for _, block := range r.Relayed.Blocks {
		lines = append(lines, block.Text())
	}
	if len(r.Relayed.Blocks) == 0 && r.Relayed.Structured != nil {
		lines = append(lines, string(r.Relayed.Structured))
	}
	if r.Relayed.Trailer != "" {
		lines = append(lines, r.Relayed.Trailer)
	}
	return strings.Join(lines, "\n")
}

// WithTrailer returns the result with the server's own lines at its end. They are never cut.
func (r Result) WithTrailer(lines string) Result {
	switch {
	case lines == "":
	case r.Relayed == nil:
		r.Text += "\n" + lines
		r.Uncut = true
	default:
		relayed := *r.Relayed
		relayed.Trailer = lines
		r.Relayed = &relayed
	}
	return r
}

// UpstreamProgress is a report of an upstream on a call.
type UpstreamProgress struct {
	// Total is zero if it is not known.
	Done, Total float64
	Message     string
}

// UpstreamArguments returns the JSON object to send to the tool's upstream. Each
// path in it is a resolved host path. It panics for a tool that has no upstream.
func (c *Call) UpstreamArguments() []byte {
	return c.tool.abilities.Upstream.Encode(c.admitted.Arguments, c.spellPaths(confine.File.HostPath))
}

// RelayProgress returns the function that passes a report on to the client, or nil if the
// client has asked for none. The function does not block, and may be called from any goroutine.
func (c *Call) RelayProgress() func(UpstreamProgress) {
	const maxMessage = 1024
	relay := c.request.RelayProgress
	if relay == nil {
		return nil
	}
	secrets := c.tool.guard.config.Secrets
	return func(report UpstreamProgress) {
		report.Message = strings.Clone(Cut(secrets.Blank(report.Message), maxMessage))
		relay(report)
	}
}
