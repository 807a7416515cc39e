package dsl

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

var localsBlock = &blockType{
	name:         "locals",
	help:         "Values under any names, used as `local.name`.",
	repeats:      true,
	anyAttribute: true,
}

// addLocals records the attributes of a locals block. All such blocks share one namespace.
func (doc *document) addLocals(block *hcl.Block) {
	attributes, diagnostics := block.Body.JustAttributes()
	doc.problems.addHCL(diagnostics, block.DefRange)
	for name, local := range attributes {
		if first, twice := doc.locals[name]; twice {
			doc.problems.duplicate("local", name, local.NameRange, first.NameRange)
			continue
		}
		doc.locals[name] = local
	}
}

// evalLocals evaluates every local. That includes unused ones, so that their mistakes are reported too.
func (s *scope) evalLocals() {
	s.values["local"] = map[string]cty.Value{}
	for _, name := range slices.Sorted(maps.Keys(s.doc.locals)) {
		if !s.startedLocals[name] {
			s.evalLocal(name)
		}
	}
}

// evalLocal evaluates a local that has no value yet. Locals may use each other in any order, so this can recurse.
func (s *scope) evalLocal(name string) cty.Value {
	local := s.doc.locals[name]
	if s.startedLocals[name] {
		s.problems.add(local.NameRange, "Cycle in locals", "local.%s depends on itself.", name)
		return cty.DynamicVal
	}
	s.startedLocals[name] = true
	value := s.eval(local.Expr)
	s.values["local"][name] = value
	return value
}

// restoreLocalNames takes the stand-ins out of the names of locals, in the two places where a [Config] shows them.
// Nothing can be evaluated afterwards.
func (doc *document) restoreLocalNames() {
	for _, block := range doc.syntax {
		if block.Type != localsBlock.name {
			continue
		}
		for _, local := range block.Body.Attributes {
			isUsed := doc.referenced["local."+local.Name]
			delete(doc.referenced, "local."+local.Name)
			local.Name = doc.standIns.restore(local.Name)
			if isUsed {
				doc.referenced["local."+local.Name] = true
			}
		}
	}
}
