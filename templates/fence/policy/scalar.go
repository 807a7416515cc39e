package policy

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// scalar returns the canonical text of a token, or how it fails the parameter.
func (p *Param) scalar(token json.Token) (text, problem string) {
	text, ok := p.Type.canonical(token)
	if !ok {
		return "", fmt.Sprintf("must be %s, not %s", typeNames[p.Type].inMessage, describeToken(token))
	}
	return text, p.violation(text)
}

// violation names the constraint that a value of the right type breaks.
func (p *Param) violation(text string) string {
	if len(p.Enum) > 0 && !slices.ContainsFunc(p.Enum, func(v JSON) bool { return p.Type.textOf(v) == text }) {
		return p.problemNotInEnum()
	}
	return p.limitViolation(text)
}

func (p *Param) problemNotInEnum() string {
	choices := make([]string, len(p.Enum))
	for i, choice := range p.Enum {
		choices[i] = string(choice)
	}
	return "must be one of " + strings.Join(choices, ", ")
}

// limitViolation is [Param.violation] for every constraint but Enum.
func (p *Param) limitViolation(text string) string {
	switch {
	case p.Min != "" && JSON(text).Compare(p.Min) < 0:
		return "must be at least " + string(p.Min)
	case p.Max != "" && JSON(text).Compare(p.Max) > 0:
		return "must be at most " + string(p.Max)
	case p.MaxLength > 0 && utf8.RuneCountInString(text) > p.MaxLength:
		return fmt.Sprintf("must have at most %d characters", p.MaxLength)
	case p.Pattern != "" && !compiled(anchored(p.Pattern)).MatchString(text):
		return "must match the pattern " + p.Pattern
	case p.NotPattern != "" && compiled(p.NotPattern).MatchString(text):
		return "must not match the pattern " + p.NotPattern
	}
	return ""
}

// anchored returns an expression that matches only a whole text.
func anchored(pattern string) string { return "^(?:" + pattern + ")$" }

// expressions maps the text of an expression to its *regexp.Regexp.
var expressions sync.Map

// compiled compiles an expression on first use, so that start-up pays for none.
func compiled(expression string) *regexp.Regexp {
	re, ok := expressions.Load(expression)
	if !ok {
		re, _ = expressions.LoadOrStore(expression, regexp.MustCompile(expression))
	}
	return re.(*regexp.Regexp)
}

// Compare orders two numbers exactly.
func (j JSON) Compare(other JSON) int {
	var a, b big.Rat
	a.SetString(string(j))
	b.SetString(string(other))
	return a.Cmp(&b)
}

// textOf returns the canonical text of a value from the policy.
func (t Type) textOf(value JSON) string {
	text, _ := t.canonical(newTokens([]byte(value)).next())
	return text
}

// canonical returns the one spelling that all equal values have, and whether the token is of the type.
func (t Type) canonical(token json.Token) (string, bool) {
	switch value := token.(type) {
	case string:
		return value, t == TypeString || t == TypePath
	case bool:
		return strconv.FormatBool(value), t == TypeBool
	case json.Number:
		if t == TypeInteger {
			return canonicalInteger(value)
		}
		number, err := value.Float64()
		return strconv.FormatFloat(number, 'f', -1, 64), err == nil && t == TypeNumber
	}
	return "", false
}

// canonicalInteger accepts 2.0 and 1e3, as JSON Schema does, wherever a float holds them exactly.
func canonicalInteger(number json.Number) (string, bool) {
	if integer, err := number.Int64(); err == nil {
		return strconv.FormatInt(integer, 10), true
	}
	const exactFloatLimit = 1 << 53
	float, err := number.Float64()
	if err != nil || float != math.Trunc(float) || math.Abs(float) >= exactFloatLimit {
		return "", false
	}
	return strconv.FormatInt(int64(float), 10), true
}

func describeToken(token json.Token) string {
	switch value := token.(type) {
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case json.Number:
		return fmt.Sprintf("the number %.40s", value)
	case json.Delim:
		if value == '[' {
			return "an array"
		}
		return "an object"
	}
	return "null"
}
