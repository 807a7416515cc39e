package lint

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// wrappers run the program that their first operand names, with the arguments that follow it.
	wrappers = strings.Fields("env timeout nice nohup time stdbuf busybox uv poetry")
	// wrapperWord matches what a wrapper takes for itself: an option, a variable, a number, a duration or "run".
	wrapperWord = regexp.MustCompile(`^(?:-.*|\w+=.*|[0-9.]+[smhd]?|run)$`)
)

// invocation returns argv from the program that does the work, so ["timeout", "5", "git", "log"] gives ["git", "log"].
// It takes a module that Python runs for a program.
func (t *liveTool) invocation() []argument {
	argv := t.argv()
	isProgram := func(arg argument) bool { return !wrapperWord.MatchString(arg.prefix) }
	for {
		name := programName(argv[0].prefix)
		next := 0
		if slices.Contains(wrappers, name) {
			next = 1 + slices.IndexFunc(argv[1:], isProgram)
		}
		switch {
		case name == "python" && len(argv) > 2 && argv[1].prefix == "-m":
			argv = argv[2:]
		case next > 0:
			argv = argv[next:]
		default:
			return argv
		}
	}
}
