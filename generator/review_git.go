package generator

import (
	"github.com/fencegen/fencegen/dsl/markdown"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// gitFacts says what is particular to one git built-in. The page has a section for what holds of them all.
func gitFacts(tool *policy.Tool, exec *policy.Exec) factList {
	var facts factList
	facts.add("Runs", markdown.Code(exec.Program)+" with arguments of the server's own, as a [git tool](#git-tools)")
	const where = ", in those of its roots that the mode writes"
	switch {
	case !exec.WritesGranted:
		facts.add("Changes", "nothing")
	case tool.Builtin == policy.GitCheckoutBuiltin:
		facts.add("Changes", "**tracked files** and git's own data"+where)
	default:
		facts.add("Changes", "only git's own data"+where)
	}
	facts.addList("Git also gets the variables", "", variableFacts(exec))
	facts.addList("Git can also read", "", codeFacts(exec.ReadPaths))
	return append(facts, optInFacts(exec)...)
}

// findGitGaps adds the gaps of a git built-in. It has none of those of a command in the basic sandbox, since patterns bind it.
func (b *buildReview) findGitGaps(tool *policy.Tool, gaps *guardGaps) {
	label := markdown.Code(tool.Name)
	gaps.gitShows = append(gaps.gitShows, fact{label: label})
	gaps.gitNotUndone.add(label, b.rootList(b.withHistory(b.access[tool.Name].changed)))
}
