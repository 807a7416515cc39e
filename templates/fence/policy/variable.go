package policy

// Variable is one variable of a build, as its handlers can read it.
type Variable struct {
	Name string
	// Type is in HCL's syntax, such as "list(string)".
	Type  string
	Value JSON
}
