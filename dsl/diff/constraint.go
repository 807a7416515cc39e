package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// constraint is an attribute that limits the values of a parameter.
type constraint struct {
	attribute string
	// describe returns the attribute's value, or "" if it has none.
	describe func(*policy.Param) string
	// loosens reports whether the attribute may let a value through that it used to refuse.
	// It also returns guesses at such a value. They are only tried as examples, so they may be wrong.
	loosens func(p *prover, old, now *policy.Param) (guesses []policy.JSON, looser bool)
}

var constraints = []constraint{
	{attribute: "enum", describe: describeEnum, loosens: loosensEnum},
	{attribute: "min", describe: func(p *policy.Param) string { return string(p.Min) }, loosens: loosensMin},
	{attribute: "max", describe: func(p *policy.Param) string { return string(p.Max) }, loosens: loosensMax},
	{attribute: "max_length", describe: describeMaxLength, loosens: loosensMaxLength},
	{attribute: "pattern", describe: func(p *policy.Param) string { return quoteIfSet(p.Pattern) }, loosens: loosensPattern},
	{attribute: "not_pattern", describe: func(p *policy.Param) string { return quoteIfSet(p.NotPattern) }, loosens: loosensNotPattern},
}

func (c constraint) describeChange(old, now *policy.Param) string {
	if c.attribute == "enum" && len(old.Enum) > 0 && len(now.Enum) > 0 {
		return describeEnumChange(old.Enum, now.Enum)
	}
	return fmt.Sprintf("%s was %s and is now %s", c.attribute, cmp.Or(c.describe(old), "none"), cmp.Or(c.describe(now), "none"))
}

// describeEnumChange names only the values that came or went, so that a reader need not compare two lists.
func describeEnumChange(old, now []policy.JSON) string {
	var parts []string
	if added := without(now, old); len(added) > 0 {
		parts = append(parts, "now also has "+valueList(added))
	}
	if removed := without(old, now); len(removed) > 0 {
		parts = append(parts, "no longer has "+valueList(removed))
	}
	return "enum " + strings.Join(parts, ", and ")
}

func describeEnum(p *policy.Param) string {
	if len(p.Enum) == 0 {
		return ""
	}
	return valueList(p.Enum)
}

func valueList(values []policy.JSON) string {
	return commaList(texts(values, func(value policy.JSON) string { return string(value) }))
}

func describeMaxLength(p *policy.Param) string {
	if p.MaxLength == 0 {
		return ""
	}
	return strconv.Itoa(p.MaxLength)
}

func quoteIfSet(text string) string {
	if text == "" {
		return ""
	}
	return strconv.Quote(text)
}

// loosening is a constraint that may let more values through, with values that might show it.
type loosening struct {
	constraint
	values []policy.JSON
}

// loosenings returns the constraints by which the parameter may take a value that it did not.
func (p *prover) loosenings(old, now *policy.Param) []loosening {
	var all []loosening
	for _, c := range constraints {
		if guesses, looser := c.loosens(p, old, now); looser {
			all = append(all, loosening{constraint: c, values: guesses})
		}
	}
	if len(all) == 0 || len(now.Enum) == 0 {
		return all
	}
	// An enum lists every value that the parameter now takes, so each can simply be tried on the old one.
	acceptedBefore := func(value policy.JSON) bool { return sample.Accepts(old, value) }
	newValues := slices.DeleteFunc(without(now.Enum, old.Enum), acceptedBefore)
	if len(newValues) == 0 {
		return nil
	}
	for i := range all {
		all[i].values = newValues
	}
	return all
}

func loosensEnum(p *prover, old, now *policy.Param) (guesses []policy.JSON, looser bool) {
	if len(old.Enum) == 0 {
		return nil, false
	}
	if len(now.Enum) > 0 {
		return nil, !isSubset(now.Enum, old.Enum)
	}
	// The enum is gone, but the new patterns may allow no text that it did not list.
	unlisted := p.newlyMatched(&policy.Param{Pattern: anyOf(old.Enum)}, now)
	first := old.Enum[0]
	last := old.Enum[len(old.Enum)-1]
	guesses = []policy.JSON{
		`"other"`, sample.String(unlisted.text), now.Example,
		now.Min, now.Max, plus(first, -1), plus(first, 1), plus(last, 1),
	}
	return guesses, unlisted.outcome != impossible
}

func loosensMin(_ *prover, old, now *policy.Param) (guesses []policy.JSON, looser bool) {
	if old.Min == "" || old.Min == now.Min {
		return nil, false
	}
	return []policy.JSON{now.Min, plus(old.Min, -1)}, now.Min == "" || now.Min.Compare(old.Min) < 0
}

