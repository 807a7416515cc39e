package diff

// This file looks for a text that one regular expression matches and others do or do not.
// To prove that "[a-f]+" allows nothing that "[a-z]+" refuses, it looks for a text that the first
// matches and the second does not, and shows that there is none.
//
// There are endless texts, but only so many states of the automaton. Two texts that lead to the
// same state are matched alike, however they go on. So the search goes breadth first from the
// empty text, visits each state once, and has covered every text when no new state is left.

import (
	"encoding/binary"
	"regexp/syntax"
	"strings"
)

// searchOutcome says how a search ended.
type searchOutcome int

const (
	// undecided means that the search ran out of budget, or met an expression that it cannot follow.
	// It proves nothing, so callers must assume that such a text exists.
	undecided searchOutcome = iota
	// found means that there is such a text.
	found
	// impossible means that there is proved to be none.
	impossible
)

type searchResult struct {
	outcome searchOutcome
	// text is what was found. It is empty for the other outcomes.
	text string
}

// verdict is what a search's caller says about one text.
type verdict int

const (
	// accept ends the search, if the target matches the text too.
	accept verdict = iota
	// reject passes over the text.
	reject
	// rejectWithExtensions passes over the text, and over all that start with it.
	rejectWithExtensions
)

// search looks for a shortest text that target matches whole, and that judge accepts.
// Judge is told which of the filters match a text whole.
func (p *prover) search(target string, filters []string, judge func(matches []bool) verdict) searchResult {
	// The target is the first of the automaton's expressions.
	const targetIndex = 0
	// costOfCompiling is the work of parsing and compiling, for each instruction.
	const costOfCompiling = 20

	if p.budget <= 0 {
		return searchResult{outcome: undecided}
	}
	a, ok := newAutomaton(append([]string{target}, filters...))
	if !ok {
		return searchResult{outcome: undecided}
	}
	giveUpAt := max(p.budget-searchBudget, 0)
	p.budget -= costOfCompiling * len(a.instructions)

	queue := []visit{{state: a.start}}
	seen := map[string]bool{}
	for len(queue) > 0 {
		current := queue[0]
		queue = queue[1:]

		_, matches := a.expand(current.state, current.anchors()|syntax.EmptyEndText)
		decision := judge(matches[targetIndex+1:])
		if decision == rejectWithExtensions {
			continue
		}
		if decision == accept && matches[targetIndex] {
			return searchResult{outcome: found, text: current.text}
		}

		readers, _ := a.expand(current.state, current.anchors())
		alphabet := a.alphabet(readers)
		// This estimates the work of the loop below, of expand, and of copying the text.
		p.budget -= len(alphabet)*(len(readers)+8) + len(a.instructions)/8 + len(current.text)
		if p.budget <= giveUpAt {
			return searchResult{outcome: undecided}
		}
		for _, char := range alphabet {
			next := a.read(readers, char)
			// A state is sorted, so the target's instructions come first if it has any left.
			targetCanMatch := len(next) > 0 && a.expressionOf[next[0]] == targetIndex
			if !targetCanMatch {
				continue
			}
			if key := next.key(); !seen[key] {
				seen[key] = true
				queue = append(queue, visit{state: next, text: current.text + string(char)})
			}
		}
	}
	return searchResult{outcome: impossible}
}

// visit is a state, with the first text that led to it.
type visit struct {
	state state
	text  string
}

// anchors says whether "^" holds after the text, which it does only if the text is empty.
func (v visit) anchors() syntax.EmptyOp {
	if v.text == "" {
		return syntax.EmptyBeginText
	}
	return 0
}

// key returns the state in a form that a map takes.
func (s state) key() string {
	var key strings.Builder
	var buffer [binary.MaxVarintLen32]byte
	for _, index := range s {
		key.Write(binary.AppendUvarint(buffer[:0], uint64(index)))
	}
	return key.String()
}
