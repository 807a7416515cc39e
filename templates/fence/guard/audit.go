package guard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/secret"
)

// These limits keep a line of the log under 64KiB.
const (
	// maxNameLength bounds the names of the caller and the tool, which a client chooses.
	maxNameLength = 256
	// maxVariableBytes is the most bytes that the paths, arguments, claims and roles of one line take, as JSON.
	maxVariableBytes = 56 << 10
)

// verdict says how far a call has come.
type verdict string

const (
	// verdictStarted is on the first of the two lines of a call that may change something.
	verdictStarted verdict = "started"
	verdictAllowed verdict = "allowed"
	verdictRefused verdict = "refused"
	// verdictAsked is for a call that was answered with a question. The answer comes as a new call.
	verdictAsked  verdict = "asked"
	verdictFailed verdict = "failed"
)

// auditRecord is one line of the log. It holds no result, and no argument but paths unless the policy asks for them.
type auditRecord struct {
	Time time.Time `json:"time"`
	// Call pairs the two lines of a call that changes something. It counts from the server's start.
	Call uint64 `json:"call"`
	// ID is the same on every line of one call, also across its question and on another replica.
	ID        string          `json:"id"`
	Trace     string          `json:"trace,omitempty"`
	Build     string          `json:"build"`
	Mode      string          `json:"mode"`
	Caller    string          `json:"caller"`
	Issuer    string          `json:"issuer,omitempty"`
	Roles     []string        `json:"roles,omitempty"`
	Claims    json.RawMessage `json:"claims,omitempty"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Paths     []string        `json:"paths"`
	// MorePaths counts the paths for which the line had no room.
	MorePaths int           `json:"more_paths,omitempty"`
	Verdict   verdict       `json:"verdict"`
	Reason    policy.Reason `json:"reason,omitempty"`
	// Subscribes marks a subscription to a resource, whose line would otherwise be that of a read.
	Subscribes bool `json:"subscribes,omitempty"`
	// Change is the id of the history's entry that the call made.
	Change string `json:"change,omitempty"`
	// Undoes is the id of the entry that the call undoes. Paths are then those of that entry.
	Undoes string `json:"undoes,omitempty"`
	// Approved is the user's answer, once it has been found to belong to this call.
	Approved *bool   `json:"approved,omitempty"`
	Exit     *int    `json:"exit,omitempty"`
	Duration float64 `json:"duration_ms"`
}

// checkLogged logs a call that may change something before it runs, and refuses it if that fails.
func (t *Tool) checkLogged(_ context.Context, call *Call) error {
	if t.guard.audit == nil || !t.mayChange(call) {
		return nil
	}
	if err := t.guard.record(call.audited, verdictStarted, ""); err != nil {
		return &policy.Refusal{
			Reason: policy.ReasonLimit,
			Cause:  "the audit log cannot be written, so nothing may change",
			Next:   "Tell the user.",
		}
	}
	return nil
}

// mayChange reports whether the call can have an effect.
func (t *Tool) mayChange(call *Call) bool {
	if t.readOnly {
		return false
	}
	if call.waiting != nil {
		return call.request.Answer.Approved
	}
	// The arguments do not show what a program, the operator's handler or an undo does.
	if t.abilities.RunsCode || t.undoes() {
		return true
	}
	return slices.ContainsFunc(call.admitted.Paths, func(path *policy.Value) bool { return path.Access != policy.Read })
}

// recordOutcome logs how a call ended.
func (t *Tool) recordOutcome(ctx context.Context, call *Call, result Result, err error) {
	if call.audited == nil {
		return
	}
	if t.guard.audit != nil && call.audited.arguments.Load() == nil {
		// The call ended before its arguments were parsed. The log still shows its paths, if they can be parsed.
		arguments, _ := t.rules.ParseArguments(call.request.Arguments)
		call.audited.setArguments(arguments)
	}
	verdict, reason := verdictOf(result, err)
	t.guard.observe(ctx, t.Name, call.audited, verdict, reason)
	// The call cannot be undone any more, and record has told the operator of a failure.
	_ = t.guard.record(call.audited, verdict, reason)
}

// verdictOf returns the verdict of a call that has ended, and the reason if it was refused.
func verdictOf(result Result, err error) (verdict, policy.Reason) {
	refusal, refused := errors.AsType[*policy.Refusal](err)
	switch {
	case refused:
		return verdictRefused, refusal.Reason
	case result.Refused != "":
		return verdictRefused, result.Refused
	case result.Question != nil:
		return verdictAsked, ""
	case err != nil || result.IsError:
		return verdictFailed, ""
	}
	return verdictAllowed, ""
}

// RecordUnknown logs a call to a tool that is not listed.
func (g *Guard) RecordUnknown(ctx context.Context, tool string, request Request) {
	grant, _ := g.grantFor(request.Caller) // A caller who has none is logged without a mode.
	if call := g.newAuditedCall(ctx, tool, request, grant); call != nil {
		g.observe(ctx, "", call, verdictRefused, policy.ReasonMode)
		_ = g.record(call, verdictRefused, policy.ReasonMode) // record has told the operator of a failure
	}
}

func (g *Guard) observe(ctx context.Context, tool string, call *auditedCall, verdict verdict, reason policy.Reason) {
	if observer := g.config.Observer; observer != nil {
		observer.Concluded(ctx, Outcome{Tool: tool, Mode: call.mode, Verdict: string(verdict), Reason: reason, CallID: call.id})
	}
}

// record writes one line, if there is a log. If that fails, it also says so in the server's own log.
func (g *Guard) record(call *auditedCall, verdict verdict, reason policy.Reason) error {
	if g.audit == nil {
		return nil
	}
	secrets := g.config.Secrets.ForLogs()
	record := auditRecord{
		Time:     time.Now().UTC(),
		Call:     call.number,
		Build:    g.config.Policy.Build,
		ID:       call.id,
		Trace:    call.trace,
		Mode:     call.mode,
		Roles:    call.roles,
		Approved: call.approved.Load(),
		Exit:     call.exit.Load(),
		Caller:   Cut(secrets.Blank(call.caller.Name()), maxNameLength),
		Issuer:   call.caller.Issuer,
		Tool:     Cut(secrets.Blank(call.tool), maxNameLength),
		Verdict:  verdict,
		Reason:   reason,
		Duration: float64(time.Since(call.started).Microseconds()) / 1000,
	}
	record.Subscribes = call.subscribes
	if details := g.config.Policy.Audit.Details; details != nil {
		record.Claims = loggedClaims(call.caller.Token, details.Claims, secrets)
		if details.Arguments {
			record.Arguments = loggedArguments(call.arguments.Load(), g.config.Policy.Tool(call.tool), secrets)
		}
	}
	paths := sentPaths(call.arguments.Load())
	if undo := call.undo.Load(); undo != nil {
		record.Undoes = undo.ID
		paths = undo.Paths
	}
	room := maxVariableBytes - len(record.Arguments) - len(record.Claims) - len(strings.Join(record.Roles, `","`))
	record.Paths, record.MorePaths = pathsThatFit(paths, room, secrets)
	if change := call.change.Load(); change != nil {
		record.Change = *change
	}
	line, err := encodeVisibly(record)
	if err == nil {
		err = g.audit.write(append(line, '\n'))
	}
	if err != nil {
		g.config.Log.Error("the audit log cannot be written", "error", err)
	}
	return err
}

// Name returns how the audit log and the history show the caller.
func (c Caller) Name() string {
	switch {
	case c.Subject != "":
		return c.Subject
	case c.Remote:
		return "remote"
	}
	return "local"
}

// sentPaths returns the paths of a call, as they were sent.
func sentPaths(arguments *policy.Arguments) []string {
	if arguments == nil {
		return nil
	}
	paths := make([]string, len(arguments.Paths))
	for i, value := range arguments.Paths {
		paths[i] = value.Text
	}
	return paths
}

// pathsThatFit returns the first paths, blanked, and the number of the others.
func pathsThatFit(all []string, room int, secrets *secret.Set) (paths []string, more int) {
	paths = []string{}
	for _, whole := range all {
		path := Cut(secrets.Blank(whole), policy.MaxPathLength)
		encoded, _ := encodeVisibly(path) // a string can always be encoded
		room -= len(encoded) + len(",")
		if room < 0 {
			break
		}
		paths = append(paths, path)
	}
	return paths, len(all) - len(paths)
}

// encodeVisibly returns JSON in which every character that does not print is
// escaped. A raw U+202E, for one, would reverse the rest of the line on a terminal.
func encodeVisibly[T auditRecord | string](value T) ([]byte, error) {
	encoded, err := json.Marshal(value)
	return escapeInvisible(encoded), err
}

// escapeInvisible escapes each character that does not print, in JSON that has no white space outside its strings.
func escapeInvisible(encoded []byte) []byte {
	visible := make([]byte, 0, len(encoded)+1)
	for _, character := range string(encoded) {
		if unicode.IsPrint(character) {
			visible = utf8.AppendRune(visible, character)
			continue
		}
		// JSON escapes a character above U+FFFF as a surrogate pair.
		for _, unit := range utf16.AppendRune(nil, character) {
			visible = fmt.Appendf(visible, `\u%04x`, unit)
		}
	}
	return visible
}
