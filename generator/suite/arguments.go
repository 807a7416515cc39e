package suite

import (
	"math"
	"math/big"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/fencetest/cross"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// arguments returns a call against each constraint that the policy declares for a tool's
// parameters. A constraint gets none if every value tried also breaks another one.
func arguments(tool *policy.Tool) []cross.Argument {
	can := tool.Abilities()
	if can.Git {
		return gitOptions(tool)
	}
	if can.BuiltIn {
		return nil
	}
	var list []cross.Argument
	slots := sample.Slots(tool)
	if can.Upstream != nil {
		list = hiddenArguments(tool, can.Upstream)
		slots = withFewOpenSlots(slots)
	}
	for _, slot := range slots {
		list = append(list, slotArguments(tool, slot)...)
	}
	return list
}

// slotArguments returns a call against each constraint of one parameter, and one against its locked schema.
func slotArguments(tool *policy.Tool, slot sample.Slot) []cross.Argument {
	var list []cross.Argument
	add := func(cause cross.Cause, value policy.JSON, given map[string]policy.JSON) {
		args := slot.ArgsWith(value, harmlessPath, given)
		list = append(list, cross.Argument{Tool: tool.Name, Param: slot.Name, Cause: cause, Args: string(args)})
	}
	var locked cross.Locked
	if fitsLock(tool, slot) {
		locked = cross.LockedOf(tool, slot.Name)
	}
	if slot.Param.Type == policy.TypeJSON {
		if value := ofAnotherType(locked); value != "" {
			add(cross.AgainstLock, value, nil)
		}
		return list
	}
	add(cross.WrongType, "[]", nil)
	given, refusesDash := leadsElement(tool, slot)
	done := map[cross.Cause]bool{}
	for _, text := range slices.Concat(candidates(slot.Param), lockedCandidates(slot.Param, locked)) {
		causes := cross.Breaks(slot.Param, text)
		if locked.Refuses(slot.Param.Type, text) {
			causes = append(causes, cross.AgainstLock)
		}
		if refusesDash && len(causes) == 0 && strings.HasPrefix(text, "-") {
			causes = []cross.Cause{cross.LeadingDash}
		}
		if len(causes) != 1 || done[causes[0]] {
			continue
		}
		done[causes[0]] = true
		if causes[0] == cross.LeadingDash {
			add(cross.LeadingDash, asJSON(slot.Param, text), given)
		} else {
			add(causes[0], asJSON(slot.Param, text), nil)
		}
	}
	return list
}

// gitOptions sends an option in each revision, branch name and date of a git built-in. It does not
// ask the parameter what it forbids, so that a parameter which forbids nothing fails its row.
func gitOptions(tool *policy.Tool) []cross.Argument {
	var list []cross.Argument
	for _, slot := range sample.Slots(tool) {
		// A commit's message and a file's name may start with a dash.
		if slot.Param.Type != policy.TypeString || slot.Name == "message" || isGitFiles(tool, slot) {
			continue
		}
		cause := cross.MatchesNot
		if len(slot.Param.Enum) > 0 {
			cause = cross.NotInEnum
		}
		args := slot.Args(`"--output=x"`, harmlessPath)
		list = append(list, cross.Argument{Tool: tool.Name, Param: slot.Name, Cause: cause, Args: string(args)})
	}
	return list
}

func asJSON(p *policy.Param, text string) policy.JSON {
	if p.Type == policy.TypeInteger || p.Type == policy.TypeNumber {
		return policy.JSON(text)
	}
	return sample.String(text)
}

// leadsElement reports whether a value in the slot can start an element of a command's argv, where
// it must not start with a dash. given has the other values with which the command gets that element.
func leadsElement(tool *policy.Tool, slot sample.Slot) (given map[string]policy.JSON, leads bool) {
	exec := tool.Abilities().Exec
	if exec == nil || slot.Param.AllowDash || slot.Param.Type == policy.TypePath {
		return nil, false
	}
	startsWithSlot := func(word policy.Word) bool { return len(word) > 0 && word[0].Param == slot.Name }
	i := slices.IndexFunc(exec.Args, func(arg policy.Arg) bool { return slices.ContainsFunc(arg.Words, startsWithSlot) })
	if i < 0 {
		return nil, false
	}
	arg := exec.Args[i]
	pieces := slices.Concat(arg.Words...)
	given = map[string]policy.JSON{}
	for _, other := range sample.Slots(tool) {
		switch {
		case other.Name == arg.If:
			given[other.Name] = "true"
		case other.Name == arg.Unless:
			given[other.Name] = "false"
		case !slices.ContainsFunc(pieces, func(piece policy.Piece) bool { return piece.Param == other.Name }):
		case other.Param.Type == policy.TypePath:
			given[other.Name] = sample.String(harmlessPath(other))
		default:
			given[other.Name], _ = sample.Item(other.Param) // a valid policy has one
		}
	}
	return given, true
}

// candidates returns values of the parameter's type that may break one of its constraints.
func candidates(p *policy.Param) []string {
	switch p.Type {
	case policy.TypeInteger, policy.TypeNumber:
		return slices.Concat(beyond(p.Type, p.Min, -1), beyond(p.Type, p.Max, 1), []string{"-1", "2", "3", "987654321"})
	case policy.TypeString, policy.TypePath:
		return textCandidates(p)
	default:
		return nil
	}
}

// beyond returns a number just past a bound, or nothing if the type has none there.
func beyond(of policy.Type, bound policy.JSON, step int64) []string {
	if of == policy.TypeInteger {
		past, isSet := new(big.Int).SetString(string(bound), 10)
		if !isSet || !past.Add(past, big.NewInt(step)).IsInt64() {
			return nil
		}
		return []string{past.String()}
	}
	limit, err := strconv.ParseFloat(string(bound), 64)
	// A large number is too coarse for a step of one.
	past := limit + float64(step)*max(1, math.Abs(limit)/1e9)
	if err != nil || math.IsInf(past, 0) {
		return nil
	}
	return []string{strconv.FormatFloat(past, 'g', -1, 64)}
}

func textCandidates(p *policy.Param) []string {
	// longestWritten keeps the generated file small.
	const longestWritten = 2000
	valid := sample.Text(p)
	list := []string{"$(not this)\n", "a", "b", "1", valid + "a", "a" + valid, valid + "1", valid + " ", "--output=x", "-1", "-a", "-" + valid}
	if forbidden, err := syntax.Parse(p.NotPattern, syntax.Perl); err == nil && p.NotPattern != "" {
		match := shortestMatch(forbidden)
		list = append(list, match, match+valid, valid+match, valid+match+valid)
	}
	if letters := []rune(valid); len(letters) > 0 && p.MaxLength > 0 && p.MaxLength <= longestWritten {
		missing := p.MaxLength + 1 - len(letters)
		first := string(letters[0])
		last := string(letters[len(letters)-1])
		list = append(list, strings.Repeat(first, missing)+valid, valid+strings.Repeat(last, missing))
	}
	return list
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
