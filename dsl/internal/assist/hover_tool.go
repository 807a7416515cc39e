package assist

import (
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/markdown"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// describeTool says what a tool is, from its block as it is written now, and what it can do in each mode of the last valid policy.
func (c *cursor) describeTool(file *outline, tool *block) string {
	name := tool.label().text
	text := c.introduceTool(file, tool)
	if !c.wasCompiled("tool", name) {
		return text
	}
	return paragraphs(text, c.perEnvironment(func(build *dsl.Build) string { return describeStates(build.Policy, name) }))
}

func (c *cursor) introduceTool(file *outline, tool *block) string {
	name := tool.label().text
	description := ""
	if written, ok := file.plainString(tool.attribute("description")); ok {
		description = written.text
	} else if compiled := c.compiledTool(name); compiled != nil {
		description = compiled.Summary()
	}
	builtin := file.builtinOf(tool)
	var kind string
	switch {
	case builtin != nil && builtin.Name == name:
		kind = "a built-in"
	case builtin != nil:
		kind = "the built-in " + markdown.Code(builtin.Name)
	case tool.attribute("upstream") != nil:
		kind = "a tool of another MCP server"
	case len(tool.blocksOf("handler")) > 0:
		kind = "a Go function"
	case len(tool.blocksOf("exec")) > 0:
		kind = "a command"
	default:
		kind = "a tool"
	}
	heading := markdown.Code(name) + ": " + kind
	switch {
	case builtin != nil && (description == "" || description == builtin.Description):
		return paragraphs(heading, markdown.Text(builtin.Description), paramsHelp(builtin.Params))
	case description == "":
		return heading
	}
	return paragraphs(heading, markdown.Code(shorten(strings.Join(strings.Fields(description), " "))))
}

// compiledTool returns the tool from the first build of the last valid policy that has it, or nil.
func (c *cursor) compiledTool(name string) *policy.Tool {
	if c.config == nil {
		return nil
	}
	for _, build := range c.config.Builds {
		if tool := build.Policy.Tool(name); tool != nil {
			return tool
		}
	}
	return nil
}

// describeStates lists the state of a tool in each mode of one build, and what holds in all of them.
func describeStates(p *policy.Policy, name string) string {
	tool := p.Tool(name)
	if tool == nil {
		return "It is left out of the build."
	}
	layout, err := p.Layout(dsl.Nowhere)
	if err != nil {
		return markdown.Code(err.Error())
	}
	var lines []string
	for i := range p.Modes {
		lines = append(lines, "- Mode "+markdown.Code(p.Modes[i].Name)+": "+describeState(layout, tool, &p.Modes[i])+".")
	}
	var notes []string
	can := tool.Abilities()
	switch {
	case can.Unconfined():
		notes = append(notes, "No sandbox holds it, so it can do whatever the server's user can.")
	case can.Opaque:
		notes = append(notes, "It can have effects that the guard does not see.")
	}
	notes = append(notes, callerNeeds(tool)...)
	return paragraphs(strings.Join(lines, "\n"), strings.Join(notes, " "))
}

// callerNeeds has a sentence for the tool's roles and one for its scopes, if it has them.
func callerNeeds(tool *policy.Tool) []string {
	var notes []string
	if len(tool.Roles) > 0 {
		notes = append(notes, "A remote caller needs one of the roles "+codeList(tool.Roles)+".")
	}
	if len(tool.Scopes) > 0 {
		notes = append(notes, "A remote caller needs the scopes "+codeList(tool.Scopes)+".")
	}
	return notes
}

// describeState puts into words what the guard answers about a tool in one mode.
func describeState(layout *policy.Layout, tool *policy.Tool, mode *policy.Mode) string {
	grant := policy.Grant{Mode: mode, AllowExec: true}
	reach := layout.Reach(tool, grant)
	if refusal := reach.Refused(); refusal != nil {
		state := "stub"
		if tool.Unlisted {
			state = "unlisted"
		}
		// A cause holds only checked names, unless it quotes a pattern.
		cause := markdown.Text(refusal.Cause)
		if refusal.Pattern != "" {
			cause = markdown.Code(refusal.Cause)
		}
		return "**" + state + "**, since " + cause
	}
	var read, written, discarded []string
	for _, root := range tool.Roots {
		restriction := layout.Restriction(root, "")
		switch {
		case reach.Changes(root):
			written = append(written, root)
		case restriction != nil && restriction.Denied:
		case tool.Discards(grant, root):
			discarded = append(discarded, root)
		default:
			read = append(read, root)
		}
	}
	var facts []string
	if len(written) > 0 {
		facts = append(facts, "**writes** "+codeList(written))
	}
	if len(discarded) > 0 {
		facts = append(facts, "has "+codeList(discarded)+" as scratch")
	}
	if len(read) > 0 {
		facts = append(facts, "reads "+codeList(read))
	}
	if len(facts) == 0 {
		facts = append(facts, "live, with no root")
	}
	return strings.Join(slices.Concat(facts, conditionsOf(tool, mode, len(written) > 0)), "; ")
}

// conditionsOf lists what must happen before a live tool has any effect.
func conditionsOf(tool *policy.Tool, mode *policy.Mode, writes bool) []string {
	var conditions []string
	if tool.Refused(policy.Grant{Mode: mode}) != nil {
		conditions = append(conditions, "needs `"+policy.AllowExecEnv+"=1`")
	}
	if tool.Approval {
		conditions = append(conditions, "asks first")
	}
	if tool.ApprovesChanges && writes {
		conditions = append(conditions, "asks before its changes are applied")
	}
	return conditions
}
