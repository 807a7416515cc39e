package toolschema

import "slices"

// loosened is a view of a schema for a reader that lacks some of its keywords. It accepts every value
// that the schema does. Leaving a keyword out is not enough for that: under "not", or in one
// branch of a "oneOf", a subschema that accepts more makes the whole accept less.
type loosened struct {
	lacks func(keyword) bool
	// inexact has the nodes that accept more than they should, through their own keywords or those below.
	inexact map[*Node]bool
}

func (s *Schema) loosen(lacks func(keyword) bool) loosened {
	l := loosened{lacks: lacks, inexact: map[*Node]bool{}}
	parents := map[*Node][]*Node{}
	var pending []*Node
	for _, n := range s.nodes {
		for _, k := range n.keywords {
			if lacks(k) {
				pending = append(pending, n)
			}
			for _, c := range k.children {
				parents[c.node] = append(parents[c.node], n)
			}
		}
	}
	for i := 0; i < len(pending); i++ {
		if n := pending[i]; !l.inexact[n] {
			l.inexact[n] = true
			pending = append(pending, parents[n]...)
		}
	}
	return l
}

// dependents are the keywords whose meaning changes when another is left out.
var dependents = map[string][]string{
	"if":                {"then", "else"},
	"patternProperties": {"additionalProperties"},
	"prefixItems":       {"items"},
	"minContains":       {"contains", "maxContains"},
}

// keywords returns those of the node's keywords that the reader gets.
func (l loosened) keywords(n *Node) []keyword {
	var dropped []string
	isOneOfLoose := false
	for _, k := range n.keywords {
		isLoose := slices.ContainsFunc(k.children, func(c child) bool { return l.inexact[c.node] })
		switch {
		case l.lacks(k), isLoose && (k.name == "not" || k.name == "if"):
			dropped = append(dropped, k.name)
			dropped = append(dropped, dependents[k.name]...)
		case isLoose && k.name == "contains":
			dropped = append(dropped, "maxContains")
		case isLoose && k.name == "oneOf":
			isOneOfLoose = true
		}
		if isLoose || l.lacks(k) {
			dropped = append(dropped, "unevaluatedProperties", "unevaluatedItems")
		}
	}
	if isOneOfLoose && n.Has("anyOf") {
		dropped = append(dropped, "oneOf")
	}
	var kept []keyword
	for _, k := range n.keywords {
		if slices.Contains(dropped, k.name) {
			continue
		}
		if k.name == "oneOf" && isOneOfLoose {
			k.name = "anyOf"
		}
		kept = append(kept, k)
	}
	return kept
}
