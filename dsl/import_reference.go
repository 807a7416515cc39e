package dsl

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// newImportScope returns the scope of an imported folder. It has the folder's own locals and the presets,
// so that an imported value is the same for every policy and every environment.
func newImportScope(folder *document, shared *budget) *scope {
	return &scope{
		doc:           folder,
		problems:      &folder.problems,
		values:        map[string]map[string]cty.Value{"preset": presetValues()},
		startedLocals: map[string]bool{},
		budget:        shared,
		functions:     shared.meter(pureFunctions(folder.standIns)),
		isImported:    true,
	}
}

// lookUpImported is [scope.lookUp] for a reference such as import.acme.deny.
func (s *scope) lookUpImported(name, local string, at hcl.Range) cty.Value {
	s.lookUps++
	if local == "" {
		s.problems.add(at, "Incomplete reference", "Name an import and one of its locals, as in import.acme.deny.")
		return cty.DynamicVal
	}
	s.doc.referenced["import."+name] = true
	var names []string
	for _, declared := range s.doc.imports {
		if declared.Name == name {
			return s.lookUpIn(declared, local, at)
		}
		names = append(names, declared.Name)
	}
	s.problems.add(at, "Unknown import "+quoted(name), "%s", Suggest(name, names))
	return cty.DynamicVal
}

func (s *scope) lookUpIn(declared *declaredImport, local string, at hcl.Range) cty.Value {
	if declared.values == nil {
		// The reason has been reported at the import.
		return cty.DynamicVal
	}
	value, found := declared.values[local]
	if !found {
		s.problems.add(at, "Unknown local "+quoted(local)+" in import "+quoted(declared.Name),
			"%s", Suggest(local, slices.Sorted(maps.Keys(declared.values))))
		return cty.DynamicVal
	}
	return value
}

// importedValues holds the imported locals that one expression uses, by import and name.
type importedValues map[string]map[string]cty.Value

// add looks up a reference that starts with "import", and returns its value.
func (v importedValues) add(s *scope, traversal hcl.Traversal) cty.Value {
	name := nameInNamespace(traversal)
	local := nameInNamespace(traversal[1:])
	value := s.lookUpImported(name, local, traversal.SourceRange())
	if v[name] == nil {
		v[name] = map[string]cty.Value{}
	}
	v[name][local] = value
	return value
}

// object returns the value of the word "import" in the expression.
func (v importedValues) object() cty.Value {
	byImport := map[string]cty.Value{}
	for name, locals := range v {
		byImport[name] = cty.ObjectVal(locals)
	}
	return cty.ObjectVal(byImport)
}
