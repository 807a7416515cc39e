package dsl

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// textCheck returns "" for a good string, and otherwise sentences that say how to mend it.
// This file has the checks that several blocks share.
type textCheck func(text string) (problem string)

func emptyProblem(text string) string {
	if strings.TrimSpace(text) == "" {
		return "It cannot be empty."
	}
	return ""
}

// pathProblem checks the path of a file or folder on the server's machine.
func pathProblem(text string) string {
	switch {
	case text == "" || strings.ContainsFunc(text, unicode.IsControl):
		return `Write a path with no control character, as in "~/work". A backslash in a string is written "\\".`
	case text[0] == '$' || text[0] == '%' && strings.Count(text, "%") > 1:
		return `Variables are not expanded here. Start with "~/" for the home folder, or set env on a root.`
	case text[0] == '~' && text != "~" && text[1] != '/':
		return `Only "~" and "~/" mean the home folder. For a name that starts with "~", write "./~name".`
	}
	return ""
}

var envName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// envNameProblem checks the name of an environment variable that the server reads.
func envNameProblem(name string) string {
	switch {
	case !envName.MatchString(name):
		return `Write the name of an environment variable, with no "$", as in "MCP_ROOTS".`
	case name == policy.ModeEnv || name == policy.AllowExecEnv:
		return "The server gives that variable another meaning. Choose another."
	}
	return ""
}