func loosensMax(_ *prover, old, now *policy.Param) (guesses []policy.JSON, looser bool) {
	if old.Max == "" || old.Max == now.Max {
		return nil, false
	}
	return []policy.JSON{now.Max, plus(old.Max, 1)}, now.Max == "" || now.Max.Compare(old.Max) > 0
}

func loosensMaxLength(p *prover, old, now *policy.Param) (guesses []policy.JSON, looser bool) {
	if keepsLimit(old.MaxLength, now.MaxLength) {
		return nil, false
	}
	// The limit is higher, but the new patterns may allow no text that is longer than the old one.
	shortEnough := fmt.Sprintf("(?s).{0,%d}", old.MaxLength)
	longer := p.newlyMatched(&policy.Param{Pattern: shortEnough}, now)
	return []policy.JSON{sample.String(longer.text), longerThan(int64(old.MaxLength))}, longer.outcome != impossible
}

// keepsLimit reports whether the new upper limit allows nothing that the old one does not. Zero means no limit.
func keepsLimit[T ~int | ~int64](old, now T) bool {
	if old == 0 {
		return true
	}
	return now != 0 && now <= old
}

func loosensPattern(p *prover, old, now *policy.Param) (guesses []policy.JSON, looser bool) {
	if old.Pattern == "" || old.Pattern == now.Pattern {
		return nil, false
	}
	result := p.newlyMatched(&policy.Param{Pattern: old.Pattern}, now)
	return textGuesses(result, now), result.outcome != impossible
}

func loosensNotPattern(p *prover, old, now *policy.Param) (guesses []policy.JSON, looser bool) {
	if old.NotPattern == "" || old.NotPattern == now.NotPattern {
		return nil, false
	}
	result := p.newlyMatched(&policy.Param{NotPattern: old.NotPattern}, now)
	return textGuesses(result, now), result.outcome != impossible
}

// textGuesses starts with a readable text, since a search finds the shortest one, which is often empty.
func textGuesses(result searchResult, now *policy.Param) []policy.JSON {
	return []policy.JSON{`"other text"`, sample.String(result.text), sample.String(result.text + "x"), now.Example}
}

// valueQuestion is the patterns of two versions of a parameter.
type valueQuestion struct {
	oldPattern, oldNotPattern string
	newPattern, newNotPattern string
}

// newlyMatched looks for a text that passes the pattern and not_pattern of now, and not those of old.
func (p *prover) newlyMatched(old, now *policy.Param) searchResult {
	question := valueQuestion{
		oldPattern:    matchWhole(old.Pattern),
		oldNotPattern: matchAnywhere(old.NotPattern),
		newPattern:    matchWhole(now.Pattern),
		newNotPattern: matchAnywhere(now.NotPattern),
	}
	if result, ok := p.values[question]; ok {
		return result
	}
	filters := []string{question.newNotPattern, question.oldPattern, question.oldNotPattern}
	result := p.search(question.newPattern, filters, func(matches []bool) verdict {
		refusedNow := matches[0]
		passedBefore := matches[1] && !matches[2]
		if refusedNow || passedBefore {
			return reject
		}
		return accept
	})
	p.values[question] = result
	return result
}

// anyText is the regular expression that matches every text.
const anyText = "(?s:.*)"

// matchWhole is the expression for a parameter's pattern. With no pattern, every text passes.
func matchWhole(pattern string) string { return cmp.Or(pattern, anyText) }

// matchAnywhere is the expression for a not_pattern, which may match any part of a text.
func matchAnywhere(pattern string) string {
	return anyText + "(?:" + cmp.Or(pattern, nothing) + ")" + anyText
}

// anyOf returns an expression that matches just the strings among the values.
func anyOf(values []policy.JSON) string {
	choices := []string{nothing}
	for _, value := range values {
		var text string
		if err := json.Unmarshal([]byte(value), &text); err == nil {
			choices = append(choices, regexp.QuoteMeta(text))
		}
	}
	return strings.Join(choices, "|")
}

// plus adds to a number with no loss of digits. It returns "" if the value is not a number.
func plus(number policy.JSON, addend int64) policy.JSON {
	value, ok := new(big.Rat).SetString(string(number))
	if !ok {
		return ""
	}
	digits, _ := value.FloatPrec()
	value.Add(value, big.NewRat(addend, 1))
	return policy.JSON(value.FloatString(digits))
}
