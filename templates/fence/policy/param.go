package policy

// Param is one parameter of a tool, or one field of an object parameter.
type Param struct {
	Name        string
	Description string
	Type        Type
	// List makes the parameter a list of Type. Constraints bind each item.
	List bool
	// Fields are those of an Object.
	Fields []Param
	// Access is what the tool does to a Path.
	Access   Access
	Optional bool
	Default  JSON
	Enum     []JSON
	Min, Max JSON
}

// Required reports whether a call must give the parameter.
func (p *Param) Required() bool { return !p.Optional && p.Default == "" }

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
)

// String returns the type's name in a policy.
func (t Type) String() string {
	return [...]string{"string", "integer", "number", "bool", "path", "object"}[t]
}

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
)
