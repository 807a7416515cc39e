package dsl

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"golang.org/x/text/unicode/norm"
)

// standIns keeps a policy's text as it was typed. HCL puts every string in Unicode form NFC, both when it
// reads one and when it joins two. That would change a description, and make a path name another file.
//
// So before a file is parsed, protect replaces each character that NFC can affect with a stand-in: a character
// that NFC leaves alone and that the policy does not use. Every string that is taken out of HCL must then pass
// through restore. A stand-in may have another length, so positions are corrected too: see [positionMap].
type standIns struct {
	// of maps a character to its stand-in, and original maps it back.
	of, original map[rune]rune
	// next is the next character to try as a stand-in.
	next rune
	// taken are the characters that the policy holds, as themselves or as escapes.
	taken map[rune]bool
}

// Stand-ins are rare ideographs. Like a combining mark, they are valid in an identifier and have no letter case.
// The short ones are used first, since they fit a \u escape.
const (
	firstStandIn     = 0x3400
	lastShortStandIn = 0x4DBF
	firstLongStandIn = 0x20000
)

// escapeSequence matches every escape of a quoted string, so that the "u" of `\\u0301` starts none.
var escapeSequence = regexp.MustCompile(`\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[^uU])`)

// escapedRune returns the character of a \u or \U escape.
func escapedRune(sequence []byte) (rune, bool) {
	if sequence[1] != 'u' && sequence[1] != 'U' {
		return 0, false
	}
	char, _, _, err := strconv.UnquoteChar(string(sequence), '"')
	return char, err == nil
}

func newStandIns(sources []Source) *standIns {
	s := &standIns{of: map[rune]rune{}, original: map[rune]rune{}, taken: map[rune]bool{}, next: firstStandIn}
	for _, source := range sources {
		for _, r := range string(source.Data) {
			if r >= firstStandIn {
				s.taken[r] = true
			}
		}
		for _, sequence := range escapeSequence.FindAll(source.Data, -1) {
			if r, ok := escapedRune(sequence); ok {
				s.taken[r] = true
			}
		}
	}
	return s
}

// survivesNFC reports whether NFC leaves the character alone, whatever comes before it.
func survivesNFC(r rune) bool {
	if r < utf8.RuneSelf {
		return true
	}
	return norm.NFC.PropertiesString(string(r)).BoundaryBefore() && norm.NFC.IsNormalString(string(r))
}

// swap returns the character that HCL gets in place of r. The search ends, because a policy of
// [MaxSize] cannot hold every character that could stand in.
func (s *standIns) swap(r rune) rune {
	if survivesNFC(r) {
		return r
	}
	for s.of[r] == 0 {
		if !s.taken[s.next] && survivesNFC(s.next) {
			s.of[r] = s.next
			s.original[s.next] = r
		}
		s.next++
		if s.next == lastShortStandIn+1 {
			s.next = firstLongStandIn
		}
	}
	return s.of[r]
}

// protect returns a file with stand-ins, for characters that are typed and those that are escaped.
func (s *standIns) protect(text []byte) []byte {
	if !utf8.Valid(text) {
		return text // checkTokens reports it.
	}
	text = bytes.Map(s.swap, text)
	if !slices.ContainsFunc(escapeSequence.FindAll(text, -1), needsStandIn) {
		return text
	}
	// Only the lexer knows a quoted string from a heredoc, in which a backslash is plain text.
	tokens, _ := hclsyntax.LexConfig(text, "", hcl.InitialPos) // The parser reports the same diagnostics.
	var swapped []byte
	done := 0
	for _, token := range tokens {
		if token.Type == hclsyntax.TokenQuotedLit {
			swapped = append(swapped, text[done:token.Range.Start.Byte]...)
			swapped = append(swapped, escapeSequence.ReplaceAllFunc(token.Bytes, s.swapEscape)...)
			done = token.Range.End.Byte
		}
	}
	return append(swapped, text[done:]...)
}

func needsStandIn(sequence []byte) bool {
	r, ok := escapedRune(sequence)
	return ok && !survivesNFC(r)
}

// swapEscape is swap for an escape sequence.
func (s *standIns) swapEscape(sequence []byte) []byte {
	if !needsStandIn(sequence) {
		return sequence
	}
	r, _ := escapedRune(sequence)
	standIn := s.swap(r)
	if sequence[1] == 'u' && standIn <= lastShortStandIn {
		return fmt.Appendf(nil, `\u%04x`, standIn)
	}
	return fmt.Appendf(nil, `\U%08x`, standIn)
}

// restore returns the text with each stand-in replaced by the character that was typed.
func (s *standIns) restore(text string) string {
	if len(s.original) == 0 {
		return text
	}
	return strings.Map(func(r rune) rune {
		if original, ok := s.original[r]; ok {
			return original
		}
		return r
	}, text)
}

// textFunction makes a function of the language from a Go function, such as strings.ToLower, that must see the typed characters.
func (s *standIns) textFunction(change func(string) string) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "str", Type: cty.String}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			changed := change(s.restore(args[0].AsString()))
			return cty.StringVal(strings.Map(s.swap, changed)), nil
		},
	})
}
