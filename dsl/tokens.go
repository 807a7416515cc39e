package dsl

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// These limits on a file bound the recursion of HCL's parser, which would otherwise overflow the stack.
const (
	maxNesting   = 32
	maxOperators = 10_000
)

// checkTokens looks at a file before HCL's parser does. It returns the first thing that is too
// complex for the parser, or that the parser would explain badly, or nil.
func checkTokens(filename string, text []byte) *Problem {
	tokens, _ := hclsyntax.LexConfig(text, filename, hcl.InitialPos) // The parser reports the same diagnostics.
	depth := 0
	operators := 0
	for i, token := range tokens {
		if isWrongEncoding(token) {
			return &Problem{At: token.Range, Summary: "Invalid character encoding", Detail: "Save the file as UTF-8."}
		}
		switch token.Type {
		case hclsyntax.TokenLessThan:
			// The lexer gives two of these where "<<" starts no heredoc. The parser would blame each line of the text.
			if i > 0 && tokens[i-1].Type == hclsyntax.TokenLessThan {
				return &Problem{
					At:      tokens[i-1].Range,
					Summary: "Invalid heredoc",
					Detail:  "End the line right after the marker, as in <<-TEXT, with no space or comment.",
				}
			}
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp:
			depth++
		case hclsyntax.TokenTemplateControl:
			// Directives such as %{if} nest with no bracket left open, so they count as operators too.
			depth++
			operators++
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			depth = max(depth-1, 0)
		case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenPlus, hclsyntax.TokenStar, hclsyntax.TokenSlash,
			hclsyntax.TokenPercent, hclsyntax.TokenQuestion, hclsyntax.TokenAnd, hclsyntax.TokenOr:
			operators++
		}
		if depth > maxNesting || operators > maxOperators {
			return &Problem{
				At:      token.Range,
				Summary: "The policy is too complex",
				Detail:  fmt.Sprintf("A file nests at most %d deep, and has at most %d operators.", maxNesting, maxOperators),
			}
		}
	}
	return nil
}

// isWrongEncoding reports whether the token is not UTF-8, or is a NUL byte, as in UTF-16 with no byte order mark.
func isWrongEncoding(token hclsyntax.Token) bool {
	return token.Type == hclsyntax.TokenBadUTF8 || token.Type == hclsyntax.TokenInvalid && token.Bytes[0] == 0
}
