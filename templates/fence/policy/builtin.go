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
	// Factory names the guard.Factory that serves the tool, as "package.Name".
	Factory string
}

// Builtins returns every built-in tool.
func Builtins() []Builtin { return slices.Clone(builtins) }

// FindBuiltin returns the named built-in, or nil.
func FindBuiltin(name string) *Builtin {
	return find(builtins, func(b Builtin) bool { return b.Name == name })
}

// Parameters returns what the tool takes.
func (t *Tool) Parameters() []Param { return t.builtin().Params }

// Heading returns the tool's title.
func (t *Tool) Heading() string { return cmp.Or(t.Title, t.builtin().Title) }

// Summary returns the tool's description where it is live.
func (t *Tool) Summary() string { return cmp.Or(t.Description, t.builtin().Description) }

// IsCommand reports whether the tool starts a program.
func (t *Tool) IsCommand() bool { return t.builtin().Shell }

func (t *Tool) builtin() *Builtin { return cmp.Or(FindBuiltin(t.Builtin), &Builtin{}) }
