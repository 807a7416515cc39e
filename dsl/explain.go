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
	if refusal != nil {
		e.addRefusal(tool, grant)
	} else {
		e.addEffects(tool, admitted)
	}
	return e, nil
}

func (e *Explanation) add(label, text string) { e.facts = append(e.facts, [2]string{label, text}) }

func (e *Explanation) addRefusal(tool *policy.Tool, grant policy.Grant) {
	if e.Refusal.Pattern != "" {
		e.add("Pattern", e.Refusal.Pattern)
	}
	if tool.Unlisted && tool.Refused(grant) != nil {
		e.add("Reply", fmt.Sprintf("unknown tool %q", tool.Name))
	} else {
		e.add("Reply", e.Refusal.Error())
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
