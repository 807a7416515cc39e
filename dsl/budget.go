package dsl

import (
	"errors"
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// maxWeight bounds the values of one build. A few lines that double a string
// could otherwise fill the memory of whatever reviews a pull request.
const maxWeight = int(16 * policy.MiB)

var errTooLarge = errors.New("the values of one build may come to 16MiB in all")

type functions = map[string]function.Function

// pureFunctions are all the functions of the language. None reads a file or the environment.
func pureFunctions(text *standIns) functions {
	return functions{
		"concat": stdlib.ConcatFunc, "contains": stdlib.ContainsFunc, "flatten": stdlib.FlattenFunc, "merge": stdlib.MergeFunc,
		"format": stdlib.FormatFunc, "formatlist": stdlib.FormatListFunc, "join": stdlib.JoinFunc, "split": stdlib.SplitFunc,
		"replace":   stdlib.ReplaceFunc,
		"lower":     text.textFunction(strings.ToLower),
		"upper":     text.textFunction(strings.ToUpper),
		"trimspace": text.textFunction(strings.TrimSpace),
	}
}

// itemWeight stands for the memory of a value apart from its text.
const itemWeight = 16

func weigh(value cty.Value) int {
	weight := itemWeight
	switch {
	case !value.IsKnown() || value.IsNull():
	case value.Type() == cty.String:
		weight += len(value.AsString())
	case value.Type() == cty.Number:
		exponent := value.AsBigFloat().MantExp(nil) // it takes quadratic time to print
		weight += min(exponent*exponent/1024, maxWeight)
	case value.CanIterateElements():
		for items := value.ElementIterator(); weight <= maxWeight && items.Next(); {
			_, item := items.Element()
			weight += weigh(item)
		}
	}
	return weight
}

var wideVerb = regexp.MustCompile(`%[^a-zA-Z%]*\d{4}`)

func (s *scope) meteredFunctions() functions {
	metered := functions{}
	for name, inner := range pureFunctions(s.standIns) {
		metered[name] = function.New(&function.Spec{
			Params: inner.Params(), VarParam: inner.VarParam(), Type: function.StaticReturnType(cty.DynamicPseudoType),
			Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
				if s.budget -= largestResult(name, args); s.budget < 0 {
					return cty.NilVal, errTooLarge
				}
				return inner.Call(args)
			},
		})
	}
	return metered
}

// largestResult bounds a function's result before it is made.
func largestResult(name string, args []cty.Value) int {
	weight, repeats := weigh(cty.TupleVal(args)), 1
	switch name {
	case "format", "formatlist":
		if wideVerb.MatchString(args[0].AsString()) {
			return maxWeight + 1
		}
		repeats = len(args[0].AsString())
		if name == "format" {
			break
		}
		fallthrough
	case "join":
		items := 1
		for _, arg := range args {
			if !arg.IsNull() && arg.CanIterateElements() {
				items += arg.LengthInt()
			}
		}
		repeats = min(repeats*items, maxWeight)
	case "replace":
		repeats = len(args[2].AsString()) + 1
	case "split":
		repeats = itemWeight
	}
	return weight * repeats
}

// afford charges an expression for the values that it names, as often as it may repeat them.
func (s *scope) afford(expression hcl.Expression, context *hcl.EvalContext, named int) bool {
	if s.budget < 0 {
		return false
	}
	s.budget -= named
	var loop *hclsyntax.ForExpr
	nested := hclsyntax.VisitAll(expression.(hclsyntax.Expression), func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.LiteralValueExpr:
			s.budget -= weigh(node.Val)
		case *hclsyntax.ForExpr:
			if loop != nil && loop.Range().Overlaps(node.Range()) {
				return hcl.Diagnostics{{Summary: "Nested for expression", Detail: "Move the inner one into a local.", Subject: new(node.Range())}}
			}
			loop = node
		}
		return nil
	})
	if s.problems.addHCL(nested, expression.Range()); len(nested) > 0 {
		return false
	}
	_ = hclsyntax.VisitAll(expression.(hclsyntax.Expression), func(node hclsyntax.Node) hcl.Diagnostics {
		if loop, ok := node.(*hclsyntax.ForExpr); ok && s.budget >= 0 {
			if items, _ := loop.CollExpr.Value(context); items.IsKnown() && !items.IsNull() && items.CanIterateElements() {
				s.budget -= items.LengthInt() * (named + loop.Range().End.Byte - loop.Range().Start.Byte)
			}
		}
		return nil
	})
	if s.budget < 0 {
		s.problems.add(expression.Range(), "The policy's values are too large", "Write smaller ones: %v.", errTooLarge)
	}
	return s.budget >= 0
}
