package policy

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/toolschema"
)

// Value is an argument that is valid for its parameter.
type Value struct {
	Param *Param
	// Name says where in the arguments the value stands, as in "edits[0].oldText".
	Name string
	// Text is a string or path as sent, or a number or bool in canonical form.
	// For TypeJSON it is compact JSON, with sorted keys and canonical numbers.
	Text   string
	Items  []*Value
	Fields map[string]*Value
	// Access is what this call does to a path.
	Access Access
	// Defaulted marks a value that the call left out.
	Defaulted bool

	// tree is the value of a TypeJSON parameter.
	tree *toolschema.Value
}

// Arguments are the checked arguments of one call.
type Arguments struct {
	Fields map[string]*Value
	// Paths are all the path values, at any depth.
	Paths []*Value
	// checked is the object that has passed an upstream's locked schema, with its paths as they were sent.
	checked *toolschema.Value
}

// ParseArguments reads a call's arguments strictly: a key that is unknown, in
// another letter case or given twice is refused, as is a value of another type.
// No arguments, null for an optional one, and a filler that a built-in cannot use,
// mean that it was left out. For TypeJSON, null is a value.
//
// The arguments of an upstream's tool, with the fixed ones, must also match its locked schema.
func (t *Tool) ParseArguments(raw []byte) (*Arguments, *Refusal) {
	if trimmed := bytes.TrimSpace(raw); len(trimmed) == 0 || string(trimmed) == "null" {
		raw = []byte("{}")
	}
	can := t.Abilities()
	p := parser{ignored: t.IgnoreArguments, dropsFillers: can.BuiltIn, exactNumbers: can.Upstream != nil}
	value, err := p.document(&Param{Type: TypeObject, Fields: t.Parameters()}, "", raw)
	if err != nil {
		return nil, t.refuseArgument(err)
	}
	arguments := &Arguments{Fields: value.Fields, Paths: p.paths}
	if can.Upstream != nil {
		// No argument is in a child's argv.
		if refusal := t.checkLocked(arguments); refusal != nil {
			return nil, refusal
		}
		return arguments, nil
	}
	if err := cmp.Or(t.checkAction(arguments), can.Exec.check(arguments)); err != nil {
		return nil, t.refuseArgument(err)
	}
	return arguments, nil
}

func (t *Tool) refuseArgument(m *mismatch) *Refusal {
	rule := t.Address()
	if m.param != "" {
		rule += ".param." + m.param
	}
	return &Refusal{
		Reason: ReasonArgument,
		Cause:  m.cause,
		Next:   "Correct the arguments and call again.",
		Rule:   rule,
	}
}

// checkAction checks that a call gives the parameters of the action that it chooses, and gives its paths that action's access.
func (t *Tool) checkAction(arguments *Arguments) *mismatch {
	action := find(t.Actions(), func(a Action) bool { return a.Name == arguments.Fields[ActionParam].Text })
	if action == nil {
		return nil
	}
	for _, param := range t.Parameters() {
		value := arguments.Fields[param.Name]
		switch {
		case slices.Contains(action.Needs, param.Name):
			if value == nil {
				return mismatchAt(param.Name, "is required for %s", action.Name)
			}
		case value == nil, param.Name == ActionParam, slices.Contains(action.Takes, param.Name):
			continue
		case value.isFiller():
			delete(arguments.Fields, param.Name)
			arguments.Paths = slices.DeleteFunc(arguments.Paths, func(path *Value) bool { return path == value })
		default:
			return mismatchAt(param.Name, "is not for %s, which takes %s", action.Name, strings.Join(slices.Concat(action.Needs, action.Takes), ", "))
		}
	}
	for _, path := range arguments.Paths {
		path.Access = action.Access
	}
	return nil
}

// Check returns what is wrong with a value for the parameter, or nil.
func (p *Param) Check(value JSON) error {
	if _, err := new(parser).document(p, p.Name, []byte(value)); err != nil {
		return err
	}
	return nil
}

// mismatch is a value that is not valid for its parameter.
type mismatch struct{ param, cause string }

func (m *mismatch) Error() string { return m.cause }

func mismatchAt(name, format string, args ...any) *mismatch {
	subject := "the arguments"
	if name != "" {
		subject = quote(name)
	}
	// The parameter of "edits[0].oldText" is "edits".
	param, _, _ := strings.Cut(strings.ReplaceAll(name, "[", "."), ".")
	return &mismatch{param: param, cause: subject + " " + fmt.Sprintf(format, args...)}
}
