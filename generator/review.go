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
	Tools  []pageTool
	Gaps   []string
	// IgnoredArguments are the same for every tool.
	IgnoredArguments []string
}

type pageTool struct {
	*policy.Tool
	// States has one for each mode.
	States []string
	Inputs []pageParam
}

type pageParam struct{ Name, Facts string }

func reviewPage(config *dsl.Config) page {
	pg := page{Server: config.Server, ExecGrants: []string{"runs no command", "runs commands only with `MCP_ALLOW_EXEC=1`", "runs commands"}}
	for _, build := range config.Builds {
		b := pageBuild{Policy: build.Policy, Around: map[string][]string{}}
		for _, outer := range b.Policy.Roots {
			for _, inner := range b.Policy.Nested(&outer) {
				b.Around[inner] = append(b.Around[inner], outer.Name)
			}
		}
		for i := range b.Policy.Tools {
			tool := &b.Policy.Tools[i]
			b.Tools = append(b.Tools, pageTool{tool, States(b.Policy, tool), describeParams("", tool.Params)})
			b.IgnoredArguments = tool.IgnoreArguments
			if b.Policy.EverLive(tool) {
				b.Gaps = append(b.Gaps, gaps(b.Policy, tool)...)
			}
		}
		pg.Builds = append(pg.Builds, b)
	}
	return pg
}

// States says in a few words what a tool is in each mode of the policy.
func States(p *policy.Policy, tool *policy.Tool) []string {
	states := make([]string, len(p.Modes))
	for i := range p.Modes {
		grant := policy.Grant{Mode: &p.Modes[i], AllowExec: true}
		switch {
		case tool.Refused(grant) == nil && tool.Effects(grant).ReadOnly:
			states[i] = "reads"
		case tool.Refused(grant) == nil:
			states[i] = "writes"
		case tool.Unlisted:
			states[i] = "unlisted"
			continue
		default:
			states[i] = "stub"
			continue
		}
		if tool.Approval {
			states[i] += ", if approved"
		}
		if tool.Refused(policy.Grant{Mode: grant.Mode}) != nil {
			states[i] += ", with " + policy.AllowExecEnv + "=1"
		}
	}
	return states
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

// gaps says what a live tool can do that the guard does not see.
func gaps(p *policy.Policy, tool *policy.Tool) []string {
	name := markdownCode(tool.Name)
	switch {
	case tool.Handler != nil:
		return []string{name + " is Go code in the server's own process. Its arguments are guarded; what it does is not."}
	case !tool.IsCommand():
		return nil
	case tool.Exec != nil && tool.Exec.Unsandboxed:
		return []string{name + " has no sandbox. It can do whatever the server's user can."}
	}
	var found []string
	if tool.ChangesRoots() {
		found = append(found, name+" can change the mode and times of any file that the server's user owns, outside its roots too.")
	}
	if tool.Exec != nil && len(tool.Exec.WritePaths) > 0 {
		found = append(found, fmt.Sprintf("%s can change %s in every mode in which it is live.", name, markdownCodes(tool.Exec.WritePaths, "")))
	}
	for _, root := range tool.Roots {
		rules := p.Root(root)
		writes := slices.ContainsFunc(p.Modes, func(m policy.Mode) bool {
			grant := policy.Grant{Mode: &m, AllowExec: true}
			return tool.Refused(grant) == nil && tool.Writes(grant, root)
		})
		if writes {
			found = append(found, fmt.Sprintf("%s writes root %s, so no pattern or size limit binds it there: it can read what is denied, and change what is protected.", name, markdownCode(root)))
		} else if len(rules.Deny) > 0 {
			found = append(found, fmt.Sprintf("%s sees the names of denied files in root %s, and git can print one that was ever committed.", name, markdownCode(root)))
		}
	}
	if tool.Exec != nil && tool.Exec.Network {
		found = append(found, name+" has the network, so it can send anywhere whatever it can read.")
	}
	return found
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
