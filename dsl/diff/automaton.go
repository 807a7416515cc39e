package diff

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
)

// The work that one search, and all searches of a comparison, may take. Deciding
// whether one set of patterns covers another is exponential at worst.
const searchBudget, totalBudget = 4_000_000, 60_000_000

// prover decides questions about patterns, and remembers the answers for the other builds.
type prover struct {
	budget int
	losses map[string][]loss
	values map[[4]string]finding
	// examples are those found so far, by the summary of their change.
	examples map[string]*Example
}

func newProver() *prover {
	return &prover{budget: totalBudget, losses: map[string][]loss{}, values: map[[4]string]finding{}, examples: map[string]*Example{}}
}

// finding is the outcome of a search. The zero value is "could not tell".
type finding struct {
	// none is set if no such text exists, and found if text is one.
	none, found bool
	text        string
}

// automaton is several regular expressions that read the same text side by side.
type automaton struct {
	steps []syntax.Inst
	// owner is the expression to which each step belongs.
	owner  []int
	starts []uint32
}

// newAutomaton returns nil for what it cannot follow: word and line boundaries.
func newAutomaton(expressions []string) *automaton {
	a := &automaton{}
	for i, expression := range expressions {
		tree, err := syntax.Parse(expression, syntax.Perl)
		if err != nil {
			return nil
		}
		program, err := syntax.Compile(tree.Simplify())
		if err != nil {
			return nil
		}
		base := uint32(len(a.steps))
		a.starts = append(a.starts, base+uint32(program.Start))
		for _, step := range program.Inst {
			if step.Op == syntax.InstEmptyWidth && syntax.EmptyOp(step.Arg)&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0 {
				return nil
			}
			if step.Out += base; step.Op == syntax.InstAlt || step.Op == syntax.InstAltMatch {
				step.Arg += base
			}
			a.steps, a.owner = append(a.steps, step), append(a.owner, i)
		}
	}
	return a
}

// follow returns the steps that can read the next character, and the expressions that match here.
func (a *automaton) follow(threads []uint32, here syntax.EmptyOp) (reading []uint32, matches []bool) {
	matches = make([]bool, len(a.starts))
	visited, pending := make([]bool, len(a.steps)), slices.Clone(threads)
	for len(pending) > 0 {
		at := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; visited[at] {
			continue
		}
		visited[at] = true
		switch step := &a.steps[at]; step.Op {
		case syntax.InstFail:
		case syntax.InstMatch:
			matches[a.owner[at]] = true
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, step.Out, step.Arg)
		case syntax.InstNop, syntax.InstCapture:
			pending = append(pending, step.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(step.Arg)&^here == 0 {
				pending = append(pending, step.Out)
			}
		default:
			reading = append(reading, at)
		}
	}
	return reading, matches
}

// alphabet returns a character for each run of characters that the steps treat alike, the plainest first.
func (a *automaton) alphabet(reading []uint32) []rune {
	const plain = "xabcdefghijklmnopqrstuvwyz1023456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_.-+=,:;@!#$%&'()*/<>?[\\]^`{|}~\" "
	cuts := []rune{0, 0xD800, 0xE000, unicode.MaxRune + 1}
	for _, at := range reading {
		step := &a.steps[at]
		for i, r := range step.Rune {
			cuts = append(cuts, r+rune(i%2))
		}
		if len(step.Rune) == 1 {
			r := step.Rune[0]
			cuts = append(cuts, r+1)
			for other := unicode.SimpleFold(r); other != r && syntax.Flags(step.Arg)&syntax.FoldCase != 0; other = unicode.SimpleFold(other) {
				cuts = append(cuts, other, other+1)
			}
		}
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	var letters []rune
	taken := make([]bool, len(cuts))
	for _, r := range plain {
		if run, _ := slices.BinarySearch(cuts, r+1); !taken[run-1] {
			letters, taken[run-1] = append(letters, r), true
		}
	}
	for run, r := range cuts[:len(cuts)-1] {
		if !taken[run] && !utf16.IsSurrogate(r) {
			letters = append(letters, r)
		}
	}
	return letters
}

// search looks for a shortest text that the first expression matches and that judge wants.
// Judge learns which expressions match a text, and may rule out all texts that start with it.
func (p *prover) search(expressions []string, judge func(matches []bool) (wanted, hopeless bool)) finding {
	if p.budget <= 0 {
		return finding{}
	}
	a := newAutomaton(expressions)
	if a == nil {
		return finding{}
	}
	type state struct {
		threads []uint32
		text    string
	}
	floor := max(p.budget-searchBudget, 0)
	p.budget -= 20 * len(a.steps)
	queue, seen, start := []state{{threads: a.starts}}, map[string]bool{}, syntax.EmptyBeginText
	for ; len(queue) > 0; queue, start = queue[1:], 0 {
		at := queue[0]
		_, matches := a.follow(at.threads, start|syntax.EmptyEndText)
		wanted, hopeless := judge(matches)
		if hopeless {
			continue
		}
		if wanted && matches[0] {
			return finding{found: true, text: at.text}
		}
		reading, _ := a.follow(at.threads, start)
		letters := a.alphabet(reading)
		if p.budget -= len(letters)*(len(reading)+8) + len(a.steps)/8 + len(at.text); p.budget <= floor {
			return finding{}
		}
		for _, r := range letters {
			next := a.read(reading, r)
			if len(next) == 0 || a.owner[next[0]] != 0 {
				continue
			}
			if key := keyOf(next); !seen[key] {
				seen[key], queue = true, append(queue, state{next, at.text + string(r)})
			}
		}
	}
	return finding{none: true}
}

func (a *automaton) read(reading []uint32, r rune) []uint32 {
	var next []uint32
	for _, at := range reading {
		if step := &a.steps[at]; step.MatchRune(r) {
			next = append(next, step.Out)
		}
	}
	slices.Sort(next)
	return slices.Compact(next)
}

func keyOf(threads []uint32) string {
	var key strings.Builder
	var buffer [binary.MaxVarintLen32]byte
	for _, at := range threads {
		key.Write(binary.AppendUvarint(buffer[:0], uint64(at)))
	}
	return key.String()
}
