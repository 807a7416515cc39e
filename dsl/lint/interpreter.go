package lint

import (
	"regexp"
	"slices"
	"strings"
)

// interpreter says where in its arguments a program finds code.
// If no option gives the code, the first operand is the script.
type interpreter struct {
	programs []string
	// codeOption matches an option whose value is code, or the name of a script or a module.
	codeOption *regexp.Regexp
	// valueOption matches any other option that takes the next argument as its value.
	valueOption *regexp.Regexp
	// subcommand is a word that may come before the script, as in "deno run".
	subcommand string
	// takesSeveral is whether options are still read after the code, so that more code may follow.
	takesSeveral bool
	// joinsArguments is whether all the arguments are read as one command line.
	joinsArguments bool
}

func wholeWord(expression string) *regexp.Regexp {
	return regexp.MustCompile("^(?:" + expression + ")$")
}

var interpreters = []interpreter{
	{
		programs:    strings.Fields("sh bash dash zsh ksh ash fish csh tcsh"),
		codeOption:  wholeWord(`-[a-z]*c[a-z]*|--command`),
		valueOption: wholeWord(`[-+][a-z]*[oO]|--rcfile|--init-file`),
	},
	{
		programs:    strings.Fields("python pypy py"),
		codeOption:  wholeWord(`-[A-Za-z]*[cm]`),
		valueOption: wholeWord(`-[WX]`),
	},
	{
		programs:     strings.Fields("node nodejs bun deno"),
		codeOption:   wholeWord(`-e|-p|-pe|--eval|--print|eval`),
		valueOption:  wholeWord(`-r|--require|--import|--loader`),
		subcommand:   "run",
		takesSeveral: true,
	},
	{
		programs:     strings.Fields("perl ruby lua luajit rscript osascript"),
		codeOption:   wholeWord(`-[a-z0-9]*[eE]`),
		valueOption:  wholeWord(`-[Ir]`),
		takesSeveral: true,
	},
	{
		programs:     strings.Fields("php"),
		codeOption:   wholeWord(`-[rRBEf]`),
		valueOption:  wholeWord(`-[cd]`),
		takesSeveral: true,
	},
	{
		programs:     strings.Fields("awk gawk mawk nawk"),
		codeOption:   wholeWord(`-[ef]|--source|--file`),
		valueOption:  wholeWord(`-[Fv]`),
		takesSeveral: true,
	},
	{
		programs:     strings.Fields("sed gsed"),
		codeOption:   wholeWord(`-[nErsz]*[ef]|--expression|--file`),
		valueOption:  wholeWord(`-l`),
		takesSeveral: true,
	},
	{
		programs:       strings.Fields("ssh cmd powershell pwsh eval watch su"),
		joinsArguments: true,
	},
}

// launchers run a program that their arguments name.
var launchers = strings.Fields("env sudo doas timeout nice ionice nohup time stdbuf setsid flock xargs busybox find docker podman kubectl uv poetry bundle npx")

func checkInterpreter(b *build, t *liveTool) {
	program, params := t.codeParams()
	for _, name := range params {
		b.report("tool."+t.Name+".exec.argv", "Tool %q gives parameter %q to %q as code.", t.Name, name, program)
	}
}

// codeParams returns the interpreter that the command runs, and the parameters of free text that it reads as code.
func (t *liveTool) codeParams() (program string, params []string) {
	argv := t.argv()
	found, index := findInterpreter(argv)
	if found == nil {
		return "", nil
	}
	for _, code := range found.codeIn(argv[index+1:]) {
		for _, piece := range code.word {
			if piece.Param != "" && isFreeText(t.param(piece.Param)) {
				params = append(params, piece.Param)
			}
		}
	}
	return argv[index].prefix, params
}

// findInterpreter returns the interpreter that argv runs and its index there, or nil.
// It is the program itself, or the first one that a launcher's arguments name.
func findInterpreter(argv []argument) (found *interpreter, index int) {
	candidates := argv[:1]
	if slices.Contains(launchers, programName(argv[0].prefix)) {
		candidates = argv
	}
	for index, arg := range candidates {
		name := programName(arg.prefix)
		for i := range interpreters {
			if arg.isLiteral && slices.Contains(interpreters[i].programs, name) {
				return &interpreters[i], index
			}
		}
	}
	return nil, 0
}

// codeIn returns the arguments that the interpreter may run. Those after the script are its data.
// If a call can leave out the code, the next operand would take its place, so that is returned too.
func (in *interpreter) codeIn(args []argument) []argument {
	if in.joinsArguments {
		return args
	}
	var code []argument
	afterCodeOption := false
	afterValueOption := false
	// hasCode is whether every call has given code by now, so that an operand is data and not the script.
	hasCode := false
	for _, arg := range args {
		// After a code option, a word such as "-${param.x}" is the code and not one more option.
		isOption := strings.HasPrefix(arg.prefix, "-") && (arg.isLiteral || !afterCodeOption)
		switch {
		case afterValueOption:
			afterValueOption = false
		case arg.isLiteral && arg.prefix == in.subcommand && !afterCodeOption:
			// The script is still to come.
		case arg.isLiteral && in.codeOption.MatchString(arg.prefix):
			afterCodeOption = true
		case arg.isLiteral && in.valueOption.MatchString(arg.prefix):
			afterValueOption = true
		case isOption:
			if in.hasAttachedCode(arg.prefix) {
				code = append(code, arg)
				hasCode = hasCode || arg.isAlwaysPassed
			}
		case afterCodeOption || !hasCode:
			code = append(code, arg)
			moreMayFollow := afterCodeOption && in.takesSeveral
			if arg.isAlwaysPassed && !moreMayFollow {
				return code
			}
			afterCodeOption = false
			hasCode = hasCode || arg.isAlwaysPassed
		}
	}
	return code
}

// hasAttachedCode reports whether an option has its code in the same word, as in "--eval=CODE" or "-eCODE".
func (in *interpreter) hasAttachedCode(option string) bool {
	long, _, _ := strings.Cut(option, "=")
	short := option[:min(2, len(option))]
	return in.codeOption.MatchString(long) || in.codeOption.MatchString(short)
}
