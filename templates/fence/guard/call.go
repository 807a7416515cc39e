package guard

import (
	"strconv"
	"time"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Call is what a handler is given: a request that has passed the guard.
// It is valid until the handler returns.
type Call struct {
	// MaxResult is the most bytes of text that the client will be sent.
	MaxResult int
	Caller    Caller
	// Rehearsal is set when a built-in runs before the user is asked for approval, to find
	// out whether it would be refused anyway. The handler must then change nothing.
	// The handles from [Value.Writable] enforce that for files in a folder.
	Rehearsal bool

	tool    *Tool
	request Request
	// grant is the caller's, unless ungranted says why it has none.
	grant     policy.Grant
	ungranted *policy.Refusal
	// reach is the tool's reach for this call and its user.
	reach *confine.Reach
	// admitted holds the parsed arguments and their resolved paths. checkArguments sets it.
	admitted *policy.Call
	// audited is nil if there is neither an audit log nor an observer.
	audited *auditedCall
	// answered is the question that the request's answer belongs to, if it was open.
	answered *openQuestion
	// unanswerable is set if the ledger could not say whether it was.
	unanswerable error
	// waiting are the changes that the answer is about. checkApproval sets them, once it has found the answer to fit.
	waiting Changes
	// reserved is the working memory that the call holds.
	reserved     share
	lastProgress time.Time
}

// Arg returns the named argument.
func (c *Call) Arg(name string) Value { return c.valueOf(c.admitted.Fields[name]) }

func (c *Call) valueOf(value *policy.Value) Value { return Value{call: c, value: value} }

// Folders returns the tool's folders.
func (c *Call) Folders() []confine.Folder { return c.reach.Folders() }

// NoteChange tells the audit log the id of the history's entry that the call has made, and lets the history be pruned.
func (c *Call) NoteChange(id string) {
	if c.audited != nil {
		c.audited.change.Store(&id)
	}
	if history := c.tool.guard.config.History; history != nil {
		history.Grew()
	}
}

// NoteExit tells the audit log the status with which the call's program has exited.
func (c *Call) NoteExit(status int) {
	if c.audited != nil {
		c.audited.exit.Store(&status)
	}
}

// Roles returns the caller's roles. It returns nil where roles bind nothing.
func (c *Call) Roles() []string { return rolesIn(c.grant) }

// Mode names the mode of the call.
func (c *Call) Mode() string { return c.grant.Mode.Name }

func rolesIn(grant policy.Grant) []string {
	if grant.Caller == nil {
		return nil
	}
	return grant.Caller.Roles
}

// LookAlikes returns the names on disk that were used in place of similar ones in the call's paths.
func (c *Call) LookAlikes() []string { return c.reach.LookAlikes() }

// Argv returns the arguments of a command, without its program. Each path in them is a
// resolved host path. It panics for a tool that starts no program.
func (c *Call) Argv() []string { return c.expandArgv(confine.File.HostPath) }

// expandArgv returns the arguments of a command, with each path as spell gives it.
func (c *Call) expandArgv(spell func(confine.File) string) []string {
	return c.tool.abilities.Exec.Expand(c.admitted.Arguments, c.spellPaths(spell))
}

// spellPaths returns a function that gives the text for each path of the call.
func (c *Call) spellPaths(spell func(confine.File) string) func(*policy.Value) string {
	return func(path *policy.Value) string { return spell(c.valueOf(path).File()) }
}

// Progress tells a client that asked for it how many entries a walk has seen.
// It may be called often, but from one goroutine.
func (c *Call) Progress(visited int) {
	const interval = 100 * time.Millisecond
	if c.request.Progress == nil || visited <= 0 {
		return
	}
	if time.Since(c.lastProgress) < interval {
		return
	}
	c.lastProgress = time.Now()
	c.request.Progress(visited, strconv.Itoa(visited)+" entries so far")
}

// Value is a checked argument. One that was left out, and has no default, gives zero values.
type Value struct {
	call  *Call
	value *policy.Value
}

// Given reports whether the argument was sent or has a default.
func (v Value) Given() bool { return v.value != nil }

// Text returns a string, or a number or bool as text. For a path it returns "", so that
// a handler cannot open one by its text. Use [Value.File].
func (v Value) Text() string {
	if v.value == nil || v.value.Param.Type == policy.TypePath {
		return ""
	}
	return v.value.Text
}

// Int returns an integer.
func (v Value) Int() int64 {
	n, _ := strconv.ParseInt(v.Text(), 10, 64) // the guard has checked it
	return n
}

// Float returns a number.
func (v Value) Float() float64 {
	n, _ := strconv.ParseFloat(v.Text(), 64) // the guard has checked it
	return n
}

// Bool returns a bool.
func (v Value) Bool() bool { return v.Text() == "true" }

// Field returns a field of an object.
func (v Value) Field(name string) Value {
	if v.value == nil {
		return v
	}
	return v.call.valueOf(v.value.Fields[name])
}

// Items returns the items of a list.
func (v Value) Items() []Value {
	if v.value == nil {
		return nil
	}
	items := make([]Value, len(v.value.Items))
	for i, item := range v.value.Items {
		items[i] = v.call.valueOf(item)
	}
	return items
}

// File returns the handle of a path argument, which must have been given.
func (v Value) File() confine.File { return v.call.reach.File(v.call.admitted.Resolved[v.value]) }

// Writable returns the handle of a path that was admitted for writing. Any
// other is a mistake in the tool, and panics.
func (v Value) Writable() confine.Writable {
	if v.value.Access == policy.Read {
		panic("guard: " + v.value.Name + " was admitted only for reading")
	}
	writable := v.call.reach.Writable(v.call.admitted.Resolved[v.value])
	if v.call.Rehearsal {
		return writable.Rehearsal()
	}
	return writable
}
