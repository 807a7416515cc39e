package serve

import (
	"bufio"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// Rejection is the error response to a message that is not passed to the SDK.
type Rejection struct {
	id      json.RawMessage
	problem jsonrpc.Error
}

func reject(id json.RawMessage, code int64, text string) *Rejection {
	return &Rejection{id: id, problem: jsonrpc.Error{Code: code, Message: cutEcho(text)}}
}

// Reject returns an error response to the message.
func (m *Message) Reject(code int64, text string) *Rejection { return reject(m.id, code, text) }

// Encode writes the response. If the request's id is unknown it is left out, since MCP does not allow a null id.
func (r *Rejection) Encode(out *bufio.Writer) {
	out.WriteString(`{"jsonrpc":"2.0",`)
	if r.id != nil {
		out.WriteString(`"id":`)
		out.Write(r.id)
		out.WriteString(",")
	}
	out.WriteString(`"error":`)
	writeJSON(out, &r.problem)
	out.WriteString("}")
}

// cutEcho shortens text that an error repeats from a request.
func cutEcho(text string) string { return guard.Cut(text, maxEcho) }
