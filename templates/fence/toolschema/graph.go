package toolschema

import (
	"errors"
	"fmt"
)

const (
	// maxExpanded bounds the size of a schema with each reference replaced by its target.
	maxExpanded = 4 << 20
	// nodeWeight is what a node adds to that size, apart from its text.
	nodeWeight = 64
	// maxExpandedDepth bounds the nesting of the same.
	maxExpandedDepth = 200
)

// checkGraph marks the recursive references, and refuses a schema with which validation would not end, or not soon.
func (s *Schema) checkGraph() error {
	inPlace := s.cyclesAlong(keyword.appliesInPlace)
	anywhere := s.cyclesAlong(func(keyword) bool { return true })
	for _, n := range s.nodes {
		target := n.Child("$ref")
		if target == nil {
			continue
		}
		if inPlace[n.id] == inPlace[target.id] {
			return errors.New("has a $ref that leads back to itself without going into the value")
		}
		n.recursive = anywhere[n.id] == anywhere[target.id]
	}
	// The first expansion is that of the whole, up to its recursive references.
	// The second is that of all which applies to one value, also through those.
	whole := expander{known: map[*Node]extent{}, follows: func(n *Node, k keyword) bool { return !n.recursive || k.name != "$ref" }}
	atOneValue := expander{known: map[*Node]extent{}, follows: func(_ *Node, k keyword) bool { return k.appliesInPlace() }}
	for _, n := range s.nodes {
		for _, e := range []extent{whole.of(n), atOneValue.of(n)} {
			if e.size > maxExpanded {
				return fmt.Errorf("is larger than %dMiB once its references are followed", maxExpanded>>20)
			}
			if e.depth > maxExpandedDepth {
				return fmt.Errorf("nests more than %d deep once its references are followed", maxExpandedDepth)
			}
		}
	}
	return nil
}

// extent is the size and depth of a node with all below it.
type extent struct{ size, depth int }

// expander measures nodes along edges that form no cycle.
type expander struct {
	follows func(*Node, keyword) bool
	known   map[*Node]extent
}

func (x expander) of(n *Node) extent {
	if e, ok := x.known[n]; ok {
		return e
	}
	e := extent{size: nodeWeight, depth: 1}
	for _, k := range n.keywords {
		if k.value != nil {
			e.size += k.value.Size()
		}
		if !x.follows(n, k) {
			continue
		}
		for _, c := range k.children {
			below := x.of(c.node)
			// The sum stops just past the limit, so that it cannot overflow.
			e.size = min(e.size+len(c.name)+below.size, maxExpanded+1)
			e.depth = max(e.depth, below.depth+1)
		}
	}
	x.known[n] = e
	return e
}

// cyclesAlong returns a number for each node. Two nodes have the same one if each
// leads to the other along the chosen keywords. This is Tarjan's algorithm.
func (s *Schema) cyclesAlong(follows func(keyword) bool) []int {
	component := make([]int, len(s.nodes))
	order := make([]int, len(s.nodes))
	var stack []*Node
	visited := 0
	var visit func(n *Node) int
	visit = func(n *Node) int {
		visited++
		order[n.id] = visited
		lowest := visited
		start := len(stack)
		stack = append(stack, n)
		for _, k := range n.keywords {
			for _, c := range k.children {
				switch {
				case !follows(k):
				case order[c.node.id] == 0:
					lowest = min(lowest, visit(c.node))
				case component[c.node.id] == 0:
					lowest = min(lowest, order[c.node.id])
				}
			}
		}
		if lowest == order[n.id] {
			for _, member := range stack[start:] {
				component[member.id] = lowest
			}
			stack = stack[:start]
		}
		return lowest
	}
	for _, n := range s.nodes {
		if order[n.id] == 0 {
			visit(n)
		}
	}
	return component
}
