package policy

import (
	"cmp"
	"slices"
)

// Builtin is the one declaration of a built-in tool. Its schema, annotations,
// guard, generated tests and documentation all follow from it.
type Builtin struct {
	Name        string
	Title       string
	Description string
	Params      []Param
	// Effects are what the tool can do in a mode that lets it write.
	Effects Annotations
	// Shell marks a tool that runs a command line of the model's own.
	Shell bool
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

var builtins = append(slices.Clip(fileBuiltins), shellBuiltin, memoryBuiltin)

// FindBuiltin returns the named built-in, or nil.
func FindBuiltin(name string) *Builtin {
	return find(builtins, func(b Builtin) bool { return b.Name == name })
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
func (t *Tool) Heading() string { return cmp.Or(t.Title, t.builtin().Title) }

// Summary returns the tool's description where it is live.
func (t *Tool) Summary() string { return cmp.Or(t.Description, t.builtin().Description) }

// IsCommand reports whether the tool starts a program.
func (t *Tool) IsCommand() bool { return t.Exec != nil || t.builtin().Shell }

// Opaque reports whether the tool can have effects that the guard cannot see.
func (t *Tool) Opaque() bool {
	return t.Handler != nil || t.Exec != nil && (t.Exec.Network || t.Exec.Unsandboxed || len(t.Exec.WritePaths) > 0)
}

func (t *Tool) builtin() *Builtin { return cmp.Or(FindBuiltin(t.Builtin), &noBuiltin) }

var noBuiltin Builtin
