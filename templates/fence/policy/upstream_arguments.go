package policy

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/toolschema"
)

// Check says why calls cannot be validated against the definition, or returns nil.
func (d Definition) Check() error {
	_, err := d.input()
	return err
}

// input returns the input schema, which is parsed and compiled once.
func (d Definition) input() (*toolschema.Schema, error) {
	locked, err := toolschema.Cached(string(d.InputSchema))
	if err != nil {
		return nil, fmt.Errorf("the input schema %w", err)
	}
	if slices.ContainsFunc(locked.Params, func(p toolschema.Property) bool { return p.Name == "" }) {
		return nil, errors.New("the input schema has a parameter with no name")
	}
	if err := locked.Compile(); err != nil {
		return nil, fmt.Errorf("the input schema cannot be compiled: %w", err)
	}
	return locked, nil
}

// Encode returns the JSON object to send: the checked values and the fixed ones, sorted
// by name. The arguments come from [Tool.ParseArguments]. path gives the text for a path value.
func (u *Upstream) Encode(arguments *Arguments, path func(*Value) string) []byte {
	if arguments.checked != nil && len(arguments.Paths) == 0 {
		return arguments.checked.Encode()
	}
	object, _ := u.object(arguments, path) // ParseArguments has refused a fixed value that is not JSON.
	return object.Encode()
}

// object returns all that a call sends. It shares the text of the values. A fixed value that cannot be read is left out.
func (u *Upstream) object(arguments *Arguments, path func(*Value) string) (*toolschema.Value, error) {
	object := objectTree(arguments.Fields, path)
	var failure error
	for _, fixed := range u.Fixed {
		value, err := new(parser).document(&Param{Type: TypeJSON}, fixed.Name, []byte(fixed.Value))
		if err != nil {
			failure = errors.New("a value that the policy fixes cannot be sent")
			continue
		}
		object.Set(fixed.Name, value.tree)
	}
	object.SortKeys()
	return object, failure
}

func objectTree(fields map[string]*Value, path func(*Value) string) *toolschema.Value {
	object := &toolschema.Value{Kind: toolschema.Object}
	for name, field := range fields {
		object.Add(name, field.toTree(path))
	}
	object.SortKeys()
	return object
}

func (v *Value) toTree(path func(*Value) string) *toolschema.Value {
	// An item has the parameter of its list, and no Items.
	if v.Items != nil {
		array := &toolschema.Value{Kind: toolschema.Array, Items: make([]*toolschema.Value, len(v.Items))}
		for i, item := range v.Items {
			array.Items[i] = item.toTree(path)
		}
		return array
	}
	switch v.Param.Type {
	case TypeJSON:
		return v.tree
	case TypeObject:
		return objectTree(v.Fields, path)
	case TypePath:
		return toolschema.Text(path(v))
	case TypeBool:
		return &toolschema.Value{Kind: toolschema.Boolean, Text: v.Text}
	case TypeInteger, TypeNumber:
		return &toolschema.Value{Kind: toolschema.Number, Text: v.Text}
	}
	return toolschema.Text(v.Text)
}

// checkLocked validates the arguments, with the fixed ones, against the locked schema. Paths are taken as they were sent.
func (t *Tool) checkLocked(arguments *Arguments) *Refusal {
	u := t.Upstream
	locked, err := u.Tool.input()
	if err != nil {
		return t.refuseUnusable(err.Error())
	}
	object, err := u.object(arguments, func(path *Value) string { return path.Text })
	if err != nil {
		return t.refuseUnusable(err.Error())
	}
	violation := locked.Validate(locked.Root, object)
	switch {
	case violation == nil:
		arguments.checked = object
		return nil
	case violation.Key == "" && len(u.Fixed)+len(u.Omitted) > 0 && slices.Contains([]string{"required", "enum", "const"}, violation.Keyword):
		// At the top, these keywords may quote hidden parameters.
		return t.refuseArgument(mismatchAt("", "must match the schema"))
	case violation.Key != "" && arguments.Fields[violation.Key] == nil:
		// The problem may quote the one value that the schema allows.
		return t.refuseUnusable("a value that the policy fixes does not match the input schema")
	}
	problem := mismatchAt(violation.Path, "%s", violation.Problem)
	problem.param = violation.Key
	return t.refuseArgument(problem)
}

// refuseUnusable refuses a call that no other arguments would put right.
func (t *Tool) refuseUnusable(cause string) *Refusal {
	return &Refusal{Reason: ReasonArgument, Cause: cause, Next: "Do not retry: tell the user.", Rule: t.Address()}
}
