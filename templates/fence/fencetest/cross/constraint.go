package cross

import (
	"encoding/json"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Breaks returns every constraint of a parameter that a value of the right type
// breaks. The value is the text of a string, or a number as JSON.
func Breaks(p *policy.Param, value string) []Cause {
	var causes []Cause
	note := func(cause Cause, broken bool) {
		if broken {
			causes = append(causes, cause)
		}
	}
	isChosen := func(choice policy.JSON) bool { return sameValue(p.Type, choice, value) }
	note(NotInEnum, len(p.Enum) > 0 && !slices.ContainsFunc(p.Enum, isChosen))
	note(BelowMin, p.Min != "" && compareNumbers(value, string(p.Min)) < 0)
	note(AboveMax, p.Max != "" && compareNumbers(value, string(p.Max)) > 0)
	note(OverLength, p.MaxLength > 0 && utf8.RuneCountInString(value) > p.MaxLength)
	note(NoMatch, p.Pattern != "" && !regexp.MustCompile("^(?:"+p.Pattern+")$").MatchString(value))
	note(MatchesNot, p.NotPattern != "" && regexp.MustCompile(p.NotPattern).MatchString(value))
	return causes
}

// IsConstrained reports whether a string or a path parameter refuses some text.
func IsConstrained(p *policy.Param) bool {
	return len(p.Enum) > 0 || p.MaxLength > 0 || p.Pattern != "" || p.NotPattern != ""
}

func sameValue(of policy.Type, choice policy.JSON, value string) bool {
	if of == policy.TypeInteger || of == policy.TypeNumber {
		return compareNumbers(string(choice), value) == 0
	}
	var text string
	if err := json.Unmarshal([]byte(choice), &text); err != nil {
		return string(choice) == value
	}
	return text == value
}

func compareNumbers(a, b string) int {
	var left, right big.Rat
	left.SetString(a)
	right.SetString(b)
	return left.Cmp(&right)
}

// findParam returns the parameter with a dotted name, or nil.
func findParam(params []policy.Param, dotted string) *policy.Param {
	name, rest, isField := cutName(dotted)
	i := slices.IndexFunc(params, func(p policy.Param) bool { return p.Name == name })
	switch {
	case i < 0:
		return nil
	case isField:
		return findParam(params[i].Fields, rest)
	}
	return &params[i]
}

// cutName splits a dotted name after its first part. A part that has a dot of its own, as an upstream's may, is quoted.
func cutName(dotted string) (name, rest string, hasRest bool) {
	quoted, err := strconv.QuotedPrefix(dotted)
	if err != nil || quoted[0] != '"' {
		return strings.Cut(dotted, ".")
	}
	name, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it.
	rest, hasRest = strings.CutPrefix(dotted[len(quoted):], ".")
	return name, rest, hasRest
}
