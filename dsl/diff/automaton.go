package diff

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf16"
)

// automaton runs several regular expressions on the same text, side by side and one character at a time.
// It runs the programs that [syntax.Compile] makes, because package regexp can only match a given
// text: it does not show its state, which a search over all texts needs.
//
// An instruction of such a program either reads one character, reports a match, or leads
// to other instructions without reading. Instructions refer to each other by index.
type automaton struct {
	// instructions holds the programs of all the expressions, one after another.
	instructions []syntax.Inst
	// expressionOf gives the index of the expression to which each instruction belongs.
	expressionOf []int
	// start has the first instruction of each expression.
	start state
}

// state is the sorted indexes of the instructions at which matching goes on after some text.
type state []uint32

// newAutomaton reports false if an expression is invalid, or has a word or line boundary.
// Those depend on the previous character, which a state does not remember.
func newAutomaton(expressions []string) (*automaton, bool) {
	a := &automaton{}
	for i, expression := range expressions {
		tree, err := syntax.Parse(expression, syntax.Perl)
		if err != nil {
			return nil, false
		}
		program, err := syntax.Compile(tree.Simplify())
		if err != nil || slices.ContainsFunc(program.Inst, isWordOrLineBoundary) {
			return nil, false
		}
		a.add(i, program)
	}
	return a, true
}

func isWordOrLineBoundary(instruction syntax.Inst) bool {
	const textAnchors = syntax.EmptyBeginText | syntax.EmptyEndText
	return instruction.Op == syntax.InstEmptyWidth && syntax.EmptyOp(instruction.Arg)&^textAnchors != 0
}

// add appends the program of one expression, and shifts its indexes to where its instructions now are.
func (a *automaton) add(expression int, program *syntax.Prog) {
	offset := uint32(len(a.instructions))
	a.start = append(a.start, offset+uint32(program.Start))
	for _, instruction := range program.Inst {
		instruction.Out += offset
		// Arg is an index only in an alternation, where it is the second branch.
		if instruction.Op == syntax.InstAlt || instruction.Op == syntax.InstAltMatch {
			instruction.Arg += offset
		}
		a.instructions = append(a.instructions, instruction)
		a.expressionOf = append(a.expressionOf, expression)
	}
}

// expand follows each instruction of the state as far as it leads without reading a character.
// It returns the instructions that then wait for a character, and whether each expression has
// matched. anchors says which of "^" and "$" hold at this point of the text.
func (a *automaton) expand(from state, anchors syntax.EmptyOp) (readers []uint32, matches []bool) {
	matches = make([]bool, len(a.start))
	visited := make([]bool, len(a.instructions))
	pending := slices.Clone(from)
	for len(pending) > 0 {
		index := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if visited[index] {
			continue
		}
		visited[index] = true
		instruction := &a.instructions[index]
		switch instruction.Op {
		case syntax.InstFail:
			// This branch matches nothing.
		case syntax.InstMatch:
			matches[a.expressionOf[index]] = true
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, instruction.Out, instruction.Arg)
		case syntax.InstNop, syntax.InstCapture:
			pending = append(pending, instruction.Out)
		case syntax.InstEmptyWidth:
			needed := syntax.EmptyOp(instruction.Arg)
			if needed&anchors == needed {
				pending = append(pending, instruction.Out)
			}
		default:
			readers = append(readers, index)
		}
	}
	return readers, matches
}

// read returns the state after one more character. The readers come from expand.
func (a *automaton) read(readers []uint32, char rune) state {
	var next state
	for _, index := range readers {
		instruction := &a.instructions[index]
		if instruction.MatchRune(char) {
			next = append(next, instruction.Out)
		}
	}
	slices.Sort(next)
	return slices.Compact(next)
}

// preferredChars are those that make an example easy to read, the best first.
const preferredChars = "xabcdefghijklmnopqrstuvwyz1023456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_.-+=,:;@!#$%&'()*/<>?[\\]^`{|}~\" "

// alphabet returns the characters that are worth trying next. The readers cut Unicode into ranges
// whose characters they cannot tell apart, so one character stands for each range. For "[a-f]"
// there are "a", one character below it, and a few above "f".
func (a *automaton) alphabet(readers []uint32) []rune {
	bounds := a.rangeBounds(readers)
	var alphabet []rune
	// represented says whether the range that starts at each bound has its character.
	represented := make([]bool, len(bounds))
	for _, char := range preferredChars {
		nextBound, _ := slices.BinarySearch(bounds, char+1)
		itsRange := nextBound - 1
		if !represented[itsRange] {
			represented[itsRange] = true
			alphabet = append(alphabet, char)
		}
	}
	for i, first := range bounds[:len(bounds)-1] {
		if !represented[i] && !utf16.IsSurrogate(first) {
			alphabet = append(alphabet, first)
		}
	}
	return alphabet
}

// rangeBounds returns the first character of each range in order, and then the end of the last range.
func (a *automaton) rangeBounds(readers []uint32) []rune {
	// No text holds a surrogate, so those get a range of their own, which alphabet skips.
	const firstSurrogate = 0xD800
	const afterSurrogates = 0xE000

	bounds := []rune{0, firstSurrogate, afterSurrogates, unicode.MaxRune + 1}
	for _, index := range readers {
		instruction := &a.instructions[index]
		// Rune holds either a single character, or the first and last character of each of several ranges.
		if len(instruction.Rune) != 1 {
			for pair := range slices.Chunk(instruction.Rune, 2) {
				bounds = append(bounds, pair[0], pair[1]+1)
			}
			continue
		}
		char := instruction.Rune[0]
		bounds = append(bounds, char, char+1)
		if syntax.Flags(instruction.Arg)&syntax.FoldCase != 0 {
			for other := unicode.SimpleFold(char); other != char; other = unicode.SimpleFold(other) {
				bounds = append(bounds, other, other+1)
			}
		}
	}
	slices.Sort(bounds)
	return slices.Compact(bounds)
}
