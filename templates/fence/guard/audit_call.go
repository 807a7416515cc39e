package guard

import (
	"context"
	"crypto/rand"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// auditedCall is what the lines of one call share. It is nil if there is neither a log nor an observer.
type auditedCall struct {
	number  uint64
	id      string
	trace   string
	started time.Time
	tool    string
	caller  Caller
	mode    string
	roles   []string
	// subscribes is [Request.Subscribes].
	subscribes bool
	// The rest is atomic because a call can be abandoned, and logged, while it still runs.
	arguments atomic.Pointer[policy.Arguments]
	approved  atomic.Pointer[bool]
	exit      atomic.Pointer[int]
	change    atomic.Pointer[string]
	undo      atomic.Pointer[Undo]
}

// newAuditedCall numbers a call. grant is the caller's, or the zero value if it has none.
func (g *Guard) newAuditedCall(ctx context.Context, tool string, request Request, grant policy.Grant) *auditedCall {
	if g.audit == nil && g.config.Observer == nil {
		return nil
	}
	call := &auditedCall{
		id:         rand.Text(),
		trace:      g.traceID(ctx, request.TraceParent),
		started:    time.Now(),
		tool:       tool,
		caller:     request.Caller,
		roles:      rolesIn(grant),
		subscribes: request.Subscribes,
	}
	if grant.Mode != nil {
		call.mode = grant.Mode.Name
	}
	if g.audit != nil {
		call.number = g.audit.calls.Add(1)
	}
	return call
}

// traceParent matches a W3C traceparent. Its group is the id of the trace.
var traceParent = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}`)
})

// traceID returns the id of the server's own trace, or else that of the client's. It returns "" if there is neither.
func (g *Guard) traceID(ctx context.Context, sent string) string {
	if observer := g.config.Observer; observer != nil {
		if id := observer.TraceID(ctx); id != "" {
			return id
		}
	}
	match := traceParent().FindStringSubmatch(sent)
	// An id of only zeros means that there is no trace.
	if match == nil || strings.Trim(match[1], "0") == "" {
		return ""
	}
	return match[1]
}

// continueFrom gives the call that brings an answer the id of the one that asked. question may be nil.
func (c *auditedCall) continueFrom(question *openQuestion) {
	if c != nil && question != nil && question.User == c.caller.User() && question.CallID != "" {
		c.id = question.CallID
	}
}

func (c *auditedCall) callID() string {
	if c == nil {
		return ""
	}
	return c.id
}

func (c *auditedCall) setArguments(arguments *policy.Arguments) {
	if c != nil {
		c.arguments.Store(arguments)
	}
}

func (c *auditedCall) setAnswer(answer *Answer) {
	if c != nil && !answer.Missing {
		c.approved.Store(&answer.Approved)
	}
}
