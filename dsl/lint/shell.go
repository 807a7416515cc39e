package lint

// This file finds words of argv that only a shell would understand.
//
// Many programs take patterns of their own, so a "*" is reported only among the files of a program
// that is known to take none. An operator is reported for any program, unless it stands where data does.

import (
	"regexp"
	"slices"
	"strings"
)

// fileProgram describes programs whose operands are names of files, and never patterns for them.
type fileProgram struct {
	programs []string
	// switches matches the options that take no value. Any other is taken to have one, which may be a pattern.
	switches *regexp.Regexp
	// scriptOption is set if the first operand is a regular expression or a script. It matches the options that give that instead.
	scriptOption *regexp.Regexp
}

var fileProgramTable = []fileProgram{
	{
		programs: strings.Fields("cat rm rmdir cp mv ln wc head tail touch chmod chown du stat file md5sum sha1sum sha256sum shasum " +
			"gzip gunzip gofmt goimports gofumpt rustfmt shellcheck shfmt clang-format gcc g++ cc clang"),
		switches: wholeWord(`-[A-Za-z]+|--(?:force|recursive|verbose|check|lines)`),
	},
	{programs: strings.Fields("ls"), switches: wholeWord(`-[1A-HJ-Za-z]+`)},
	{programs: strings.Fields("diff"), switches: wholeWord(`-[Nbqruw]+`)},
	{programs: strings.Fields("sort uniq cut paste join column"), switches: wholeWord(`-[hnruV]+`)},
	{
		programs: strings.Fields("go pytest black isort ruff flake8 mypy"),
		switches: wholeWord(`-[qsvx]+|-race|-short|-cover|--check|--diff|--fix|--strict`),
	},
	{
		programs:     strings.Fields("grep egrep fgrep"),
		switches:     wholeWord(`-[EFHILPRchilnoqrsvwx]+`),
		scriptOption: wholeWord(`-[a-zA-Z]*[ef]|--(?:regexp|file)(?:=.*)?`),
	},
	{
		programs:     strings.Fields("rg"),
		switches:     wholeWord(`-[FHILNPSUcilnoqsuvwx]+`),
		scriptOption: wholeWord(`-[ef]|--(?:regexp|file)(?:=.*)?`),
	},
	{
		programs:     strings.Fields("sed gsed"),
		switches:     wholeWord(`-[Enrsz]+`),
		scriptOption: wholeWord(`-[Enrsz]*[ef]|--(?:expression|file)(?:=.*)?`),
	},
	{
		programs:     strings.Fields("awk gawk mawk nawk"),
		switches:     wholeWord(`--posix`),
		scriptOption: wholeWord(`-[ef]`),
	},
}

var (
	// separator matches an operator that needs a word after it. As the last word it is data, as in: tr , ";".
	separator = wholeWord(`\|\|?|\|&|&&|;|<|[12&]?>>?`)
	// selfContained matches the other operators: a redirection with its target, and a command substitution.
	selfContained = wholeWord(`[12]?>&[12]|[12&]?>>?[A-Za-z/][\w./-]*|\$\(.+\)`)
	// dataOption matches an option that takes a delimiter or a text in most programs that have it.
	dataOption = wholeWord(`-[deFGS]|--?[\w-]*(?:sep|delim|grep|regexp|pattern|format|prefix|suffix|replace|string)[\w-]*`)
	// takingOperators are programs for which operators are ordinary arguments, or which pass them to a shell.
	takingOperators = strings.Fields("tr expr test [ printf tmux parallel")
	// endingWithSemicolon are programs that end an inner command line with ";".
	endingWithSemicolon = strings.Fields("find fd fdfind")
)

