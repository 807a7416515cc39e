package dsl

import (
	"slices"

	"github.com/fencegen/fencegen/dsl/internal/locked"
	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// This file holds the type, the bounds and the values of a rule against one locked parameter.

// checkTypes reports a type that is not the locked one, and each constraint that is for another type.
func (n narrowing) checkTypes(param locked.Param, rule *paramRule) {
	plain := param.Plain
	lockedAs := "It is locked as " + typeText(plain.Type, plain.List)
	if plain.Type == policy.TypeJSON {
		lockedAs = "The lock gives it no single type, or an object with no fixed fields"
	}
	if rule.hasType {
		sameItem := rule.Type == plain.Type || rule.isPath() && plain.Type == policy.TypeString
		switch {
		case sameItem && rule.List == plain.List:
			// It repeats the locked type, or makes a string a path.
		case plain.Type == policy.TypeString:
			n.report(rule, paramType, "%s. Write that or %s, or remove the type.", lockedAs, typeText(policy.TypePath, plain.List))
		default:
			n.report(rule, paramType, "%s. Remove the type.", lockedAs)
		}
	}
	forbid := func(types string, attributes ...anyAttribute) {
		for _, a := range attributes {
			if rule.body.has(a) {
				n.report(rule, a, "%s, and %s is for %s. Remove it.", lockedAs, a.declaration().Name, types)
			}
		}
	}
	textual := plain.Type == policy.TypeString
	numeric := plain.Type == policy.TypeInteger || plain.Type == policy.TypeNumber
	if !textual {
		forbid("a string", paramPattern, paramNotPattern, paramMaxLength)
	}
	if !numeric {
		forbid("an integer or a number", paramMin, paramMax)
	}
	if !textual && !numeric {
		forbid("a string or a number", paramEnum)
	}
	if plain.Type != policy.TypeObject {
		for _, field := range rule.fields {
			n.reportAt(rule, field.body.block.DefRange, `Unusable block "param"`, "%s, so it has no fields to narrow. Remove the block.", lockedAs)
		}
	}
}

// typeText writes a type as a policy would.
func typeText(item policy.Type, list bool) string {
	if list {
		return "list(" + item.String() + ")"
	}
	return item.String()
}

// narrowBounds sets the bounds and the patterns. It reports a bound that is wider than the locked one, or that leaves no value.
func (n narrowing) narrowBounds(p *policy.Param, param locked.Param, rule *paramRule) {
	facts := param.Locked
	unconstrained := &policy.Param{Name: p.Name, Type: p.Type}
	if rule.Min != "" && n.checkSendable(rule, paramMin, unconstrained, rule.Min) {
		p.Min = rule.Min
		switch {
		case isBelow(p.Min, facts.Min, false):
			n.report(rule, paramMin, "It is wider than the lock, whose minimum is %.100s. Raise or remove it.", facts.Min)
		case isBelow(facts.Max, p.Min, facts.MaxExclusive):
			n.report(rule, paramMin, "The lock's maximum is %.100s, so no value could pass.", facts.Max)
		}
	}
	if rule.Max != "" && n.checkSendable(rule, paramMax, unconstrained, rule.Max) {
		p.Max = rule.Max
		switch {
		case isBelow(facts.Max, p.Max, false):
			n.report(rule, paramMax, "It is wider than the lock, whose maximum is %.100s. Lower or remove it.", facts.Max)
		case isBelow(p.Max, facts.Min, facts.MinExclusive):
			n.report(rule, paramMax, "The lock's minimum is %.100s, so no value could pass.", facts.Min)
		case isBelow(p.Max, p.Min, false):
			n.report(rule, paramMax, "It is below min, so no value could pass.")
		}
	}
	p.MaxLength = rule.MaxLength
	switch {
	case facts.MaxLength > 0 && p.MaxLength > facts.MaxLength:
		n.report(rule, paramMaxLength, "It is wider than the lock, which allows %d characters. Lower or remove it.", facts.MaxLength)
	case p.MaxLength > 0 && p.MaxLength < facts.MinLength:
		n.report(rule, paramMaxLength, "The lock asks for at least %d characters, so no value could pass.", facts.MinLength)
	}
	p.Pattern = rule.Pattern
	p.NotPattern = rule.NotPattern
}

// isBelow compares two bounds. It is false if either is unset.
func isBelow(a, b policy.JSON, orEqual bool) bool {
	if a == "" || b == "" {
		return false
	}
	order := a.Compare(b)
	return order < 0 || order == 0 && orEqual
}

// narrowValues sets enum, example and default. Each value must pass both the locked schema and the rule's constraints.
func (n narrowing) narrowValues(p *policy.Param, param locked.Param, rule *paramRule) {
	item := *p
	item.List = false
	item.Optional = false
	for _, value := range rule.Enum {
		if err := param.AcceptsItem(value); err != nil {
			n.report(rule, paramEnum, "The locked schema refuses %.100s: it %.300s.", value, err.Error())
		} else if n.checkSendable(rule, paramEnum, &item, value) {
			p.Enum = append(p.Enum, value)
		}
	}
	passes := func(a anyAttribute, value policy.JSON) bool {
		return value != "" && n.checkLocked(rule, a, param, value) && n.checkSendable(rule, a, p, value)
	}
	if passes(paramExample, rule.Example) {
		p.Example = rule.Example
	}
	if passes(paramDefault, rule.Default) {
		p.Default = rule.Default
	}
}

// checkSendable returns whether a value meets the constraints of p. If not, it reports the attribute.
func (n narrowing) checkSendable(rule *paramRule, a anyAttribute, p *policy.Param, value policy.JSON) bool {
	err := p.Check(value)
	if err != nil {
		n.report(rule, a, "A call could not send it: %v.", err)
	}
	return err == nil
}

// settleExample makes sure that package sample finds a value which passes both the rule and the lock, or else asks for one.
func (n narrowing) settleExample(p *policy.Param, param locked.Param, rule *paramRule) {
	if rule.Example != "" {
		return
	}
	// The first was made up from the lock alone. The empty one leaves the choice to package sample.
	candidates := []policy.JSON{p.Example, "", p.Default}
	facts := param.Locked
	for _, item := range slices.Concat(p.Enum, facts.Enum, []policy.JSON{p.Min, p.Max, facts.Min, facts.Max}) {
		if item != "" && p.List {
			item = "[" + item + "]"
		}
		candidates = append(candidates, item)
	}
	for _, candidate := range candidates {
		if candidate != "" && p.Check(candidate) != nil {
			continue
		}
		p.Example = candidate
		if hasSample(p, param) {
			return
		}
	}
	n.reportAt(rule, rule.body.block.DefRange, "Missing example",
		`No value was found that passes both this block and the lock. Add one for the generated tests, as in: example = "…"`)
}

func hasSample(p *policy.Param, param locked.Param) bool {
	if _, found := sample.Item(p); !found && p.Type != policy.TypeObject {
		return false
	}
	value := sample.Value(p)
	return p.Check(value) == nil && param.Accepts(value) == nil
}
