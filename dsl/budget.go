package dsl

import (
	"errors"
	"regexp"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// maxWeight is the budget of one build.
const maxWeight = int(16 * policy.MiB)

var errTooLarge = errors.New("the values of one build may come to 16MiB in all")

// budget bounds the values that one build computes. Without it, a few lines that double a string could fill
// the memory of whatever reviews a pull request. HCL cannot be stopped part-way, so each expression and each
// function call is charged beforehand for the most that it could make.
type budget struct {
	// left is a weight: see weigh. Once it is below zero, only plain strings are still evaluated.
	left int
}

func (b *budget) spent() bool { return b.left < 0 }

// itemWeight stands for the memory of a value apart from its text.
const itemWeight = 16

// weigh returns about how many bytes a value takes. It stops counting once it has passed maxWeight.
func weigh(value cty.Value) int {
	weight := itemWeight
	if !isPresent(value) {
		return weight
	}
	switch {
	case value.Type() == cty.String:
		weight += len(value.AsString())
	case value.Type() == cty.Number:
		// A number such as 1e99999999 is small in memory, but the time to print it grows with the square of its exponent.
		exponent := value.AsBigFloat().MantExp(nil)
		weight += min(exponent*exponent/1024, maxWeight)
	case value.CanIterateElements():
		items := value.ElementIterator()
		for weight <= maxWeight && items.Next() {
			_, item := items.Element()
			weight += weigh(item)
		}
	}
	return weight
}

// meter returns the same functions, each of which charges the budget before it runs and fails if that is spent.
func (b *budget) meter(functions map[string]function.Function) map[string]function.Function {
	metered := map[string]function.Function{}
	for name, inner := range functions {
		metered[name] = function.New(&function.Spec{
			Params:   inner.Params(),
			VarParam: inner.VarParam(),
			Type:     function.StaticReturnType(cty.DynamicPseudoType),
			Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
				b.left -= largestResult(name, args)
				if b.spent() {
					return cty.NilVal, errTooLarge
				}
				return inner.Call(args)
			},
		})
	}
	return metered
}

// wideVerb matches a format verb with a width or precision of four digits or more, such as "%9999s".
var wideVerb = regexp.MustCompile(`%[^a-zA-Z%]*\d{4}`)

// largestResult bounds the weight of a function's result: that of its arguments, times how often it may repeat them.
func largestResult(name string, args []cty.Value) int {
	repeats := 1
	switch name {
	case "format", "formatlist":
		format := args[0].AsString()
		if wideVerb.MatchString(format) {
			return maxWeight + 1
		}
		// The format has fewer verbs than bytes, and each verb may repeat an argument.
		repeats = len(format)
		if name == "formatlist" {
			repeats = min(repeats*(countItems(args)+1), maxWeight)
		}
	case "join":
		// The separator is repeated for each item.
		repeats = min(countItems(args)+1, maxWeight)
	case "replace":
		// Each byte may become the replacement.
		repeats = len(args[2].AsString()) + 1
	case "split":
		// Each byte may become an item.
		repeats = itemWeight
	}
	return weigh(cty.TupleVal(args)) * repeats
}

// countItems returns how many items the lists and objects among the values have together.
func countItems(values []cty.Value) int {
	count := 0
	for _, value := range values {
		if isPresent(value) && value.CanIterateElements() {
			count += value.LengthInt()
		}
	}
	return count
}

// chargeExpression charges for an expression's literals, for the values that it refers to, and for
// each turn of its for expressions. It returns whether the expression may be evaluated. If not, the
// reason has been reported, either now or at the expression that spent the budget.
func (b *budget) chargeExpression(expression hcl.Expression, context *hcl.EvalContext, referencesWeight int, problems *problems) bool {
	if b.spent() {
		return false
	}
	b.left -= referencesWeight
	var loops []*hclsyntax.ForExpr
	hasNestedLoop := false
	// The visitor returns no diagnostics, so VisitAll has none.
	_ = hclsyntax.VisitAll(expression.(hclsyntax.Expression), func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.LiteralValueExpr:
			b.left -= weigh(node.Val)
		case *hclsyntax.ForExpr:
			// The turns of an inner loop could not be counted without running the outer one.
			if len(loops) > 0 && loops[len(loops)-1].Range().Overlaps(node.Range()) {
				problems.add(node.Range(), "Nested for expression", "Move the inner one into a local.")
				hasNestedLoop = true
			} else {
				loops = append(loops, node)
			}
		}
		return nil
	})
	if hasNestedLoop {
		return false
	}
	for _, loop := range loops {
		if b.spent() {
			break
		}
		// A mistake in the collection is reported when the whole expression is evaluated.
		collection, _ := loop.CollExpr.Value(context)
		turns := countItems([]cty.Value{collection})
		sourceLength := loop.Range().End.Byte - loop.Range().Start.Byte
		b.left -= turns * (referencesWeight + sourceLength)
	}
	if b.spent() {
		problems.add(expression.Range(), "The policy's values are too large", "Write smaller ones: %v.", errTooLarge)
		return false
	}
	return true
}
