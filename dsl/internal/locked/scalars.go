package locked

import (
	"math/big"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/toolschema"
)

// formatExamples has a value for each common format. Validation ignores formats, but upstreams check them.
var formatExamples = map[string]string{
	"date-time":     "2000-01-01T00:00:00Z",
	"date":          "2000-01-01",
	"time":          "00:00:00Z",
	"duration":      "P1D",
	"email":         "sample@example.invalid",
	"hostname":      "example.invalid",
	"ipv4":          "192.0.2.1",
	"ipv6":          "2001:db8::1",
	"uri":           "https://example.invalid/",
	"url":           "https://example.invalid/",
	"uri-reference": "https://example.invalid/",
	"uuid":          "00000000-0000-4000-8000-000000000000",
}

func stringExamples(n *toolschema.Node) []*toolschema.Value {
	var texts []string
	if text := formatExamples[textOf(n, "format")]; text != "" {
		texts = append(texts, text)
	}
	length := min(n.Value("minLength").Int(), maxExampleSize)
	if n.Has("pattern") {
		texts = append(texts, matching(textOf(n, "pattern"), length)...)
	}
	for _, text := range []string{"sample", "a", "1", "b", "c", ""} {
		texts = append(texts, text+strings.Repeat("x", max(length-len(text), 0)))
	}
	values := make([]*toolschema.Value, len(texts))
	for i, text := range texts {
		values[i] = toolschema.Text(text)
	}
	return values
}

// lookAround matches a look-ahead or look-behind with at most one level of groups inside it.
var lookAround = regexp.MustCompile(`\(\?<?[=!](?:\\.|[^()\\]|\((?:\\.|[^()\\])*\))*\)`)

// matching makes up texts for a pattern, some of them at least so long. It ignores look-arounds.
func matching(pattern string, length int) []string {
	parsed, err := syntax.Parse(lookAround.ReplaceAllString(pattern, ""), syntax.Perl)
	if err != nil {
		return nil
	}
	shortest := speller{}
	shortest.spell(parsed)
	missing := length - utf8.RuneCountInString(shortest.text.String())
	longer := speller{extra: max(missing, 1)}
	longer.spell(parsed)
	padded := shortest.text.String() + strings.Repeat("x", max(missing, 0))
	if shortest.text.Len() == 0 {
		return []string{longer.text.String(), padded}
	}
	return []string{shortest.text.String(), longer.text.String(), padded}
}

// speller writes one text that an expression matches.
type speller struct {
	text strings.Builder
	// extra is how many characters are still to be added by repeating more often than needed.
	extra int
}

func (s *speller) spell(re *syntax.Regexp) {
	if s.text.Len() > maxExampleSize {
		return
	}
	switch re.Op {
	case syntax.OpLiteral:
		s.text.WriteString(string(re.Rune))
	case syntax.OpCharClass:
		s.text.WriteRune(memberOf(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		s.text.WriteByte('a')
	case syntax.OpCapture, syntax.OpAlternate:
		s.spell(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			s.spell(sub)
		}
	case syntax.OpStar:
		s.repeat(re.Sub[0], 0, -1)
	case syntax.OpPlus:
		s.repeat(re.Sub[0], 1, -1)
	case syntax.OpQuest:
		s.repeat(re.Sub[0], 0, 1)
	case syntax.OpRepeat:
		s.repeat(re.Sub[0], re.Min, re.Max)
	}
}

// repeat spells an expression at least and at most so often. A negative most sets no limit.
func (s *speller) repeat(re *syntax.Regexp, least, most int) {
	for range least {
		s.spell(re)
	}
	for count := least; s.extra > 0 && count != most; count++ {
		before := s.text.Len()
		s.spell(re)
		if s.text.Len() == before {
			return
		}
		s.extra -= s.text.Len() - before
	}
}

// memberOf returns a plain character of a class, which is given as pairs of first and last.
func memberOf(ranges []rune) rune {
	for _, plain := range "a1A0" {
		for i := 0; i < len(ranges); i += 2 {
			if ranges[i] <= plain && plain <= ranges[i+1] {
				return plain
			}
		}
	}
	for _, end := range ranges {
		if unicode.IsPrint(end) {
			return end
		}
	}
	return ' '
}

// numberExamples returns small numbers, then those at, next to and between the bounds.
func numberExamples(n *toolschema.Node) []*toolschema.Value {
	step := big.NewRat(1, 1)
	if factor := ratOf(n, "multipleOf"); factor != nil {
		step = factor
	}
	var bounds []*big.Rat
	for _, keyword := range []string{"minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"} {
		if bound := ratOf(n, keyword); bound != nil {
			bounds = append(bounds, bound)
		}
	}
	numbers := []*big.Rat{step}
	for _, bound := range append(bounds, new(big.Rat)) {
		steps := new(big.Rat).Quo(bound, step)
		floor := new(big.Int).Div(steps.Num(), steps.Denom())
		for _, offset := range []int64{0, 1, -1, 2, 3} {
			multiple := new(big.Rat).SetInt(new(big.Int).Add(floor, big.NewInt(offset)))
			numbers = append(numbers, multiple.Mul(multiple, step))
		}
	}
	if len(bounds) > 1 {
		sum := new(big.Rat).Add(bounds[0], bounds[len(bounds)-1])
		numbers = append(numbers, sum.Quo(sum, big.NewRat(2, 1)))
	}
	var values []*toolschema.Value
	for _, number := range numbers {
		const decimals = 30
		if text, ok := toolschema.CanonicalNumber(number.FloatString(decimals)); ok {
			values = append(values, &toolschema.Value{Kind: toolschema.Number, Text: text})
		}
	}
	return values
}

// ratOf returns the value of a keyword that takes a number, or nil.
func ratOf(n *toolschema.Node, keyword string) *big.Rat {
	// The canonical form has a small exponent, and is empty if there is no such number.
	text, _ := toolschema.CanonicalNumber(textOf(n, keyword))
	number, _ := new(big.Rat).SetString(text)
	return number
}
