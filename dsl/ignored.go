package dsl

import (
	"slices"
	"strings"
)

// ignoredArguments reads the server's ignore_arguments, which every tool gets.
func (b *body) ignoredArguments() []string {
	keys := b.texts("ignore_arguments", `"toolCallId"`, emptyProblem)
	slices.Sort(keys)
	return slices.Compact(keys)
}

// checkIgnoredArguments reports an ignored key that a tool takes. Letter case does not count: a call
// that misspells "dryRun" must be refused, and not run as if it had left the argument out.
func (d *decoder) checkIgnoredArguments() {
	ignored := map[string]string{}
	for _, key := range d.defaults.IgnoreArguments {
		ignored[strings.ToLower(key)] = key
	}
	for _, t := range d.declared {
		for _, param := range t.Parameters() {
			folded := strings.ToLower(param.Name)
			if key, found := ignored[folded]; found {
				d.problems.add(d.build.Range("server.ignore_arguments"), "Invalid ignore_arguments entry "+quoted(key),
					"Tool %q has the parameter %q, whose value would be dropped. Remove the entry, or rename the parameter.", t.Name, param.Name)
				delete(ignored, folded)
			}
		}
	}
}
