package diff

import "fmt"

// Deciding whether one set of patterns covers another takes exponential time at worst, so the work
// is bounded. A unit is about one instruction of the automaton tried on one character. The bound
// is a count and not a time, so that every machine gives the same report.
const (
	// searchBudget is the most that one search may take.
	searchBudget = 4_000_000
	// totalBudget is the most that all searches of a comparison may take.
	totalBudget = 60_000_000
)

// prover decides questions about patterns. It remembers its answers, since builds mostly ask the same ones.
type prover struct {
	// budget is the work that is left. Once it is spent, every search is undecided.
	budget int
	// losses holds the answers of lostIn, and values those of newlyMatched.
	losses map[string][]loss
	values map[valueQuestion]searchResult
}

func newProver() *prover {
	return &prover{
		budget: totalBudget,
		losses: map[string][]loss{},
		values: map[valueQuestion]searchResult{},
	}
}

// PatternProver returns a function that reports whether one valid list of patterns is proved to
// match every path that another does. Its calls share a bound on their work; past it, nothing is proved.
func PatternProver() (covers func(list, other []string) bool) {
	// costOfPattern stands for parsing and compiling one pattern, which each proof does again.
	const costOfPattern = 200
	p := newProver()
	answers := map[string]bool{}
	return func(list, other []string) bool {
		p.budget -= costOfPattern * (len(list) + len(other))
		if p.budget <= 0 {
			return false
		}
		key := fmt.Sprintf("%q%q", list, other)
		if _, known := answers[key]; !known {
			answers[key] = !p.losesAny(other, list)
		}
		return answers[key]
	}
}
