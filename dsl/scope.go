package dsl

import (
	"maps"
	"reflect"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// reference is the value of an expression such as root.work.
type reference struct{ kind, name string }

var referenceType = cty.Capsule("reference", reflect.TypeFor[reference]())

// scope evaluates the expressions of one build.
type scope struct {
	*document
	// problems are this build's own, and shadow the document's.
	problems problems
	// names has, for each namespace, the values that are known so far.
	names map[string]map[string]cty.Value
	// resolving holds the locals under way, to find a cycle.
	resolving map[string]bool
	// budget is how many more bytes of values the build may handle.
	budget    int
	functions functions
	// lookUps counts the references that have been followed.
	lookUps int
}

func newScope(doc *document, environment string) *scope {
	s := &scope{document: doc, names: map[string]map[string]cty.Value{"preset": {}}, resolving: map[string]bool{}, budget: maxWeight}
	s.functions = s.meteredFunctions()
	for _, kind := range []string{"root", "mode", "tool", "environment"} {
		s.names[kind] = map[string]cty.Value{}
		for _, block := range doc.blocks[kind] {
			s.names[kind][block.Labels[0]] = cty.CapsuleVal(referenceType, &reference{kind, block.Labels[0]})
		}
	}
	if len(doc.blocks["mode"]) == 0 {
		s.names["mode"][safeMode] = cty.CapsuleVal(referenceType, &reference{"mode", safeMode})
	}
	s.names["environment"]["name"] = cty.StringVal(environment)
	for name, patterns := range presets {
		values := make([]cty.Value, len(patterns))
		for i, pattern := range patterns {
			values[i] = cty.StringVal(pattern)
		}
		s.names["preset"][name] = cty.ListVal(values)
	}
	return s
}

// eval returns an unknown value after a mistake, which is then already reported.
func (s *scope) eval(expression hcl.Expression) cty.Value {
	if text, ok := expression.(*hclsyntax.TemplateExpr); ok && text.IsStringLiteral() {
		value, _ := text.Parts[0].Value(nil) // most expressions are one, and a literal cannot fail
		return value
	}
	used, known, weight := map[string]map[string]cty.Value{}, true, 0
	for _, traversal := range expression.Variables() {
		space, name := traversal.RootName(), secondStep(traversal)
		value := s.lookUp(space, name, traversal.SourceRange())
		if used[space] == nil {
			used[space] = map[string]cty.Value{}
		}
		used[space][name], known = value, known && value.IsKnown()
		if weight <= maxWeight {
			weight += weigh(value)
		}
	}
	context := &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: s.functions}
	for space, values := range used {
		context.Variables[space] = cty.ObjectVal(values)
	}
	if !known || !s.afford(expression, context, weight) {
		return cty.DynamicVal
	}
	value, diagnostics := expression.Value(context)
	if s.problems.addHCL(diagnostics, expression.Range()); diagnostics.HasErrors() || !value.IsWhollyKnown() {
		return cty.DynamicVal
	}
	return value
}

func secondStep(traversal hcl.Traversal) string {
	if len(traversal) > 1 {
		switch step := traversal[1].(type) {
		case hcl.TraverseAttr:
			return step.Name
		case hcl.TraverseIndex:
			if step.Key.Type() == cty.String {
				return step.Key.AsString()
			}
		}
	}
	return ""
}

var namespaces = map[string]string{
	"root": "root", "mode": "mode", "tool": "tool", "environment": "environment", "preset": "preset", "var": "variable", "local": "local",
}

func (s *scope) lookUp(space, name string, at hcl.Range) cty.Value {
	s.referenced[space+"."+name], s.lookUps = true, s.lookUps+1
	value, found := s.names[space][name]
	switch {
	case found:
		return value
	case space == "param":
		s.problems.add(at, "Parameter outside argv", `A parameter has no value until a call. Use it in argv: alone, in a template such as "--n=${param.n}", or as a condition.`)
	case namespaces[space] == "" && name == "":
		s.problems.add(at, "Unknown name "+quoted(space), "%s", s.explainBareWord(space))
	case namespaces[space] == "":
		s.problems.add(at, "Unknown name "+quoted(space), "%s", Suggest(space, slices.Collect(maps.Keys(namespaces))))
	case name == "":
		s.problems.add(at, "Incomplete reference", "Name one, as in %s.example.", space)
	case s.names[space] == nil:
		s.problems.add(at, "Reference not allowed here", "A variable's value cannot depend on another variable or a local. Move the expression into a local.")
	case space == "local" && s.locals[name] != nil:
		return s.local(name)
	case space == "local":
		s.problems.add(at, "Unknown local "+quoted(name), "%s", Suggest(name, slices.Sorted(maps.Keys(s.locals))))
	default:
		s.problems.add(at, "Unknown "+namespaces[space]+" "+quoted(name), "%s", Suggest(name, slices.Sorted(maps.Keys(s.names[space]))))
	}
	return cty.DynamicVal
}

func (s *scope) explainBareWord(word string) string {
	for _, space := range []string{"root", "mode", "tool", "environment", "preset", "var"} {
		if _, found := s.names[space][word]; found {
			return "Did you mean " + space + "." + word + "?"
		}
	}
	return "Put text in double quotes. A reference starts with root., mode., tool., environment., var., local. or preset."
}

func (s *scope) local(name string) cty.Value {
	attribute := s.locals[name]
	if s.resolving[name] {
		s.problems.add(attribute.NameRange, "Cycle in locals", "local.%s depends on itself.", name)
		return cty.DynamicVal
	}
	s.resolving[name] = true
	s.names["local"][name] = s.eval(attribute.Expr)
	return s.names["local"][name]
}

// resolveLocals evaluates unused locals too, so that no mistake lies in wait.
func (s *scope) resolveLocals() {
	s.names["local"] = map[string]cty.Value{}
	for _, name := range slices.Sorted(maps.Keys(s.locals)) {
		if !s.resolving[name] {
			s.local(name)
		}
	}
}
