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
	// Writes names the roots that it may change. It is live only in a mode that writes them all.
	Writes []string
	// WritesGranted replaces Dir and Writes. The command may change each of its
	// tool's roots that the mode writes, needs at least one, and starts in the first.
	WritesGranted bool
	Network       bool
	// Env holds NAME=value, sorted. PassEnv names variables taken from the server's own.
	Env, PassEnv []string
	// ReadPaths and WritePaths lie outside every root. "~" and $NAME expand at start-up.
	ReadPaths, WritePaths []string
	OKExit                []int
	// OptIn needs MCP_ALLOW_EXEC=1 whatever the mode says.
	OptIn       bool
	Unsandboxed bool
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

// Expand returns argv after the program, for arguments that have been admitted.
func (e *Exec) Expand(arguments *Arguments, path func(*Value) string) []string {
	var argv []string
	e.visit(arguments, func(word Word, values []*Value) {
		var element strings.Builder
		for i, value := range values {
			switch {
			case value == nil:
				element.WriteString(word[i].Text)
			case value.Param.Type == TypePath:
				element.WriteString(path(value))
			default:
				element.WriteString(value.Text)
			}
		}
		argv = append(argv, element.String())
	})
	return argv
}

// check refuses a value that the program could take for an option. A path is
// passed absolute, so it never is one.
func (e *Exec) check(arguments *Arguments) (problem *mismatch) {
	e.visit(arguments, func(word Word, values []*Value) {
		leads := true
		for i, value := range values {
			switch {
			case value == nil:
				leads = leads && word[i].Text == ""
			case problem != nil || value.Param.Type == TypePath:
				leads = false
			case strings.Contains(value.Text, "\x00"):
				problem = mismatchAt(value.Name, "must not hold a NUL character")
			case leads && strings.HasPrefix(value.Text, "-") && !value.Param.AllowDash:
				problem = mismatchAt(value.Name, `must not start with "-", which the program would read as an option`)
			default:
				leads = leads && value.Text == ""
			}
		}
		if problem == nil {
			problem = checkBareOption(word, values)
		}
	})
	return problem
}

// checkBareOption refuses empty values in an element such as "-S${param.text}", which would leave the option to take the next one.
func checkBareOption(word Word, values []*Value) *mismatch {
	last := values[len(values)-1]
	if last == nil || last.Param.AllowDash || !strings.HasPrefix(word[0].Text, "-") {
		return nil
	}
	for i, value := range values {
		if strings.Contains(word[i].Text, "=") || value != nil && (value.Text != "" || value.Param.Type == TypePath) {
			return nil
		}
	}
	return mismatchAt(last.Name, "must not be empty")
}

// visit gives each element of argv as its word, with the value of each piece: nil for a literal.
func (e *Exec) visit(arguments *Arguments, element func(Word, []*Value)) {
	if e == nil {
		return
	}
	for _, arg := range e.Args {
		if !arg.applies(arguments) {
			continue
		}
		for _, word := range arg.Words {
			values, list := make([]*Value, len(word)), -1
			for i, piece := range word {
				if values[i] = arguments.Fields[piece.Param]; values[i] != nil && values[i].Param.List {
					list = i
				}
			}
			if list < 0 {
				element(word, values)
				continue
			}
			for _, values[list] = range values[list].Items {
				element(word, values)
			}
		}
	}
}

func (a Arg) applies(arguments *Arguments) bool {
	is := func(name, want string) bool {
		value := arguments.Fields[name]
		return name == "" || value != nil && value.Text == want
	}
	for _, word := range a.Words {
		for _, piece := range word {
			if value := arguments.Fields[piece.Param]; piece.Param != "" && (value == nil || value.Param.List && len(value.Items) == 0) {
				return false
			}
		}
	}
	return is(a.If, "true") && is(a.Unless, "false")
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
		if text.WriteString(strings.ReplaceAll(piece.Text, "${", "$${")); piece.Param != "" {
			text.WriteString("${param." + piece.Param + "}")
		}
	}
	return strconv.Quote(text.String())
}
