package dsl

import (
	"cmp"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// decodeUpstreamTool decodes what is particular to a tool that an upstream serves. The tool's claims must be set.
func decodeUpstreamTool(b *body, t *policy.Tool) {
	t.Kind = policy.KindUpstream
	b.require(toolUpstream, "upstream.example")
	b.forbid("An upstream's tool is no built-in. Its name on that server is upstream_tool.", toolBuiltin)
	b.forbid("An upstream's tools share its roots, which the upstream block sets.", toolRoots)
	for _, block := range slices.Concat(b.blocksOf(execBlock), b.blocksOf(handlerBlock)) {
		b.problems.add(block.DefRange, "Unusable block "+quoted(block.Type), "The upstream serves this tool. Remove the block, or the upstream attribute.")
	}
	name := cmp.Or(toolUpstreamTool.readChecked(b, emptyProblem), t.Name)
	rules := decodeParamRules(b)
	u := b.upstreams[toolUpstream.read(b)]
	if u == nil || !u.valid {
		b.failed = true
		return
	}
	u.serve(t)
	t.Upstream.Tool.Name = name
	t.Timeout = cmp.Or(toolTimeout.read(b), u.timeout, t.Timeout)
	u.lendAddresses(b)

	rules = u.joinRules(b, rules)
	for _, rule := range rules {
		checkPathRule(b, t, u, rule)
	}
	// The lock need not have a disabled tool, since "fencegen lock" leaves it out.
	if u.locked == nil || !toolEnabled.read(b) {
		return
	}
	at := b.block.LabelRanges[0]
	if b.has(toolUpstreamTool) {
		at = b.rangeOf(toolUpstreamTool)
		if toolUpstreamTool.read(b) != name {
			return // The name has a mistake, which is reported.
		}
	}
	if tool := b.findLockedTool(u.locked, name, at); tool != nil {
		t.Upstream.Protocol = u.locked.Protocol
		t.Upstream.Tool = tool.definition
		narrowing{toolBody: b, tool: t}.narrowTool(tool.params, rules)
	}
}

// lacksDefinition reports whether an upstream serves the tool, and its parameters are unknown.
func lacksDefinition(t *policy.Tool) bool {
	upstream := t.Abilities().Upstream
	return upstream != nil && upstream.Tool.InputSchema == ""
}

// lendAddresses makes the addresses of what a tool has from the upstream lead to the upstream block.
func (u *declaredUpstream) lendAddresses(tool *body) {
	lend := func(part, source string) {
		tool.build.aliases[tool.address+"."+part] = u.body.address + "." + source
	}
	lend(execBlock.name, execBlock.name)
	lend(endpointBlock.name, endpointBlock.name)
	lend(toolRoots.Name, upstreamRoots.Name)
	if u.timeout != 0 && !tool.has(toolTimeout) {
		lend(toolTimeout.Name, execBlock.name+"."+execTimeout.Name)
	}
	for _, rule := range u.rules {
		param := paramBlock.name + "." + rule.Name
		lend(param, param)
	}
}

// joinRules returns the upstream's rules and a tool's own. It reports one of the tool's that has the name of one of the upstream's.
func (u *declaredUpstream) joinRules(tool *body, own []*paramRule) []*paramRule {
	shared := map[string]*paramRule{}
	for _, rule := range u.rules {
		shared[rule.Name] = rule
	}
	joined := slices.Clone(u.rules)
	for _, rule := range own {
		if first := shared[rule.Name]; first != nil {
			tool.problems.add(rule.body.block.DefRange, "Duplicate param "+quoted(rule.Name),
				"Upstream %q binds it for all of its tools, at %s. Remove one of the two blocks.", u.Name, fileAndLine(first.body.block.DefRange))
		} else {
			joined = append(joined, rule)
		}
	}
	return joined
}

// checkPathRule reports a path, in the rule or below it, that the tool could never read or write. It needs no lock.
func checkPathRule(b *body, t *policy.Tool, u *declaredUpstream, rule *paramRule) {
	for _, field := range rule.fields {
		checkPathRule(b, t, u, field)
	}
	if !rule.valid || !rule.isPath() {
		return
	}
	report := narrowing{toolBody: b, tool: t}.report
	switch {
	case len(t.Roots) == 0:
		report(rule, paramType, "A path is checked against the upstream's roots, and it has none. Add roots = [root.…] to upstream %q.", u.Name)
	case rule.Access == policy.Read:
		// Every root can be read.
	case t.Claims.ReadOnly != policy.No:
		report(rule, paramAccess, "A tool that writes a path needs annotations { read_only = false }.")
	case u.exec != nil && len(u.exec.Writes) == 0:
		report(rule, paramAccess, "The child writes no root. Give upstream %q per_call = true, and writes = [root.…] in its exec block.", u.Name)
	}
}
