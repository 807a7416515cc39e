package suite

import (
	"math/big"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// planArguments breaks each constraint of a command's or handler's parameters, in the first mode where it is live.
func (p *planner) planArguments() {
	done := map[string]bool{}
	for i := range p.policy.Modes {
		for _, s := range p.subjects(policy.Grant{Mode: &p.policy.Modes[i], AllowExec: true}) {
			if s.live() && !done[s.tool.Name] {
				done[s.tool.Name] = true
				s.addTo(&p.Arguments, s.argumentRows()...)
			}
		}
	}
}

func (s subject) argumentRows() []Row {
	want := string(policy.ReasonArgument)
	rows := []Row{{Name: "unknown key", Want: want, Args: `{"no such key":1}`}}
	if slices.ContainsFunc(s.tool.Parameters(), policy.Param.Required) {
		rows = append(rows, Row{Name: "required key missing", Want: want, Args: "{}"})
	}
	if s.tool.Builtin != "" {
		return rows
	}
	for _, slot := range sample.Slots(s.tool) {
		for _, fault := range faults(slot.Param) {
			rows = append(rows, Row{Name: label(slot, fault.name), Want: want, Args: slot.Args(fault.value, s.harmlessPaths())})
		}
		for _, dashed := range []policy.JSON{`"--output=x"`, `"-1"`, `"-a"`, "-1"} {
			args := slot.Args(dashed, s.harmlessPaths())
			if reason, _ := s.judge(args); reason == want && sample.Accepts(slot.Param, dashed) {
				rows = append(rows, Row{Name: label(slot, "leading dash"), Want: want, Args: args})
				break
			}
		}
	}
	return rows
}

type fault struct {
	name  string
	value policy.JSON
}

// faults returns a value against each constraint.
func faults(p *policy.Param) []fault {
	const longestWritten = 2000
	list := []fault{{"wrong type", "[]"}}
	outside := func(name string, only policy.Param, candidates ...policy.JSON) {
		only.Type = p.Type
		if i := slices.IndexFunc(candidates, func(value policy.JSON) bool {
			return sample.Accepts(&policy.Param{Type: p.Type}, value) && !sample.Accepts(&only, value)
		}); i >= 0 {
			list = append(list, fault{name, candidates[i]})
		}
	}
	odd := []policy.JSON{`"$(not this)\n"`, `""`, `"a"`, "987654321"}
	outside("not in enum", policy.Param{Enum: p.Enum}, odd...)
	outside("against pattern", policy.Param{Pattern: p.Pattern}, odd...)
	outside("below min", policy.Param{Min: p.Min}, add(p.Min, -1))
	outside("above max", policy.Param{Max: p.Max}, add(p.Max, 1))
	outside("too long", policy.Param{MaxLength: p.MaxLength}, sample.String(strings.Repeat("a", min(p.MaxLength, longestWritten)+1)))
	if forbidden, err := syntax.Parse(p.NotPattern, syntax.Perl); err == nil {
		outside("matches not_pattern", policy.Param{NotPattern: p.NotPattern}, sample.String(shortestMatch(forbidden)))
	}
	return list
}

func add(number policy.JSON, step int64) policy.JSON {
	var sum big.Float
	sum.SetPrec(128).SetString(string(number))
	return policy.JSON(sum.Add(&sum, big.NewFloat(float64(step))).Text('f', -1))
}

// shortestMatch takes the first way through an expression.
func shortestMatch(re *syntax.Regexp) string {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		return string(re.Rune[:min(len(re.Rune), 1)])
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "a"
	case syntax.OpCapture, syntax.OpPlus, syntax.OpAlternate:
		return shortestMatch(re.Sub[0])
	case syntax.OpRepeat:
		return strings.Repeat(shortestMatch(re.Sub[0]), re.Min)
	case syntax.OpConcat:
		var text strings.Builder
		for _, part := range re.Sub {
			text.WriteString(shortestMatch(part))
		}
		return text.String()
	}
	return ""
}
