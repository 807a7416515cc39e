package policy

import "slices"

// Param is one parameter of a tool, or one field of an object parameter.
type Param struct {
	Name        string
	Description string
	Type        Type
	// List makes the parameter a list of Type. Constraints apply to each item.
	List bool
	// Fields are those of an Object.
	Fields []Param
	// Access is what the tool does to a Path.
	Access   Access
	Optional bool
	Default  JSON
	Enum     []JSON
	Min, Max JSON
	// Pattern must match the whole of a string, and NotPattern no part of it.
	Pattern, NotPattern string
	// MaxLength counts characters. Zero sets no limit.
	MaxLength int
	// AllowDash lets the value start an element of a command's argv with "-".
	AllowDash bool
	// Example is a valid value, for tests.
	Example JSON
	// Fills names the path parameter into whose file a built-in writes this text.
	Fills string
}

// Required reports whether a call must give the parameter.
func (p Param) Required() bool { return !p.Optional && p.Default == "" }

// HoldsPath reports whether the parameter is, or holds, a path.
func (p Param) HoldsPath() bool {
	return p.Type == TypePath || slices.ContainsFunc(p.Fields, Param.HoldsPath)
}

// Writes reports whether the parameter is, or holds, a path that the tool changes.
func (p Param) Writes() bool {
	if p.Type == TypePath && p.Access != Read {
		return true
	}
	return slices.ContainsFunc(p.Fields, Param.Writes)
}

// JSON is a JSON value as text, so that no number is rounded. Empty means unset.
type JSON string

// Type is the type of a parameter.
type Type uint8

// The types of parameters.
const (
	TypeString Type = iota
	TypeInteger
	TypeNumber
	TypeBool
	TypePath
	TypeObject
	// TypeJSON is any JSON value, which only the locked schema of an upstream's tool constrains. No policy can declare it.
	TypeJSON
)

// typeNames has the words for each type.
var typeNames = map[Type]struct {
	inPolicy  string
	inSchema  string
	inMessage string
}{
	TypeString:  {inPolicy: "string", inSchema: "string", inMessage: "a string"},
	TypeInteger: {inPolicy: "integer", inSchema: "integer", inMessage: "an integer"},
	TypeNumber:  {inPolicy: "number", inSchema: "number", inMessage: "a number"},
	TypeBool:    {inPolicy: "bool", inSchema: "boolean", inMessage: "a boolean"},
	TypePath:    {inPolicy: "path", inSchema: "string", inMessage: "a string"},
	TypeObject:  {inPolicy: "object", inSchema: "object", inMessage: "an object"},
	TypeJSON:    {inPolicy: "any", inMessage: "a JSON value"},
}

// String returns the type's name in a policy.
func (t Type) String() string { return typeNames[t].inPolicy }

// Access is what a tool does to a path.
type Access uint8

const (
	// Read follows links and changes nothing.
	Read Access = iota
	// Write follows links, and creates or changes what they lead to.
	Write
	// Relink adds or removes the name itself: a link there is not followed,
	// and a root is refused.
	Relink
	// ReadEntry reads the name itself, as git does to stage it: a link there is not followed. No parameter has this access.
	ReadEntry
)

func (a Access) onlyReads() bool { return a == Read || a == ReadEntry }

// followsLastLink reports whether a link at the end of a path stands for what it leads to.
func (a Access) followsLastLink() bool { return a != Relink && a != ReadEntry }
