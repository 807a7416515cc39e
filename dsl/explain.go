package dsl

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Explanation is the verdict on a call, and why.
type Explanation struct {
	Verdict Verdict
	// Refusal is nil unless the call is refused.
	Refusal *policy.Refusal

	heading string
	facts   []fact
}

// fact is one labeled line of an explanation.
type fact struct {
	label string
	text  string
}

// guardSteps names the step of the guard that refuses a call for each reason.
var guardSteps = map[policy.Reason]string{
	policy.ReasonMode:     "mode",
	policy.ReasonExec:     "exec",
	policy.ReasonScope:    "roles and scopes",
	policy.ReasonArgument: "arguments",
	policy.ReasonPath:     "paths",
	policy.ReasonLimit:    "content",
	policy.ReasonSecret:   "content",
}

// Explain judges a call from the policy's text, by the same functions as a server does.
// Of the call it reads only Tool, Mode, Caller, AllowExec and Args. If the policy has roles, those of a Caller replace Mode.
func (c *Config) Explain(build *Build, site policy.Site, call Test) (*Explanation, error) {
	who, err := identify(build.Policy, call)
	if err != nil {
		return nil, err
	}
	tool := cmp.Or(build.Policy.Tool(call.Tool), build.Policy.OfferTool(call.Tool))
	if tool == nil {
		return nil, fmt.Errorf("%s has no tool %q", build.Policy.Build, call.Tool)
	}
	layout, err := build.Policy.Layout(site)
	if err != nil {
		return nil, err
	}
	if who.turnedAway != nil {
		return c.explainTurnedAway(build, tool, who), nil
	}
	if tool.Prompt != nil {
		call.Args = promptArguments(tool.Prompt, call.Args)
	}
	admitted, refusal := who.judge(layout, tool, call.Args)
	if refusal == nil && tool.Prompt != nil {
		refusal = who.judgeAttachments(build.Policy, layout, tool.Prompt, admitted)
	}

	reach := layout.Reach(tool, who.grant)
	e := &Explanation{Refusal: refusal}
	// rule is the address of the part of the policy that decides.
	var rule string
	if refusal != nil {
		e.Verdict = Refused
		e.add("Step", guardSteps[refusal.Reason])
		rule = who.decidingRule(layout, tool, call.Args, refusal)
	} else {
		rule = e.allowOrAsk(tool, reach)
	}
	e.heading = fmt.Sprintf("%s: %s in %s, mode %s", e.Verdict, tool.Name, build.Policy.Build, who.grant.Mode.Name)
	e.add("Policy", c.cite(build, rule))
	c.addCaller(e, build, who)
	// What the call does is told without the roots that are hidden from the caller.
	visible := tool.Under(who.grant)
	switch {
	case refusal != nil:
		e.addRefusal(tool, reach, admitted)
		e.addLackedScopes(build.Policy, tool, who)
	case tool.Prompt != nil:
		e.addMessage(tool.Prompt, admitted)
		e.addNeeds(build.Policy, tool, who, admitted)
	case tool.Abilities().Git:
		e.addGit(visible, admitted)
		e.addNeeds(build.Policy, tool, who, admitted)
	default:
		e.addEffects(visible, who.grant, admitted)
		e.addProgram(build.Policy, visible, who.grant, site, admitted)
		e.addSecrets(build.Policy, tool)
		e.addNeeds(build.Policy, tool, who, admitted)
		e.addUnguarded(visible, who.grant, layout)
		e.addUnconfined(tool, who.grant)
		e.addHistory(build.Policy, visible, reach, admitted)
	}
	return e, nil
}

// allowOrAsk sets the verdict on a call that is not refused. It returns the address of the part of the policy that decides.
func (e *Explanation) allowOrAsk(tool *policy.Tool, reach *policy.Reach) (rule string) {
	switch {
	case tool.Approval:
		e.Verdict = Asks
		e.add("Step", "approval: the call runs only if the user says yes")
		return tool.Address() + ".approval"
	case tool.ApprovesChanges && slices.ContainsFunc(tool.Roots, reach.Changes):
		program := "command"
		if tool.Abilities().Upstream != nil {
			program = "child"
		}
		e.Verdict = Asks
		e.add("Step", "approval: the "+program+" runs, and any changes are applied only if the user says yes")
		return tool.Address() + ".approval"
	}
	e.Verdict = Allowed
	e.add("Step", "every check passes")
	return tool.Address()
}

