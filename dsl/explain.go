package dsl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Explanation is the verdict on a call, and why.
type Explanation struct {
	Verdict Verdict
	// Refusal is nil unless the call is refused.
	Refusal *policy.Refusal

	heading string
	facts   [][2]string
}

// steps names the step of the guard that gives each reason.
var steps = map[policy.Reason]string{
	policy.ReasonMode: "mode", policy.ReasonExec: "exec", policy.ReasonArgument: "arguments",
	policy.ReasonPath: "paths", policy.ReasonLimit: "content", policy.ReasonSecret: "content",
}

// Explain judges a call from the policy's text, by the same functions as a server does.
func (c *Config) Explain(build *Build, site policy.Site, call Test) (*Explanation, error) {
	grant, err := build.Policy.Grant(call.Mode, call.AllowExec)
	if err != nil {
		return nil, err
	}
	tool := build.Policy.Tool(call.Tool)
	if tool == nil {
		return nil, fmt.Errorf("%s has no tool %q", build.Policy.Build, call.Tool)
	}
	layout, err := build.Policy.Layout(site)
	if err != nil {
		return nil, err
	}
	admitted, refusal := layout.Judge(tool, grant, []byte(call.Args))
	e := &Explanation{Verdict: Allowed, Refusal: refusal}
	rule := "tool." + tool.Name
	switch {
	case refusal != nil:
		e.Verdict, rule = Refused, refusal.Rule
		e.add("Step", steps[refusal.Reason])
	case tool.Approval:
		e.Verdict, rule = Asks, rule+".approval"
		e.add("Step", "approval: the call runs only if the user says yes")
	default:
		e.add("Step", "every check passes")
	}
	e.heading = fmt.Sprintf("%s: %s in %s, mode %s", e.Verdict, tool.Name, build.Policy.Build, grant.Mode.Name)
	at := build.Range(rule)
	e.add("Policy", fmt.Sprintf("%s:%d: %s", at.Filename, at.Start.Line, c.line(at.Filename, at.Start.Line)))
	reach := layout.Reach(tool, grant)
	if refusal != nil {
		e.addRefusal(tool, reach, admitted)
	} else {
		e.addEffects(tool, admitted)
		e.addUnguarded(tool, grant, layout)
	}
	return e, nil
}

func (e *Explanation) add(label, text string) { e.facts = append(e.facts, [2]string{label, text}) }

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

func (e *Explanation) addEffects(tool *policy.Tool, call *policy.Call) {
	absolute := func(path *policy.Value) string { return call.Resolved[path].Absolute() }
	for _, path := range call.Paths {
		verb := "Writes"
		if path.Access == policy.Read {
			verb = "Reads"
		}
		e.add(verb, fmt.Sprintf("%q, in root %s", absolute(path), call.Resolved[path].Place().Root.Name))
	}
	if tool.Exec != nil {
		e.add("Runs", fmt.Sprintf("%q", append([]string{tool.Exec.Program}, tool.Exec.Expand(call.Arguments, absolute)...)))
	}
	if len(tool.Scopes) > 0 {
		e.add("Scopes", "over HTTP the caller also needs "+strings.Join(tool.Scopes, ", "))
	}
}

// addUnguarded says what a command or a handler can do beyond the paths of the call, which are all that the verdict covers.
func (e *Explanation) addUnguarded(tool *policy.Tool, grant policy.Grant, layout *policy.Layout) {
	switch {
	case tool.Handler != nil:
		e.add("Note", "the handler is Go code: its arguments are guarded, and what it does is not")
		return
	case !tool.IsCommand():
		return
	case !tool.Sandboxed():
		e.add("Sandbox", "none: the program can do whatever the server's user can")
		return
	}
	reach := layout.Reach(tool, grant)
	for _, root := range tool.Roots {
		switch by := layout.Restriction(root, ""); {
		case reach.Changes(root):
			e.add("Sandbox", fmt.Sprintf("lets it change all of root %s, where no pattern binds it", root))
		case by != nil && by.Denied:
			e.add("Sandbox", fmt.Sprintf("keeps it out of root %s, since %s", root, by))
		case by != nil && tool.Writes(grant, root):
			e.add("Sandbox", fmt.Sprintf("lets it only read root %s, since %s", root, by))
		}
	}
	if tool.Exec != nil && len(tool.Exec.WritePaths) > 0 {
		e.add("Sandbox", fmt.Sprintf("lets it change %q", tool.Exec.WritePaths))
	}
	if tool.Exec != nil && tool.Exec.Network {
		e.add("Sandbox", "lets it use the network")
	}
}

func (c *Config) line(file string, number int) string {
	source := c.Sources[slices.IndexFunc(c.Sources, func(s Source) bool { return s.Name == file })]
	return strings.TrimSpace(strings.Split(string(source.Data), "\n")[number-1])
}

func (e *Explanation) String() string {
	text := e.heading + "\n"
	for _, fact := range e.facts {
		lines := strings.Split(fact[1], "\n")
		for i := range lines {
			lines[i] = printable(lines[i])
		}
		text += fmt.Sprintf("  %-8s %s\n", fact[0]+":", strings.Join(lines, "\n"+strings.Repeat(" ", 11)))
	}
	return text
}
