package policy

import (
	"strconv"
	"strings"
)

// Exec is how a command starts its program. Its argv is data: no shell splits or expands it.
type Exec struct {
	Program string
	Args    []Arg
	// Dir names the root in which it starts. Empty means a private temporary folder.
	Dir string
	// DirParam replaces Dir. It names the path parameter whose folder the command starts in.
	DirParam string
	// Writes names the roots that it may change. It is live only in a mode that writes them all.
	Writes []string
	// WritesGranted replaces Dir and Writes. The command may change each of its
	// tool's roots that the mode writes, needs at least one, and starts in the first.
	WritesGranted bool
	// Scratch names the roots whose changes are thrown away, in each mode in which the command
	// does not write them. It stands in for a grant to write, and needs a named sandbox.
	Scratch []string
	// Network gives it the machine's network. Otherwise it reaches only Hosts, which need a named sandbox.
	Network bool
	Hosts   []string
	// Env holds NAME=value, sorted. PassEnv names variables taken from the server's own.
	Env, PassEnv []string
	// SecretEnv are the variables whose values are secrets, sorted by name.
	SecretEnv []SecretVariable
	// ReadPaths and WritePaths lie outside every root. "~" and $NAME expand at start-up.
	ReadPaths, WritePaths []string
	// Toolchains are those of its named sandbox, sorted. Each is readable, and has a cache that lasts.
	Toolchains []string
	OKExit     []int
	// OptIn needs MCP_ALLOW_EXEC=1 whatever the mode says.
	OptIn       bool
	Unsandboxed bool
	// Sandbox is nil unless the command runs in a named sandbox.
	Sandbox *Sandbox
}

// Arg is a run of argv elements that are all passed or all dropped. They are
// dropped if a parameter in them is absent, or is an empty list.
type Arg struct {
	// If and Unless name a bool parameter that must be true, or false.
	If, Unless string
	Words      []Word
}

// Word is one element of argv, or one for each item of the list parameter in it.
type Word []Piece

// Piece is literal text or the value of a parameter.
type Piece struct{ Text, Param string }

// FindsProgramFromDir reports whether a program with a relative path is looked for only from the folder in which
// the command starts. Otherwise the server's own working folder comes first, which older policies rely on.
func (e *Exec) FindsProgramFromDir() bool {
	return e.DirParam != "" || e.Dir != "" && len(e.Toolchains) > 0
}

// String writes argv as a policy would.
func (e *Exec) String() string {
	elements := []string{strconv.Quote(e.Program)}
	for _, arg := range e.Args {
		words := make([]string, len(arg.Words))
		for i, word := range arg.Words {
			words[i] = word.String()
		}
		text := strings.Join(words, ", ")
		if len(words) != 1 {
			text = "[" + text + "]"
		}
		switch {
		case arg.If != "":
			text = "param." + arg.If + " ? " + text + " : null"
		case arg.Unless != "":
			text = "param." + arg.Unless + " ? null : " + text
		}
		elements = append(elements, text)
	}
	return "[" + strings.Join(elements, ", ") + "]"
}

// String writes the word as a policy would.
func (w Word) String() string {
	if len(w) == 1 && w[0].Param != "" {
		return "param." + w[0].Param
	}
	var text strings.Builder
	for _, piece := range w {
		text.WriteString(strings.ReplaceAll(piece.Text, "${", "$${"))
		if piece.Param != "" {
			text.WriteString("${param." + piece.Param + "}")
		}
	}
	return strconv.Quote(text.String())
}