func (e *Explanation) add(label, text string) {
	e.facts = append(e.facts, fact{label: label, text: text})
}

// addRefusal says what the model would be told. The call is nil if it was refused before its paths were resolved.
func (e *Explanation) addRefusal(tool *policy.Tool, reach *policy.Reach, call *policy.Call) {
	if e.Refusal.Pattern != "" {
		e.add("Pattern", e.Refusal.Pattern)
	}
	if tool.Unlisted && reach.Refused() != nil {
		e.add("Reply", fmt.Sprintf("unknown tool %q", tool.Name))
	} else {
		e.add("Reply", e.Refusal.Error())
	}
	if call == nil || e.Refusal.Reason != policy.ReasonPath {
		return
	}
	for _, path := range call.Resolved {
		if path.MayBecomeFolder() {
			e.add("Note", `the path is taken for a file; end it with "/" to ask about a folder`)
			return
		}
	}
}

// addEffects says what a call that is not refused would read, write and run.
func (e *Explanation) addEffects(tool *policy.Tool, grant policy.Grant, call *policy.Call) {
	absolute := func(path *policy.Value) string { return call.Resolved[path].Absolute() }
	for _, path := range call.Paths {
		verb := "Writes"
		if path.Access == policy.Read {
			verb = "Reads"
		}
		root := call.Resolved[path].Place().Root.Name
		text := fmt.Sprintf("%q, in root %s", absolute(path), root)
		if path.Access != policy.Read && tool.Discards(grant, root) {
			text += ", which is scratch"
		}
		e.add(verb, text)
	}
	e.addUpstream(tool, call, absolute)
	// A built-in command runs the line that the call gives, so its argv would say nothing new.
	if can := tool.Abilities(); can.Exec != nil && !can.BuiltIn {
		argv := append([]string{can.Exec.Program}, can.Exec.Expand(call.Arguments, absolute)...)
		e.add("Runs", fmt.Sprintf("%q", argv))
	}
}

// addUnguarded says what a command, a handler or an upstream can do beyond the paths of the call, which are all that the verdict covers.
func (e *Explanation) addUnguarded(tool *policy.Tool, grant policy.Grant, layout *policy.Layout) {
	can := tool.Abilities()
	switch {
	case can.Upstream != nil:
		e.addUpstreamReach(tool, grant, layout)
	case can.Kind == policy.KindHandler:
		e.add("Note", "the handler is Go code: its arguments are guarded, and what it does is not")
	case can.Kind == policy.KindHistory && can.ChangesRoots:
		e.add("Note", "the paths of the change are checked when it is undone")
	case can.Staged:
		e.addNamedSandbox(tool, grant, layout)
	case can.Sandboxed:
		e.addBasicSandbox(tool, grant, layout)
	case can.RunsCode:
		e.add("Sandbox", "none: the program can do whatever the server's user can")
	}
}

// cite returns the place and the text of the line at an address.
func (c *Config) cite(build *Build, address string) string {
	at := build.Range(address)
	return fileAndLine(at) + ": " + c.sourceLine(at)
}

// sourceLine returns the line on which a range starts, without its indentation, or "" if the policy has no such line.
func (c *Config) sourceLine(at hcl.Range) string {
	for _, source := range c.Sources {
		if source.Name != at.Filename {
			continue
		}
		number := 0
		for line := range bytes.Lines(source.Data) {
			number++
			if number == at.Start.Line {
				return string(bytes.TrimSpace(line))
			}
		}
	}
	return ""
}

// String returns the heading, and below it a line for each fact.
func (e *Explanation) String() string {
	// The further lines of a fact start in the column of its first.
	const continuation = "\n           "
	var text strings.Builder
	text.WriteString(e.heading + "\n")
	for _, fact := range e.facts {
		lines := strings.Split(fact.text, "\n")
		for i := range lines {
			lines[i] = printable(lines[i])
		}
		fmt.Fprintf(&text, "  %-8s %s\n", fact.label+":", strings.Join(lines, continuation))
	}
	return text.String()
}
