package generator

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// page is what POLICY.md says.
type page struct {
	Server     string
	Builds     []pageBuild
	ExecGrants []string
}

type pageBuild struct {
	Policy *policy.Policy
	// Around names, for each root, those whose patterns bind it too.
	Around map[string][]string
	// Restricted says, for each nested root that an outer pattern matches, what becomes of it.
	Restricted map[string]string
	Modes      []pageMode
	Tools      []pageTool
	Gaps       []string
	// IgnoredArguments are the same for every tool.
	IgnoredArguments []string

	layout *policy.Layout
}

type pageMode struct {
	*policy.Mode
	// Writes and Notes are Markdown.
	Writes string
	Notes  []string
}

type pageTool struct {
	*policy.Tool
	// States has one for each mode.
	States []string
	Inputs []pageParam
	// WrittenRoots are those of a command's writes that no outer pattern takes away.
	WrittenRoots []string
	// OwnVariables is Markdown for the variables that a command gets unless its policy sets them.
	OwnVariables string
}

type pageParam struct{ Name, Facts string }

func reviewPage(config *dsl.Config) page {
	pg := page{Server: config.Server, ExecGrants: []string{"runs no command", "runs commands only with `MCP_ALLOW_EXEC=1`", "runs commands"}}
	for _, build := range config.Builds {
		pg.Builds = append(pg.Builds, describeBuild(build.Policy))
	}
	return pg
}

func describeBuild(p *policy.Policy) pageBuild {
	b := pageBuild{Policy: p, Around: map[string][]string{}, Restricted: map[string]string{}}
	b.layout, _ = p.Layout(dsl.Nowhere) // dsl has found that the roots can be laid out
	for _, root := range p.Roots {
		for _, inner := range p.Nested(&root) {
			b.Around[inner] = append(b.Around[inner], root.Name)
		}
		switch by := b.layout.Restriction(root.Name, ""); {
		case by == nil:
		case by.Denied:
			b.Restricted[root.Name] = "**Out of reach**: " + b.describeRestriction(root.Name, by)
		default:
			b.Restricted[root.Name] = "**Read-only**: " + b.describeRestriction(root.Name, by)
		}
	}
	for i := range p.Modes {
		b.Modes = append(b.Modes, b.describeMode(&p.Modes[i]))
	}
	for i := range p.Tools {
		tool := &p.Tools[i]
		b.Tools = append(b.Tools, b.describeTool(tool))
		b.IgnoredArguments = tool.IgnoreArguments
		if p.EverLive(tool) {
			b.Gaps = append(b.Gaps, b.gaps(tool)...)
		}
	}
	if slices.ContainsFunc(p.Tools, func(tool policy.Tool) bool { return tool.Approval }) {
		b.Gaps = append(b.Gaps, "An approval is the client's answer. The server cannot tell whether a person gave it.")
	}
	return b
}

func (b *pageBuild) describeTool(tool *policy.Tool) pageTool {
	described := pageTool{Tool: tool, States: states(b.layout, b.Policy.Modes, tool), Inputs: describeParams("", tool.Params)}
	if tool.Exec == nil {
		return described
	}
	for _, root := range tool.Exec.Writes {
		if b.layout.Restriction(root, "") == nil || b.everChanges(tool, root) {
			described.WrittenRoots = append(described.WrittenRoots, root)
		}
	}
	described.OwnVariables = ownVariables(tool.Exec)
	return described
}

// ownVariables leaves out what env or pass_env replaces, since a HOME that is passed on is not private.
func ownVariables(exec *policy.Exec) string {
	replaced := func(name string) bool {
		sets := func(entry string) bool { return strings.HasPrefix(entry, name+"=") }
		return slices.Contains(exec.PassEnv, name) || slices.ContainsFunc(exec.Env, sets)
	}
	var parts []string
	if !replaced("PATH") {
		parts = append(parts, "`PATH`")
	}
	if private := slices.DeleteFunc([]string{"HOME", "TMPDIR"}, replaced); len(private) > 0 {
		parts = append(parts, "a private `"+strings.Join(private, "` and `")+"`")
	}
	return strings.Join(parts, ", ")
}

// States says in a few words what a tool is in each mode of a valid policy.
func States(p *policy.Policy, tool *policy.Tool) []string {
	layout, err := p.Layout(dsl.Nowhere)
	if err != nil {
		return slices.Repeat([]string{"unknown"}, len(p.Modes))
	}
	return states(layout, p.Modes, tool)
}

func states(layout *policy.Layout, modes []policy.Mode, tool *policy.Tool) []string {
	all := make([]string, len(modes))
	for i := range modes {
		all[i] = state(layout, &modes[i], tool)
	}
	return all
}

func state(layout *policy.Layout, mode *policy.Mode, tool *policy.Tool) string {
	grant := policy.Grant{Mode: mode, AllowExec: true}
	reach := layout.Reach(tool, grant)
	var text string
	switch {
	case reach.Refused() != nil && tool.Unlisted:
		return "unlisted"
	case reach.Refused() != nil:
		return "stub"
	case !reach.Effects().ReadOnly:
		text = "writes"
	case tool.Builtin != "" && !tool.Effects(grant).ReadOnly:
		// Outer patterns restrict each root that it would write.
		return "refuses every path"
	default:
		text = "reads"
	}
	if tool.Approval {
		text += ", if approved"
	}
	if tool.Refused(policy.Grant{Mode: mode}) != nil {
		text += ", with " + policy.AllowExecEnv + "=1"
	}
	return text
}

func describeParams(prefix string, params []policy.Param) []pageParam {
	var described []pageParam
	for _, p := range params {
		facts := []string{p.Type.String()}
		if p.List {
			facts[0] = "list of " + facts[0]
		}
		enum := make([]string, len(p.Enum))
		for i, choice := range p.Enum {
			enum[i] = string(choice)
		}
		for _, fact := range []struct {
			holds bool
			text  string
		}{
			{p.Access != policy.Read, "**written**"},
			{dsl.MayBeAbsent(p), "optional"},
			{p.Default != "", "default " + markdownCode(string(p.Default))},
			{len(enum) > 0, "one of " + markdownCodes(enum, "")},
			{p.Min != "", "at least " + string(p.Min)},
			{p.Max != "", "at most " + string(p.Max)},
			{p.MaxLength > 0, fmt.Sprintf("at most %d characters", p.MaxLength)},
			{p.Pattern != "", "matches " + markdownCode(p.Pattern)},
			{p.NotPattern != "", "does not match " + markdownCode(p.NotPattern)},
			{p.Type == policy.TypePath && p.Pattern+p.NotPattern != "", "as it is spelled in the call and not by where it leads"},
			{p.AllowDash, "**may start with a dash**"},
		} {
			if fact.holds {
				facts = append(facts, fact.text)
			}
		}
		described = append(described, pageParam{prefix + p.Name, strings.Join(facts, ", ")})
		described = append(described, describeParams(prefix+p.Name+".", p.Fields)...)
	}
	return described
}

// markdownCode is the only way in which a policy's text enters the page: as a
// code span on one line, with the characters that do not show spelled out.
func markdownCode(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if strconv.IsGraphic(r) {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	text = shown.String()
	longest, run := 0, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	if longest > 0 || strings.TrimSpace(text) != text || text == "" {
		text = " " + text + " "
	}
	fence := strings.Repeat("`", longest+1)
	return fence + text + fence
}

func markdownCodes(texts []string, none string) string {
	if len(texts) == 0 {
		return none
	}
	spans := make([]string, len(texts))
	for i, text := range texts {
		spans[i] = markdownCode(text)
	}
	return strings.Join(spans, ", ")
}
