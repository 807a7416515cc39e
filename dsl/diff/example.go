package diff

// This file finds an example for a widening: a call that the old policy refuses and the new one allows,
// or one that asked the user and no longer does.
// The code that records a change gives a hint of where to look. A callMaker turns the hint into
// calls, and the guard's own code judges each under both policies. So a poor hint can lose an
// example, but cannot give a false one.

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// exampleName is the file that a call names if any file will do.
	exampleName = "example.txt"
	// maxTries is the most calls that are tried for one hint.
	maxTries = 400
	// maxValueBytes is the longest value that is made up.
	maxValueBytes = 64 << 10
	// tooLong stands for a value that would be longer. No parameter takes it.
	tooLong policy.JSON = "null"
)

// hint says where to look for a call that shows a change. Each field that is set narrows
// the search, so the zero value tries a plain call to every tool in every mode.
type hint struct {
	// tool is the only tool to call, and mode the only mode to call it in. Both belong to the new policy.
	tool *policy.Tool
	mode *policy.Mode
	// inDefaultMode starts both servers with no mode, so that each runs in its own default.
	inDefaultMode bool
	// callers has the call come from one of these remote callers, in its own mode.
	callers *callerQuery
	// token is the claims of the one remote caller to try.
	token policy.JSON
	// onlyNewScopes has the call come from a remote caller who has just the scopes that the tool needs now.
	onlyNewScopes bool
	// asked looks for a call that both policies allow, and about which only the old one asks this question.
	asked string
	// onlyCommands tries only tools that run a program.
	onlyCommands bool

	// root is where one path of the call leads, and files are the paths in it to try.
	root  *policy.Root
	files []string
	// onlyWrites puts that path only in parameters through which a tool changes files.
	onlyWrites bool
	// content is what the call writes to a file in the root.
	content policy.JSON

	// slot names the parameter that takes one of the values, or an object around such parameters.
	slot   string
	values []policy.JSON
	// omitDefaults first tries the call without the paths that have a default.
	omitDefaults bool

	// args are the whole arguments, if they are known.
	args policy.JSON
}

// longerThan returns a string of one more character than the length, or else tooLong.
func longerThan(length int64) policy.JSON {
	if length > maxValueBytes {
		return tooLong
	}
	return sample.String(strings.Repeat("x", int(length)+1))
}

// findExample returns a call that shows the widening, or nil if it finds none.
func (c *comparison) findExample(h hint) *Example {
	if h.content == tooLong {
		return nil
	}
	tries := 0
	for _, tool := range c.toolsToTry(h) {
		for example, grant := range c.examplesToTry(h, tool) {
			example.Asks = questionOf(tool)
			example.Asked = h.asked
			maker := callMaker{hint: h, side: c.now, tool: c.now.withSampleURIs(tool.Under(grant)), reach: c.now.layout.Reach(tool, grant)}
			for args := range maker.calls {
				example.Args = json.RawMessage(args)
				if c.isNewlyAllowed(example) {
					return example
				}
				tries++
				if tries == maxTries {
					return nil
				}
			}
		}
	}
	return nil
}

// isNewlyAllowed reports whether the new policy allows the call, and the old one refuses it or asks as the example says.
func (c *comparison) isNewlyAllowed(e *Example) bool {
	if e.Caller != nil && !c.callerFits(e) {
		return false
	}
	if c.now.refuses(e, e.Mode) || questionOf(c.now.tools[e.Tool]) != e.Asks {
		return false
	}
	wasRefused := c.old.refuses(e, cmp.Or(e.OldMode, e.Mode))
	if e.Asked == "" {
		return wasRefused
	}
	return !wasRefused && questionOf(c.old.tools[e.Tool]) == e.Asked && e.Asked != e.Asks
}

// questionOf returns what the user is asked to approve in a call to the tool, or "".
func questionOf(tool *policy.Tool) string {
	switch {
	case tool.Approval:
		return aboutCall
	case tool.ApprovesChanges:
		return aboutChanges
	}
	return ""
}

// refuses asks the guard about the call. It also reports true if the tool or the mode is absent.
// The server is started in the given mode, unless the caller's roles choose one.
func (s side) refuses(e *Example, mode string) bool {
	tool := s.tools[e.Tool]
	grant, isAdmitted := s.grantOf(e, mode)
	if tool == nil || !isAdmitted {
		return true
	}
	call, refusal := s.layout.Judge(tool, grant, e.Args)
	if refusal != nil {
		return true
	}
	return tool.Prompt != nil && s.refusesAttachment(e, mode, tool.Prompt, call)
}

