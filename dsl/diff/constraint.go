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

// loosening is a constraint that may let more values through, and values that might show it.
type loosening struct {
	attribute string
	values    []policy.JSON
}

func (c *comparison) loosenings(old, now *policy.Param) []loosening {
	var found []loosening
	note := func(looser bool, attribute string, values ...policy.JSON) {
		if looser {
			found = append(found, loosening{attribute, values})
		}
	}
	if len(old.Enum) > 0 && len(now.Enum) > 0 {
		note(len(without(now.Enum, old.Enum)) > 0, "enum")
	} else if len(old.Enum) > 0 {
		unlisted := c.proofs.newlyMatched(&policy.Param{Pattern: anyOf(old.Enum)}, now)
		note(!unlisted.none, "enum", `"other"`, sample.String(unlisted.text), now.Example, now.Min, now.Max,
			offset(old.Enum[0], -1), offset(old.Enum[0], 1), offset(old.Enum[len(old.Enum)-1], 1))
	}
	if old.Min != now.Min && old.Min != "" {
		note(now.Min == "" || now.Min.Compare(old.Min) < 0, "min", now.Min, offset(old.Min, -1))
	}
	if old.Max != now.Max && old.Max != "" {
		note(now.Max == "" || now.Max.Compare(old.Max) > 0, "max", now.Max, offset(old.Max, 1))
	}
	if old.MaxLength != 0 && (now.MaxLength == 0 || now.MaxLength > old.MaxLength) {
		longer := c.proofs.newlyMatched(&policy.Param{Pattern: fmt.Sprintf("(?s).{0,%d}", old.MaxLength)}, now)
		note(!longer.none, "max_length", sample.String(longer.text), longerThan(int64(old.MaxLength)))
	}
	for attribute, was := range []policy.Param{{Pattern: old.Pattern}, {NotPattern: old.NotPattern}} {
		if was.Pattern != "" && was.Pattern != now.Pattern || was.NotPattern != "" && was.NotPattern != now.NotPattern {
			f := c.proofs.newlyMatched(&was, now)
			note(!f.none, []string{"pattern", "not_pattern"}[attribute], `"other text"`, sample.String(f.text), sample.String(f.text+"x"), now.Example)
		}
	}
	if len(found) == 0 || len(now.Enum) == 0 {
		return found
	}
	// A list of values settles the matter, whatever became of the other constraints.
	fresh := slices.DeleteFunc(without(now.Enum, old.Enum), func(value policy.JSON) bool { return sample.Accepts(old, value) })
	if len(fresh) == 0 {
		return nil
	}
	for i := range found {
		found[i].values = fresh
	}
	return found
}

// newlyMatched looks for a text that passes the patterns of now, and not those of old.
func (p *prover) newlyMatched(old, now *policy.Param) finding {
	whole := func(pattern string) string { return cmp.Or(pattern, "(?s:.*)") }
	anywhere := func(pattern string) string { return "(?s:.*)(?:" + cmp.Or(pattern, nothing) + ")(?s:.*)" }
	key := [4]string{whole(now.Pattern), anywhere(now.NotPattern), whole(old.Pattern), anywhere(old.NotPattern)}
	f, ok := p.values[key]
	if !ok {
		f = p.search(key[:], func(matches []bool) (wanted, hopeless bool) {
			return !matches[1] && (!matches[2] || matches[3]), false
		})
		p.values[key] = f
	}
	return f
}

// anyOf returns an expression that matches just the strings among the values.
func anyOf(values []policy.JSON) string {
	choices := []string{nothing}
	for _, value := range values {
		if text := ""; json.Unmarshal([]byte(value), &text) == nil {
			choices = append(choices, regexp.QuoteMeta(text))
		}
	}
	return strings.Join(choices, "|")
}

func offset(number policy.JSON, by int64) policy.JSON {
	value, ok := new(big.Rat).SetString(string(number))
	if !ok {
		return ""
	}
	digits, _ := value.FloatPrec()
	return policy.JSON(value.Add(value, big.NewRat(by, 1)).FloatString(digits))
}

func describeConstraint(attribute string, old, now *policy.Param) string {
	value := func(p *policy.Param) string {
		quoted := func(text string) string { return strings.TrimPrefix(strconv.Quote(text), `""`) }
		return cmp.Or(map[string]string{
			"enum": list(names(p.Enum, func(v policy.JSON) string { return string(v) })), "min": string(p.Min), "max": string(p.Max),
			"max_length": strings.TrimPrefix(strconv.Itoa(p.MaxLength), "0"), "pattern": quoted(p.Pattern), "not_pattern": quoted(p.NotPattern),
		}[attribute], "none")
	}
	return fmt.Sprintf("%s was %s and is now %s", attribute, value(old), value(now))
}
