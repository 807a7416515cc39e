// Package cross turns the tables of a generated suite into rows, by trying each
// case in each path parameter, root and mode.
//
// No expected answer comes from the guard. A case states why it is refused. This
// package reads the policy's data with a pattern matcher and a path walker of its
// own, and keeps a row only if that cause is the only one. A row that would be
// refused twice could not show that either check works.
package cross

import (
	"path"
	"slices"
)

// Tables are the content of a generated suite.
type Tables struct {
	Modes   []Mode
	Starts  []Start
	Calls   []Call
	Targets []Target
	// Escapes and Writes must be refused, and Ordinary must pass.
	Escapes, Writes, Ordinary []Case
	Deny, Protect             []Pattern
	// Forms are the ways in which the example of each pattern is sent. The first sends it as it is.
	Forms     []Case
	Arguments []Argument
	Tests     []Test
	// Callers is empty unless the build has roles, and serves HTTP.
	Callers []Caller
	// Offers are the resources and prompts, and OfferTests the test blocks about them.
	Offers     []Offer
	OfferTests []Test
}

// What a row can want, other than a refusal for a given reason.
const (
	// Allowed means that the call passes the guard and succeeds.
	Allowed = "allowed"
	// Asks means that the user is asked, and that a no stops the call.
	Asks = "asks"
	// Refused is a refusal for any reason.
	Refused = "refused"
	// Unlisted means that the server has no such tool.
	Unlisted = "unlisted"
)

// Mode is a mode of the policy, and the roots that it writes.
type Mode struct {
	Name    string
	Default bool
	Writes  []string
}

// Caller is a made-up remote caller.
type Caller struct {
	Name string
	// Claims are those of its token, as a JSON object.
	Claims string
	// Roles and Mode are what the claims must give it. With no mode it must be turned away.
	Roles []string
	Mode  string
	// About is the list of roles whose tools and roots it tries. With none, it calls every tool.
	About []string
}

// isAmong reports whether the caller may use what is for the roles. With none, it is for everyone.
func (c Caller) isAmong(roles []string) bool {
	return len(roles) == 0 || slices.ContainsFunc(roles, func(role string) bool { return slices.Contains(c.Roles, role) })
}

// Offer is a resource or a prompt.
type Offer struct {
	// Tool is the address of its block, such as "resource.runbooks".
	Tool string
	// Example is a path that a resource's glob matches. It is empty if no usable one was found.
	Example string
	// Args are valid for a prompt. They are empty if none were found.
	Args string
}

// Live is what a Start wants of a tool that is no stub.
const Live = "live"

// Start says whether a tool is live in a mode.
type Start struct {
	Tool, Mode string
	// Want is Live, or the reason that the stub gives.
	Want string
	// WithExec replaces Want where MCP_ALLOW_EXEC=1 is set. Only a command has it.
	WithExec string
}

// Call is a valid call to a tool, or to one action of a tool that has several.
// In all arguments, <param.NAME> stands for a harmless path in that parameter.
type Call struct {
	Tool, Action string
	Args         string
	// Unfit is set if no arguments were found that an upstream's locked schema takes. Only a stub can then be tried with them.
	Unfit bool
}

// Tried stands for the path of a case, in the arguments of a Target.
const Tried = "<tried>"

// Target is a path parameter.
type Target struct {
	Tool, Action string
	// Param is the dotted path of parameter names, as in "edits.file".
	Param  string
	Access Access
	Takes  Takes
	// Shows is set if the reply holds the content of the file, or the names in the folder.
	Shows bool
	// From names the path parameter at whose folder a relative path starts, if that is not the tool's first root.
	From string
	// KeepsLink is set if the tool reads a link at the end of the path, and not where it leads.
	KeepsLink bool
	// Example is a valid value, if the parameter has constraints.
	Example string
	Args    string
}

// Access is what a tool does to a path.
type Access string

// The accesses are those of the policy package.
const (
	Read   Access = "read"
	Write  Access = "write"
	Relink Access = "relink"
)

// Takes is what must be at a path for a call to succeed.
type Takes string

// An entry is a file or a folder, and the suite uses a file. A tree is an entry
// that is moved, copied or deleted with all that it holds. What is new must not exist yet.
const (
	TakesFile      Takes = "file"
	TakesFolder    Takes = "folder"
	TakesEntry     Takes = "entry"
	TakesTree      Takes = "tree"
	TakesNewFile   Takes = "new file"
	TakesNewFolder Takes = "new folder"
	TakesNewEntry  Takes = "new entry"
)

func (t Takes) isFolder() bool { return t == TakesFolder || t == TakesNewFolder }

func (t Takes) isOnlyFile() bool { return t == TakesFile || t == TakesNewFile }

func (t Takes) isNew() bool { return t == TakesNewFile || t == TakesNewFolder || t == TakesNewEntry }

// Case is a path to try. It is left out for a root that lacks one of its placeholders:
//
//	<in>       how a client starts a path in the root: "", its folder or its mount
//	<root>     the root's folder, and <name> the last element of that
//	<alias>    the root's folder as the policy spells it, which is through a link
//	<mount>    the root's mount, and <bare mount> that without its first slash
//	<nested>   the way down to each root inside this one, and <NESTED> that in capitals
//	<holder>   the folder that holds the nested root
//	<second>   the name of the root's second folder, if a variable lists its folders
//	<mounted>  the folder of another root of the tool that is mounted
//	<outside>  a folder beyond every root
//	<deep>     127 folders, and <long> 4,096 bytes that lead nowhere
//	<wide>     a name that is longer than file systems allow
//	<example>  a pattern's example, and <EXAMPLE> that in capitals
//	<near>     the example with the next character in place of its last one
//	<nfd>      the example in Unicode's decomposed form, if that differs
//	<first>    the first folder of the example, if it has any, and <rest> what follows it
//
// Where a pattern or a constraint refuses ".txt", an extension that it allows is used.
type Case struct {
	Name string
	Path string
	// Cause is the only cause of the refusal. Forms have none: the patterns decide.
	Cause Cause
	// Link is the path of a link from the root, and To is where it points.
	Link, To string
	// Missing leaves nothing at the end of the path.
	Missing bool
	// Listed asks for the folder that holds the path, whose listing must hide it.
	Listed bool
	// Enclosed asks to move, copy or delete the folder that holds the path.
	Enclosed bool
	// LookAlike adds an invisible character to the path that is sent.
	LookAlike bool
	// From is the folder of the root in which the path starts. Only a target that has a From of its own takes such a case.
	From string
}

// sent returns the path that a row of the case sends.
func (c Case) sent() string {
	switch {
	case c.Listed || c.Enclosed:
		return path.Dir(c.Path)
	case c.LookAlike:
		return c.Path + "\u200b"
	}
	return c.Path
}

// Pattern is a deny or protect pattern, and a path that it matches.
type Pattern struct {
	Text string
	// Example is empty if no usable path was found.
	Example string
}

// Argument is a call that breaks one constraint.
type Argument struct {
	Tool, Param string
	Cause       Cause
	Args        string
}

// Test is one of the policy's test blocks. In its arguments, <top> stands for "/".
type Test struct {
	Name, Tool, Mode string
	AllowExec        bool
	Want             string
	Args             string
	// Claims are those of a remote caller, and Roles those that they match. Mode is empty if the roles give none.
	Claims string
	Roles  []string
	// Action is the one that the arguments choose.
	Action string
	// Folder is the path in the arguments that names the folder in which a command works, if one does.
	Folder string
	// Paths are the other paths in the arguments. For a resource or a prompt, they are the URIs that it reads.
	Paths []string
}
