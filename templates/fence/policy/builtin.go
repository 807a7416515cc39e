package policy

import (
	"cmp"
	"slices"
)

// Builtin is the one declaration of a built-in tool. Its schema, annotations,
// guard, generated tests and documentation all follow from it.
type Builtin struct {
	Name        string
	Kind        Kind
	Title       string
	Description string
	Params      []Param
	// Effects are what the tool can do in a mode that lets it write.
	Effects Annotations
	// Shell marks a tool that runs a command line of the model's own.
	Shell bool
	// Git marks a command that runs git with arguments of the server's own, and checks what git shows and changes.
	Git bool
	// Exec is how a built-in of KindCommand starts its program.
	Exec *Exec
	// Actions are chosen by the "command" parameter, and say which others a call takes.
	Actions []Action
	// Handler names the guard.Handler that serves the tool, as "package.Name".
	// A tool that needs setting up has none, and the generator knows its guard.Factory.
	Handler string
}

// Action is one command of a built-in that has several.
type Action struct {
	Name string
	// Needs are the parameters that a call must give, and Takes those that it may.
	Needs, Takes []string
	// Access is what the action does to each of its paths.
	Access Access
}

// ActionParam is the parameter that chooses an Action.
const ActionParam = "command"

// Builtins returns every built-in tool.
func Builtins() []Builtin { return slices.Clone(builtins) }

var builtins = slices.Concat(
	ofKind(KindFile, fileBuiltins),
	[]Builtin{shellBuiltin, memoryBuiltin},
	ofKind(KindHistory, historyBuiltins),
	asGitCommands(gitBuiltins),
)

func ofKind(kind Kind, declared []Builtin) []Builtin {
	marked := slices.Clone(declared)
	for i := range marked {
		marked[i].Kind = kind
	}
	return marked
}

// FindBuiltin returns the named built-in, or nil.
func FindBuiltin(name string) *Builtin {
	if name == "" {
		return nil
	}
	for i := range builtins {
		if builtins[i].Name == name {
			return &builtins[i]
		}
	}
	return nil
}

// Parameters returns what the tool takes.
func (t *Tool) Parameters() []Param {
	if t.Builtin == "" {
		return t.Params
	}
	return t.builtin().Params
}

// Actions returns the commands of a built-in that has several.
func (t *Tool) Actions() []Action { return t.builtin().Actions }

// Heading returns the tool's title.
func (t *Tool) Heading() string { return cmp.Or(t.Title, t.builtin().Title, t.definition().Title) }

// definition returns the locked definition of an upstream's tool. It is empty for any other tool.
func (t *Tool) definition() Definition {
	if t.Upstream == nil {
		return Definition{}
	}
	return t.Upstream.Tool
}

// Summary returns the tool's description where it is live, in a mode that writes all its roots.
func (t *Tool) Summary() string { return t.SummaryUnder(Grant{Mode: &Mode{Write: t.Roots}}) }

func (t *Tool) builtin() *Builtin { return cmp.Or(FindBuiltin(t.Builtin), &noBuiltin) }

var noBuiltin Builtin
