package files

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// maxExpressionMemory is the most that one match of a regular expression may need.
	maxExpressionMemory = 32 * policy.MiB
	// maxUninterrupted is the most steps that a match may take without checking its context. They take some hundredths of a second.
	maxUninterrupted = 2 << 20
	// maxWideRanges is how many ranges beyond the Cyrillic script a pattern that ignores case may have.
	// The parser looks up the other case of every character in them, and cannot be interrupted.
	maxWideRanges = 16
)

// expression is a regular expression with a known cost. A match takes time in
// proportion to the length of the line times the number of instructions.
type expression struct {
	source       string
	parsed       *syntax.Regexp
	instructions int64
	compiled     *regexp.Regexp
}

// wideRangeEnd matches the end of a range of characters that may be a long one.
var wideRangeEnd = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-(?:\\x\{|[^\x00-\x{52F}])`) })

// parseExpression refuses a pattern that would be too costly. It does not compile it yet.
func parseExpression(pattern string) (*expression, error) {
	mayFoldRanges := strings.Contains(pattern, "(?") && strings.Contains(strings.ReplaceAll(pattern, `\[`, ""), "[")
	if mayFoldRanges && len(wideRangeEnd().FindAllStringIndex(pattern, maxWideRanges+1)) > maxWideRanges {
		return nil, tooCostly(fmt.Sprintf("has more than %d ranges of characters that end above U+052F", maxWideRanges))
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("pattern is not RE2, which has no lookaround or backreferences: %w", err)
	}
	e := &expression{source: pattern, parsed: parsed, instructions: instructionsOf(parsed)}
	if e.memory() > int64(maxExpressionMemory) {
		return nil, tooCostly(fmt.Sprintf("would need more than %s to match, with its repeats written out", maxExpressionMemory))
	}
	return e, nil
}

func tooCostly(problem string) error {
	return &policy.Refusal{Reason: policy.ReasonLimit, Cause: "the pattern " + problem, Next: "Search for something simpler."}
}

// instructionsOf returns an upper bound on the length of the program that the parsed expression compiles to.
func instructionsOf(re *syntax.Regexp) int64 {
	if re.Op == syntax.OpLiteral {
		return int64(len(re.Rune))
	}
	var inner int64
	for _, part := range re.Sub {
		inner += instructionsOf(part)
	}
	switch re.Op {
	case syntax.OpConcat:
		return inner
	case syntax.OpAlternate:
		return inner + int64(len(re.Sub))
	case syntax.OpRepeat:
		return int64(max(re.Min, re.Max, 1)) * (inner + 1)
	case syntax.OpCapture, syntax.OpStar:
		return inner + 2
	}
	return inner + 1
}

// memory estimates the bytes that compiling and one running match take. The
// match has up to two threads for each instruction, and each records every group.
func (e *expression) memory() int64 {
	const (
		bytesPerInstruction = 384
		bytesPerGroup       = 32
	)
	return e.instructions * (bytesPerInstruction + bytesPerGroup*int64(e.parsed.MaxCap()))
}

func (e *expression) compile() (err error) {
	e.compiled, err = regexp.Compile(e.source)
	return err
}

// isQuickOn reports whether a match on a line of that length is too short to need interrupting.
func (e *expression) isQuickOn(length int) bool {
	return e.instructions*int64(length) <= maxUninterrupted
}

// indexIn returns where the first match in a line starts, or -1. It finds nothing once ctx is done.
func (e *expression) indexIn(ctx context.Context, line io.RuneReader) int {
	found := e.compiled.FindReaderIndex(cancellableRunes{ctx: ctx, source: line})
	if found == nil || ctx.Err() != nil {
		return -1
	}
	return found[0]
}

// cancellableRunes ends a match's input once ctx is done. Package regexp has no other way to interrupt a match.
type cancellableRunes struct {
	ctx    context.Context
	source io.RuneReader
}

func (c cancellableRunes) ReadRune() (rune, int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, 0, err
	}
	return c.source.ReadRune()
}
