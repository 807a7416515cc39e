package guard

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// AnswerTime is how long a user has to answer.
	AnswerTime = 5 * time.Minute
	// maxPending bounds the open questions of one user.
	maxPending = 256
	// maxQuestion bounds what a user is asked to read. Nothing is cut: a part unseen would be approved too.
	maxQuestion = 64 * policy.KiB
)

// Question asks the user to approve one call. It is returned as an error by the
// step that asks, since the call goes no further.
type Question struct {
	Text string
	// Nonce must come back with the answer. It works once, and only for the same caller and call.
	Nonce string
}

func (*Question) Error() string { return "the call awaits approval" }

// Answer is what a client says that the user answered.
type Answer struct {
	Nonce    string
	Approved bool
}

type pending struct {
	user    string
	call    [sha256.Size]byte
	expires time.Time
}

type questions struct {
	mu   sync.Mutex
	open map[string]pending
}

// ask returns "" if the user has too many questions open.
func (q *questions) ask(p pending) (nonce string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open == nil {
		q.open = map[string]pending{}
	}
	own, now := 0, time.Now()
	maps.DeleteFunc(q.open, func(_ string, other pending) bool {
		expired := now.After(other.expires)
		if !expired && other.user == p.user {
			own++
		}
		return expired
	})
	if own < maxPending {
		nonce = rand.Text()
		q.open[nonce] = p
	}
	return nonce
}

// settle uses up a nonce, and reports whether it was issued for this call.
func (q *questions) settle(nonce string, p pending) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	asked, ok := q.open[nonce]
	delete(q.open, nonce)
	return ok && asked.user == p.user && asked.call == p.call && time.Now().Before(asked.expires)
}

// checkApproval runs after the paths are resolved, both when it asks and when the
// answer comes. The question shows where they lead, so a link changed meanwhile voids it.
func (t *Tool) checkApproval(call *Call) error {
	if !t.rules.Approval {
		return nil
	}
	text, answer := call.question(), call.request.Answer
	this := pending{call.Caller.User(), sha256.Sum256([]byte(text)), time.Now().Add(AnswerTime)}
	switch {
	case !call.request.CanAsk:
		return unapproved(t.Name+" needs the user's approval, and this client cannot ask for it", "Tell the user what you wanted to do.")
	case len(text) > int(maxQuestion):
		return unapproved("the arguments are too long to show to the user", "Do the work in smaller calls.")
	case answer == nil:
		if nonce := t.guard.asked.ask(this); nonce != "" {
			return &Question{Text: text, Nonce: nonce}
		}
		return unapproved("too many calls await approval", "Wait for the user's answers.")
	case !t.guard.asked.settle(answer.Nonce, this):
		return unapproved("the answer is not for this call, or is used up or too late", "Call again without an answer, to ask anew.")
	case !answer.Approved:
		return unapproved("the user did not approve the call", "Do not retry or look for another way: ask the user what they want.")
	}
	return nil
}

func unapproved(cause, next string) error {
	return &policy.Refusal{Reason: policy.ReasonApproval, Cause: cause, Next: next}
}

// question shows every value quoted, so that none can pose as part of the question.
func (c *Call) question() string {
	lines := []string{fmt.Sprintf("Allow %s?", c.tool.Name)}
	if exec := c.tool.rules.Exec; exec != nil {
		argv := exec.Expand(c.admitted.Arguments, func(path *policy.Value) string { return Value{c, path}.File().Absolute() })
		return fmt.Sprintf("%s\nIt runs %q", lines[0], append([]string{exec.Program}, argv...))
	}
	return strings.Join(c.describe(lines, &policy.Value{Fields: c.admitted.Fields}), "\n")
}

func (c *Call) describe(lines []string, value *policy.Value) []string {
	for _, name := range slices.Sorted(maps.Keys(value.Fields)) {
		lines = c.describe(lines, value.Fields[name])
	}
	for _, item := range value.Items {
		lines = c.describe(lines, item)
	}
	shown := value.Text
	switch path, isPath := c.admitted.Resolved[value]; {
	case value.Fields != nil || len(value.Items) > 0:
		return lines
	case value.Items != nil:
		shown = "[]"
	case isPath:
		shown = strconv.Quote(path.Absolute())
	case value.Param.Type == policy.TypeString:
		shown = strconv.Quote(shown)
	}
	return append(lines, value.Name+": "+shown)
}
