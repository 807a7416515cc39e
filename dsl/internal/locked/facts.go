package locked

import (
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/toolschema"
)

// factsOf takes two flat nodes: a parameter, and one item of it or the same again.
func factsOf(whole, item *toolschema.Node) Facts {
	facts := Facts{
		Description: textOf(whole, "description"),
		Default:     jsonOf(whole.Value("default")),
		MinLength:   item.Value("minLength").Int(),
		MaxLength:   item.Value("maxLength").Int(),
		Pattern:     textOf(item, "pattern"),
	}
	for _, choice := range choicesOf(item) {
		facts.Enum = append(facts.Enum, jsonOf(choice))
	}
	const lower, higher = -1, 1
	facts.Min, facts.MinExclusive = tighterBound(item.Value("minimum"), item.Value("exclusiveMinimum"), higher)
	facts.Max, facts.MaxExclusive = tighterBound(item.Value("maximum"), item.Value("exclusiveMaximum"), lower)
	return facts
}

// tighterBound returns the bound that lies further in the tighter direction, and whether that is the exclusive one.
func tighterBound(inclusive, exclusive *toolschema.Value, tighter int) (policy.JSON, bool) {
	if exclusive == nil || inclusive != nil && jsonOf(inclusive).Compare(jsonOf(exclusive)) == tighter {
		return jsonOf(inclusive), false
	}
	return jsonOf(exclusive), true
}

func jsonOf(value *toolschema.Value) policy.JSON { return policy.JSON(value.String()) }

// textOf returns the value of a keyword that takes a string, or "".
func textOf(n *toolschema.Node, keyword string) string {
	if value := n.Value(keyword); value != nil {
		return value.Text
	}
	return ""
}
