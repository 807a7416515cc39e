package guard

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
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

// openQuestion is a question that awaits its answer.
type openQuestion struct {
	user string
	// digest is that of the question's text, which shows the whole call.
	digest  [sha256.Size]byte
	expires time.Time
}

type questions struct {
	mu   sync.Mutex
	open map[string]*openQuestion
}

// ask opens a question and returns its nonce. A client need not say that it has dropped
// a question, so when a user has too many open, the oldest is closed to make room.
func (q *questions) ask(question *openQuestion) (nonce string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open == nil {
		q.open = map[string]*openQuestion{}
	}
	now := time.Now()
	var own []string
	for nonce, other := range q.open {
		switch {
		case now.After(other.expires):
			delete(q.open, nonce)
		case other.user == question.user:
			own = append(own, nonce)
		}
	}
	if len(own) >= maxPending {
		oldest := slices.MinFunc(own, func(a, b string) int { return q.open[a].expires.Compare(q.open[b].expires) })
		delete(q.open, oldest)
	}
	nonce = rand.Text()
	q.open[nonce] = question
	return nonce
}

// close uses up a nonce. It returns nil if no open question has it, or if the answer is too late.
func (q *questions) close(nonce string) *openQuestion {
	q.mu.Lock()
	defer q.mu.Unlock()
	question := q.open[nonce]
	delete(q.open, nonce)
	if question == nil || time.Now().After(question.expires) {
		return nil
	}
	return question
}

// checkApproval runs after the paths are resolved, both when it asks and when the
// answer comes. The question shows where they lead, so a link changed meanwhile voids it.
func (t *Tool) checkApproval(ctx context.Context, call *Call) error {
	if !t.rules.Approval {
		return nil
	}
	text := call.question()
	this := &openQuestion{user: call.Caller.User(), digest: sha256.Sum256([]byte(text)), expires: time.Now().Add(AnswerTime)}
	switch {
	case !call.request.CanAsk:
		return unapproved(t.Name+" needs the user's approval, and this client cannot ask for it", "Tell the user what you wanted to do.")
	case len(text) > int(maxQuestion):
		return unapproved("the arguments are too long to show to the user", "Do the work in smaller calls.")
	case call.request.Answer == nil:
		if err := t.foreseeRefusal(ctx, call); err != nil {
			return err
		}
		return &Question{Text: text, Nonce: t.guard.asked.ask(this)}
	case call.answered == nil || call.answered.user != this.user || call.answered.digest != this.digest:
		return unapproved("the answer is not for this call, or is used up or too late", "Call again without an answer, to ask anew.")
	case !call.request.Answer.Approved:
		return unapproved("the user did not approve the call", "Do not retry or look for another way: ask the user what they want.")
	}
	return nil
}

// foreseeRefusal returns the refusal that would follow a yes, so that the user is not asked in vain.
func (t *Tool) foreseeRefusal(ctx context.Context, call *Call) error {
	if wait := t.recent.wait(call.Caller.User(), t.rules.Rate); wait > 0 {
		return t.refuseRate(wait)
	}
	// Only moves, copies and deletes are rehearsed. The refusal of an edit depends
	// on the file's content, which it would reveal without an approval.
	relinks := func(path *policy.Value) bool { return path.Access == policy.Relink }
	if t.rules.Builtin == "" || !slices.ContainsFunc(call.admitted.Paths, relinks) {
		return nil
	}
	call.Rehearsal = true
	_, err := t.handler(ctx, call)
	refusal, _ := errors.AsType[*policy.Refusal](err)
	return asError(refusal)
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