func checkShellSyntax(b *build, t *liveTool) {
	if found, _ := findInterpreter(t.argv()); found != nil && found.joinsArguments {
		return
	}
	argv := t.invocation()
	name := programName(argv[0].prefix)
	call := t.gitCall()
	if slices.Contains(takingOperators, name) || call != nil && call.subcommand == "grep" {
		return
	}
	address := t.execAddress() + ".argv"
	operands := operandsOf(name, argv)
	// One warning is enough for an argv, since a script mends all of it.
	for _, i := range operands {
		if slices.Contains(launchers, name) && mayTakeOperators(argv[i]) {
			break
		}
		if isOperator(name, argv, i) {
			b.report(address, "%s gives %q to %q as an argument, since there is no shell to act on it.", t.subject(), argv[i].prefix, argv[0].prefix)
			return
		}
	}
	for _, i := range filesAmong(name, argv, operands) {
		if isGlob(argv[i]) {
			b.report(address, "%s gives %s to %q as a file's name, since there is no shell to expand it.", t.subject(), argv[i].word, argv[0].prefix)
			return
		}
	}
}

// mayTakeOperators reports whether an argument of a launcher, such as xargs, names a program whose data may look like an operator.
func mayTakeOperators(arg argument) bool {
	name := programName(arg.prefix)
	return slices.Contains(takingOperators, name) || findFileProgram(name) != nil
}

func findFileProgram(name string) *fileProgram {
	for i := range fileProgramTable {
		if slices.Contains(fileProgramTable[i].programs, name) {
			return &fileProgramTable[i]
		}
	}
	return nil
}

// operandsOf returns the indexes of the arguments that are no option, no option's value and no script.
func operandsOf(name string, argv []argument) []int {
	known := findFileProgram(name)
	takesValue := dataOption.MatchString
	awaitsScript := false
	if known != nil {
		takesValue = func(option string) bool { return bareFlag.MatchString(option) && !known.switches.MatchString(option) }
		givesScript := func(arg argument) bool { return known.scriptOption.MatchString(arg.prefix) }
		awaitsScript = known.scriptOption != nil && !slices.ContainsFunc(argv[1:], givesScript)
	}
	var operands []int
	for i := 1; i < len(argv); i++ {
		switch {
		case strings.HasPrefix(argv[i].prefix, "-"):
			// It is an option, or the value of one.
		case i > 1 && argv[i-1].isLiteral && takesValue(argv[i-1].prefix):
			// It is an option's value.
		case awaitsScript:
			awaitsScript = !argv[i].isAlwaysPassed
		default:
			operands = append(operands, i)
		}
	}
	return operands
}

// filesAmong returns those of the operands that the program is known to take for the names of files.
func filesAmong(name string, argv []argument, operands []int) []int {
	switch {
	case name == "find":
		// Its folders come before its first test.
		isTest := func(arg argument) bool { return strings.HasPrefix(arg.prefix, "-") }
		firstTest := slices.IndexFunc(argv, isTest)
		return slices.DeleteFunc(operands, func(i int) bool { return firstTest >= 0 && i > firstTest })
	case name == "go" && len(argv) > 1 && slices.Contains([]string{"run", "tool"}, argv[1].prefix):
		// The arguments are another program's.
		return nil
	case findFileProgram(name) != nil:
		return operands
	}
	return nil
}

func isOperator(name string, argv []argument, i int) bool {
	word := argv[i].prefix
	isLast := i == len(argv)-1
	switch {
	case !argv[i].isLiteral, word == ";" && slices.Contains(endingWithSemicolon, name):
		return false
	case separator.MatchString(word):
		// Neither a program's name nor a file's starts with a dash.
		return !isLast && !strings.HasPrefix(argv[i+1].prefix, "-")
	}
	return selfContained.MatchString(word) || word == "&" && isLast
}

// isGlob does not count brackets, which real names have, as in "app/[id].tsx". A word with a space is
// some text, one with "::" names a test, and one that a parameter switches may be the value of an option.
func isGlob(arg argument) bool {
	var text strings.Builder
	for _, piece := range arg.word {
		text.WriteString(piece.Text)
	}
	word := text.String()
	return arg.isAlwaysPassed && strings.ContainsAny(word, "*?") && !strings.Contains(word, " ") && !strings.Contains(word, "::")
}
