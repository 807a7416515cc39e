package dsl

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/fencegen/fencegen/dsl/internal/locked"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// narrowing holds rules against the locked parameters of one tool.
type narrowing struct {
	toolBody *body
	tool     *policy.Tool
}

// narrowTool gives the tool its parameters, and its upstream the fixed and the omitted ones.
func (n narrowing) narrowTool(params []locked.Param, rules []*paramRule) {
	upstream := n.tool.Upstream
	ruleOf := n.match(params, rules)
	for _, param := range params {
		switch rule := ruleOf[param.Name]; {
		case rule == nil:
			n.tool.Params = append(n.tool.Params, param.Param)
		case rule.value != "":
			n.checkLocked(rule, paramValue, param, rule.value)
			upstream.Fixed = append(upstream.Fixed, policy.Constant{Name: param.Name, Value: rule.value})
		case rule.omit:
			if param.Required() {
				n.report(rule, paramOmit, "The server requires it. Send a constant with value.")
			}
			upstream.Omitted = append(upstream.Omitted, param.Name)
		default:
			n.tool.Params = append(n.tool.Params, n.narrow(param, rule).Param)
		}
	}
}

// match returns the valid rules by name. It reports each rule that names none of the parameters.
func (n narrowing) match(params []locked.Param, rules []*paramRule) map[string]*paramRule {
	var names []string
	for _, param := range params {
		names = append(names, param.Name)
	}
	ruleOf := map[string]*paramRule{}
	for _, rule := range rules {
		at := rule.body.block.LabelRanges[0]
		_, isKnown := slices.BinarySearch(names, rule.Name)
		switch {
		case isKnown && rule.valid:
			ruleOf[rule.Name] = rule
		case isKnown:
			// Its mistake has been reported.
		case rule.shared:
			n.toolBody.problems.add(at, "Tool "+quoted(n.tool.Name)+" has no parameter "+quoted(rule.Name),
				"This block binds every tool of upstream %q, and could not bind that one. Move it into the tools that have the parameter, or correct its name. %s",
				n.tool.Upstream.Name, Suggest(rule.Name, names))
		default:
			n.toolBody.problems.add(at, "Unknown parameter "+quoted(rule.Name), "%s If the server has added it, run \"fencegen lock\".", Suggest(rule.Name, names))
		}
	}
	return ruleOf
}

// narrowed is a parameter with its rule applied.
type narrowed struct {
	policy.Param
	// mustBeSent is whether the server's own default, for it or for a field of it, would escape the rule.
	mustBeSent bool
}

// narrow applies a rule that hides nothing. After a mistake it returns the parameter as it is locked.
func (n narrowing) narrow(param locked.Param, rule *paramRule) narrowed {
	problemsBefore := len(n.toolBody.problems)
	failed := func() bool { return len(n.toolBody.problems) > problemsBefore }
	unchanged := narrowed{Param: param.Param}

	p := narrowed{Param: param.Param}
	if rule.constrains() {
		p.Param = param.Plain
		n.checkTypes(param, rule)
	}
	if failed() {
		return unchanged
	}
	if rule.isPath() {
		p.Type = policy.TypePath
		p.Access = rule.Access
	}
	p.Description = rule.Description
	n.narrowFields(&p, param, rule)
	n.narrowBounds(&p.Param, param, rule)
	if failed() {
		return unchanged
	}
	n.narrowValues(&p.Param, param, rule)
	if failed() {
		return unchanged
	}
	n.settleAbsence(&p, param, rule)
	if rule.constrains() {
		n.settleExample(&p.Param, param, rule)
	}
	return p
}

func (n narrowing) narrowFields(p *narrowed, param locked.Param, rule *paramRule) {
	if len(rule.fields) == 0 {
		return
	}
	// Other tools and builds share the locked fields.
	p.Fields = slices.Clone(p.Fields)
	// The default of a field counts only if the server has an object to put it in.
	startsEmpty := p.List && slices.Contains([]policy.JSON{"", "null", "[]"}, param.Locked.Default)
	ruleOf := n.match(param.Nested, rule.fields)
	for i, field := range param.Nested {
		if ruleOf[field.Name] == nil {
			continue
		}
		result := n.narrow(field, ruleOf[field.Name])
		p.Fields[i] = result.Param
		if result.mustBeSent && !startsEmpty {
			p.mustBeSent = true
		}
	}
}

// settleAbsence decides what happens to a call that leaves the parameter out.
// The server would then use its own default, which the guard never sees.
func (n narrowing) settleAbsence(p *narrowed, param locked.Param, rule *paramRule) {
	serverDefault := param.Locked.Default
	if serverDefault == "null" {
		serverDefault = ""
	}
	serverDefaultPasses := serverDefault != "" && p.Check(serverDefault) == nil && param.Accepts(serverDefault) == nil
	if serverDefault != "" && (p.HoldsPath() || rule.constrains() && p.Check(serverDefault) != nil) {
		p.mustBeSent = true
	}
	switch {
	case p.Default != "":
		// The policy's default is sent.
	case param.Required():
		if rule.Optional {
			n.report(rule, paramOptional, "The server requires it. Give it a default, which is sent when a call leaves it out.")
		}
	case rule.required:
		p.Optional = false
	case p.mustBeSent && serverDefaultPasses:
		p.Default = serverDefault
	case p.mustBeSent:
		p.Optional = false
		if rule.Optional {
			n.report(rule, paramOptional, "If a call left it out, the server would use %.100s, which this block does not allow. Give it a default.",
				cmp.Or(string(serverDefault), "the default of one of its fields"))
		}
	}
}

// checkLocked returns whether the locked schema accepts a whole value for the parameter. If not, it reports the attribute.
func (n narrowing) checkLocked(rule *paramRule, a anyAttribute, param locked.Param, value policy.JSON) bool {
	err := param.Accepts(value)
	if err != nil {
		n.report(rule, a, "The locked schema refuses it: it %.300s.", err.Error())
	}
	return err == nil
}

// report reports an attribute of a rule. The detail is a format for args.
func (n narrowing) report(rule *paramRule, a anyAttribute, detail string, args ...any) {
	n.reportAt(rule, rule.body.rangeOf(a), "Invalid "+a.declaration().Name, detail, args...)
}

// reportAt names the tool if the rule binds others too.
func (n narrowing) reportAt(rule *paramRule, at hcl.Range, summary, detail string, args ...any) {
	if rule.shared {
		summary += " for tool " + quoted(n.tool.Name)
	}
	n.toolBody.problems.add(at, summary, detail, args...)
}

// PathLikeParams names the parameters of a definition that look like paths, as in "path" or "edits.file". It is a guess from their names.
func PathLikeParams(d policy.Definition) []string { return locked.PathLike(locked.Params(d), "") }
