package dsl

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/fencegen/fencegen/dsl/internal/expr"
)

// namespaces has the words that can start a reference, as "var" starts var.checkout, and what messages call their members.
var namespaces = map[string]string{
	"root":        "root",
	"secret":      "secret",
	"sandbox":     "sandbox",
	"mode":        "mode",
	"role":        "role",
	"upstream":    "upstream",
	"tool":        "tool",
	"prompt":      "prompt",
	"environment": "environment",
	"preset":      "preset",
	"var":         "variable",
	"local":       "local",
	"import":      "import",
}

// scope evaluates the expressions of one build.
type scope struct {
	doc *document
	// problems is the list of the build's decoder.
	problems *problems
	// values has the values by namespace and name. The namespaces var and local are missing until
	// the decoder reaches them, which is what keeps a variable from depending on either.
	values map[string]map[string]cty.Value
	// startedLocals has the locals whose evaluation has begun. To meet one that has no value yet is a cycle.
	startedLocals map[string]bool
	budget        *budget
	functions     map[string]function.Function
	// lookUps counts the references that have been followed, so that a caller can tell whether a block had any.
	lookUps int
	// isImported is whether this is the scope of an imported folder, and not that of a build.
	isImported bool
}

func newScope(doc *document, environment string, problems *problems) *scope {
	s := &scope{
		doc:           doc,
		problems:      problems,
		values:        map[string]map[string]cty.Value{"preset": presetValues()},
		startedLocals: map[string]bool{},
		budget:        &budget{left: maxWeight},
	}
	s.functions = s.budget.meter(pureFunctions(doc.standIns))
	for _, t := range []*blockType{rootBlock, secretBlock, sandboxBlock, modeBlock, roleBlock, upstreamBlock, toolBlock, promptBlock, environmentBlock} {
		references := map[string]cty.Value{}
		for _, block := range doc.blocksOf(t) {
			references[block.Labels[0]] = referenceTo(t, block.Labels[0])
		}
		s.values[t.name] = references
	}
	if len(doc.blocksOf(modeBlock)) == 0 {
		s.values["mode"][readonlyMode] = referenceTo(modeBlock, readonlyMode)
	}
	s.values["environment"]["name"] = cty.StringVal(environment)
	return s
}

// eval returns the value of an expression. The value is unknown if there is a mistake in the expression
// or in a value that it uses, and that mistake has then been reported. It is never partly unknown.
func (s *scope) eval(expression hcl.Expression) cty.Value {
	return s.evalAllowing(expression, false)
}

// evalAllowing is eval for an attribute that may take a secret.
func (s *scope) evalAllowing(expression hcl.Expression, takesSecret bool) cty.Value {
	// Most expressions are a plain string, which needs no context and cannot fail.
	if value, ok := expr.PlainString(expression); ok {
		return value
	}
	if !s.checkSecretReferences(expression, takesSecret) {
		return cty.DynamicVal
	}
	context, weight, ok := s.contextFor(expression)
	if !ok || !s.budget.chargeExpression(expression, context, weight, s.problems) {
		return cty.DynamicVal
	}
	value, diagnostics := expression.Value(context)
	s.problems.addHCL(diagnostics, expression.Range())
	if diagnostics.HasErrors() || !value.IsWhollyKnown() {
		return cty.DynamicVal
	}
	return value
}

// contextFor looks up each reference in the expression. It returns a context with only those values,
// their total weight, and whether all are known. Looking them up here gives better messages than HCL's.
func (s *scope) contextFor(expression hcl.Expression) (context *hcl.EvalContext, weight int, allKnown bool) {
	used := map[string]map[string]cty.Value{}
	imported := importedValues{}
	allKnown = true
	for _, traversal := range expression.Variables() {
		var value cty.Value
		if namespace := traversal.RootName(); namespace == importBlock.name && !s.isImported {
			value = imported.add(s, traversal)
		} else {
			name := nameInNamespace(traversal)
			value = s.lookUp(namespace, name, traversal.SourceRange())
			if used[namespace] == nil {
				used[namespace] = map[string]cty.Value{}
			}
			used[namespace][name] = value
		}
		if !value.IsKnown() {
			allKnown = false
		}
		if weight <= maxWeight {
			weight += weigh(value)
		}
	}
	context = &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: s.functions}
	for namespace, values := range used {
		context.Variables[namespace] = cty.ObjectVal(values)
	}
	if len(imported) > 0 {
		context.Variables[importBlock.name] = imported.object()
	}
	return context, weight, allKnown
}

// nameInNamespace returns "work" for root.work and for root["work"], and "" if no name follows the namespace.
func nameInNamespace(traversal hcl.Traversal) string {
	if len(traversal) < 2 {
		return ""
	}
	name, _ := expr.StepName(traversal[1])
	return name
}

// lookUp returns the value of a reference. It reports one that names nothing, and returns the unknown value.
func (s *scope) lookUp(namespace, name string, at hcl.Range) cty.Value {
	s.doc.referenced[namespace+"."+name] = true
	s.lookUps++
	if value, found := s.values[namespace][name]; found {
		return value
	}
	member, isNamespace := namespaces[namespace]
	switch {
	case s.isImported && isNamespace && s.values[namespace] == nil:
		s.problems.add(at, "Reference not allowed here", "An imported local is the same for every policy, so it can use only the locals of its folder and presets.")
	case namespace == paramBlock.name:
		s.problems.add(at, "Parameter outside argv",
			`A parameter has no value until a call. Use it in argv: alone, in a template such as "--n=${param.n}", or as a condition. `+
				`A path may also be the dir. In a prompt, use it in text or attach.`)
	case !isNamespace && name == "":
		s.problems.add(at, "Unknown name "+quoted(namespace), "%s", s.adviceForBareWord(namespace))
	case !isNamespace:
		s.problems.add(at, "Unknown name "+quoted(namespace), "%s", Suggest(namespace, slices.Collect(maps.Keys(namespaces))))
	case name == "":
		s.problems.add(at, "Incomplete reference", "Name one, as in %s.example.", namespace)
	case s.values[namespace] == nil:
		s.problems.add(at, "Reference not allowed here", "A variable's value cannot depend on another variable or a local. Move the expression into a local.")
	case namespace == "local" && s.doc.locals[name] != nil:
		return s.evalLocal(name)
	case namespace == "local":
		s.problems.add(at, "Unknown local "+quoted(name), "%s", Suggest(name, slices.Sorted(maps.Keys(s.doc.locals))))
	default:
		s.problems.add(at, "Unknown "+member+" "+quoted(name), "%s", Suggest(name, slices.Sorted(maps.Keys(s.values[namespace]))))
	}
	return cty.DynamicVal
}

// adviceForBareWord guesses whether a word such as work lacks its namespace or its quotes.
func (s *scope) adviceForBareWord(word string) string {
	for _, namespace := range []string{"root", "mode", "tool", "environment", "preset", "var", "sandbox", "secret", "upstream", "role", "prompt"} {
		if _, found := s.values[namespace][word]; found {
			return "Did you mean " + namespace + "." + word + "?"
		}
	}
	return "Put text in double quotes. A reference starts with root., secret., sandbox., mode., role., upstream., tool., prompt., environment., var., local., import. or preset."
}
