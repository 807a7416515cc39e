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

// standIns carry text past HCL, which puts every string in Unicode form NFC: as it is
// read, and again whenever two are joined. That would change a description, and make a
// path name another file. Each character that NFC can affect is swapped for one that the
// policy does not use, and back when a value is read.
type standIns struct {
	of, original map[rune]rune
	next         rune
	// taken are the characters that the policy holds, as themselves or as escapes.
	taken map[rune]bool
}

// Stand-ins are rare ideographs. These are valid in an identifier, as a combining mark is, and have
// no letter case. The first block fits a \u escape, so the columns of what follows one stay right.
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

// swap returns the character that HCL gets in place of r. A policy is too small to take all stand-ins.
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
		return text // the lexer reports it
	}
	text = bytes.Map(s.swap, text)
	if !slices.ContainsFunc(escapeSequence.FindAll(text, -1), needsStandIn) {
		return text
	}
	// Only the lexer knows a quoted string from a heredoc, in which a backslash is plain text.
	tokens, _ := hclsyntax.LexConfig(text, "", hcl.InitialPos) // the parser reports the same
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

// textFunction makes a function of the language that must see the real characters, as a change of letter case must.
func (s *standIns) textFunction(change func(string) string) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "str", Type: cty.String}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			return cty.StringVal(strings.Map(s.swap, change(s.restore(args[0].AsString())))), nil
		},
	})
}

// restoreLocals gives locals their real names where a [Config] shows them, once nothing more is evaluated.
func (doc *document) restoreLocals() {
	for _, block := range doc.syntax {
		if block.Type != "locals" {
			continue
		}
		for _, attribute := range block.Body.Attributes {
			used := doc.referenced["local."+attribute.Name]
			delete(doc.referenced, "local."+attribute.Name)
			attribute.Name = doc.standIns.restore(attribute.Name)
			if used {
				doc.referenced["local."+attribute.Name] = true
			}
		}
	}
}
