package lint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// argument is one word of a command's argv.
type argument struct {
	word policy.Word
	// prefix is the literal text before any parameter.
	prefix string
	// isLiteral is whether the word has no parameter, so that prefix is all of it.
	isLiteral bool
	// isAlwaysPassed is false if a call can leave the word out.
	isAlwaysPassed bool
}

// argv returns the program and then its arguments. Many rules share the result, so none may change it.
func (t *liveTool) argv() []argument {
	if t.knownArgv != nil {
		return t.knownArgv
	}
	argv := make([]argument, 0, 1+len(t.can.Exec.Args))
	argv = append(argv, argument{prefix: t.can.Exec.Program, isLiteral: true, isAlwaysPassed: true})
	for _, arg := range t.can.Exec.Args {
		isAlwaysPassed := !isConditional(arg) && t.omittableParam(arg) == ""
		for _, word := range arg.Words {
			hasParam := slices.ContainsFunc(word, func(piece policy.Piece) bool { return piece.Param != "" })
			a := argument{word: word, isLiteral: !hasParam, isAlwaysPassed: isAlwaysPassed}
			if len(word) > 0 {
				a.prefix = word[0].Text
			}
			argv = append(argv, a)
		}
	}
	t.knownArgv = argv
	return argv
}

// isConditional reports whether a bool parameter switches the argument on or off.
func isConditional(arg policy.Arg) bool { return arg.If != "" || arg.Unless != "" }

// param returns a parameter that argv names. In a valid policy it exists.
func (t *liveTool) param(name string) policy.Param {
	i := slices.IndexFunc(t.Params, func(p policy.Param) bool { return p.Name == name })
	return t.Params[i]
}

// omittableParam returns the name of a parameter in the argument that a call can leave with no value, or "".
func (t *liveTool) omittableParam(arg policy.Arg) string {
	for _, word := range arg.Words {
		for _, piece := range word {
			if piece.Param == "" {
				continue
			}
			p := t.param(piece.Param)
			defaultsToEmptyList := p.Default == "[]"
			if dsl.MayBeAbsent(p) || defaultsToEmptyList {
				return p.Name
			}
		}
	}
	return ""
}

// isFreeText reports whether the caller writes the parameter's text, and does not pick it from an enum.
func isFreeText(p policy.Param) bool {
	isText := p.Type == policy.TypeString || p.Type == policy.TypePath
	return isText && len(p.Enum) == 0
}

// programName makes "/usr/bin/Python3.12" and "python.exe" both "python".
func programName(program string) string {
	// The server may run on another system than lint does, so both separators count.
	name := program[strings.LastIndexAny(program, `/\`)+1:]
	name = strings.TrimSuffix(strings.ToLower(name), ".exe")
	return strings.TrimRight(name, "0123456789.")
}

func checkOptionalAfterFlag(b *build, t *liveTool) {
	args := t.can.Exec.Args
	for i := 1; i < len(args); i++ {
		flag := trailingFlag(args[i-1])
		firstWord := args[i].Words[0]
		isAnotherOption := strings.HasPrefix(firstWord[0].Text, "-")
		if flag == "" || isAnotherOption {
			continue
		}
		if name := t.omittableParam(args[i]); name != "" {
			b.report("tool."+t.Name+".exec.argv", "When parameter %q is absent, %q stays in the argv of tool %q.", name, flag, t.Name)
		}
	}
}

// bareFlag matches "-n" and "--name", but not "--name=value" or "--".
var bareFlag = regexp.MustCompile(`^--?\pL[^=\s]*$`)

// trailingFlag returns the argument's last word if that is a flag which may take a value, or else "".
func trailingFlag(arg policy.Arg) string {
	if isConditional(arg) {
		// A flag that a bool parameter switches takes no value.
		return ""
	}
	last := arg.Words[len(arg.Words)-1]
	if len(last) != 1 || !bareFlag.MatchString(last[0].Text) {
		return ""
	}
	return last[0].Text
}