// toolsToTry puts first the tools that were there before, since a new tool shows nothing
// about another change, and among them those whose calls are the easiest to read.
func (c *comparison) toolsToTry(h hint) []*policy.Tool {
	tools := []*policy.Tool{h.tool}
	if h.tool == nil {
		tools = slices.Clone(c.now.callable)
	}
	tools = slices.DeleteFunc(tools, func(t *policy.Tool) bool { return h.onlyCommands && !t.IsCommand() })
	rank := func(t *policy.Tool) int {
		const newToolPenalty = 100
		if c.old.tools[t.Name] == nil {
			return readingRank(t) + newToolPenalty
		}
		return readingRank(t)
	}
	slices.SortStableFunc(tools, func(a, b *policy.Tool) int { return cmp.Compare(rank(a), rank(b)) })
	return tools
}

// contentTools are the built-ins that read or write a file's content, the plainest first.
var contentTools = []string{
	"read_text_file", "read_file", "read_multiple_files", "read_media_file", "write_file", "edit_file", "append_file", policy.MemoryBuiltin,
}

// readingRank is lower for a tool whose calls tell more. One that reads or writes content comes
// before one that lists, and among its like, one that runs at once comes before one that asks.
func readingRank(t *policy.Tool) int {
	const (
		content = 0
		// A resource reads content too, and comes after the built-ins that do.
		resource = 19
		other    = 20
		// The path of a git tool only names a repository, and so says little about a file.
		git     = 40
		listing = 60
		prompt  = 80
		// asking is added to any of the above.
		asking = 10
	)
	rank := other
	switch {
	case slices.Contains(contentTools, t.Builtin):
		rank = content + slices.Index(contentTools, t.Builtin)
	case t.Resource != nil:
		rank = resource
	case t.Prompt != nil:
		rank = prompt
	case t.Abilities().Git:
		rank = git
	case takesFolder(t), t.Builtin == "get_file_info", t.Builtin == "list_allowed_directories", t.Builtin == policy.ListChangesBuiltin:
		rank = listing
	}
	if questionOf(t) != "" {
		rank += asking
	}
	return rank
}

// takesFolder reports whether the tool is a built-in whose path names a folder.
func takesFolder(t *policy.Tool) bool {
	folderTools := []string{"list_directory", "list_directory_with_sizes", "directory_tree", "search_files", "inspect_workspace", "create_directory"}
	return slices.Contains(folderTools, t.Builtin)
}

// examplesToTry yields examples that still lack their arguments, each with the grant that the new policy gives it.
func (c *comparison) examplesToTry(h hint, tool *policy.Tool) iter.Seq2[*Example, policy.Grant] {
	if h.callers != nil {
		return c.callersToTry(*h.callers, tool, c.scopesOfBoth(tool))
	}
	if h.onlyNewScopes && len(c.shifts) > 0 {
		return c.callersToTry(callerQuery{cohorts: c.staying}, tool, c.now.scopesFor(tool))
	}
	if h.token != "" {
		return c.tokenToTry(h.token, tool)
	}
	return func(yield func(*Example, policy.Grant) bool) {
		for grant := range c.grantsToTry(h, tool) {
			example := &Example{Mode: grant.Mode.Name, Tool: tool.Name, AllowExec: grant.AllowExec}
			if h.inDefaultMode {
				example.Mode = ""
			}
			if h.onlyNewScopes {
				example.Caller = json.RawMessage(encodeJSON(claims{}.withScopes(c.now.scopesFor(tool)).token()))
				example.OldMode = example.Mode
			}
			if !yield(example, grant) {
				return
			}
		}
	}
}

// grantsToTry yields the grants under which the tool is live, those without the exec flag first.
func (c *comparison) grantsToTry(h hint, tool *policy.Tool) iter.Seq[policy.Grant] {
	return func(yield func(policy.Grant) bool) {
		for _, allowExec := range []bool{false, true} {
			if allowExec && !tool.IsCommand() {
				// The flag makes no difference to other tools.
				return
			}
			for i := range c.now.Modes {
				grant := policy.Grant{Mode: &c.now.Modes[i], AllowExec: allowExec}
				wanted := h.mode == nil || h.mode == grant.Mode
				if wanted && isLive(tool, grant) && !yield(grant) {
					return
				}
			}
		}
	}
}
