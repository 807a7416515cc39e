package dsl

import (
	"strings"

	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// pureFunctions returns all the functions of the language. None reads a file or the environment.
// A function whose result can be much larger than its arguments also needs a case in largestResult.
func pureFunctions(standIns *standIns) map[string]function.Function {
	return map[string]function.Function{
		"concat":     stdlib.ConcatFunc,
		"contains":   stdlib.ContainsFunc,
		"flatten":    stdlib.FlattenFunc,
		"format":     stdlib.FormatFunc,
		"formatlist": stdlib.FormatListFunc,
		"join":       stdlib.JoinFunc,
		"lower":      standIns.textFunction(strings.ToLower),
		"merge":      stdlib.MergeFunc,
		"replace":    stdlib.ReplaceFunc,
		"split":      stdlib.SplitFunc,
		"trimspace":  standIns.textFunction(strings.TrimSpace),
		"upper":      standIns.textFunction(strings.ToUpper),
	}
}
