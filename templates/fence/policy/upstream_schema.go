package policy

import (
	"encoding/json"
	"regexp/syntax"

	"github.com/fencegen/fencegen/templates/fence/toolschema"
)

// inputSchema returns the locked schema with only the given parameters, as they narrow it.
func (u *Upstream) inputSchema(params []Param) json.RawMessage {
	locked, err := toolschema.Cached(string(u.Tool.InputSchema))
	if err != nil {
		// Every call is refused, with the reason.
		return objectSchema(nil)
	}
	l := lister{writer: locked.InputWriter()}
	// Clients take no combinator at the top, and other keywords there may name hidden parameters. All are still enforced.
	root := &toolschema.Value{Kind: toolschema.Object}
	root.Add("type", toolschema.Text("object"))
	flat, _ := locked.Root.Flat()
	if description := flat.Value("description"); description != nil {
		root.Add("description", description)
	}
	l.setFields(root, params, locked.Params)
	l.writer.AddDefinitions(root)
	return root.Encode()
}

// outputSchema returns nil for a locked schema that is not usable, since a client would reject the whole list of tools.
func (u *Upstream) outputSchema() json.RawMessage {
	if u.Tool.OutputSchema == "" {
		return nil
	}
	locked, err := toolschema.Cached(string(u.Tool.OutputSchema))
	if err != nil {
		return nil
	}
	return locked.Output(func(pattern string) bool {
		_, err := syntax.Parse(pattern, syntax.Perl)
		return err == nil && isPortable(pattern)
	}).Encode()
}

// lister merges parameters with their locked schemas.
type lister struct{ writer *toolschema.Writer }

// setFields makes a schema that of an object with just these fields, in the order of the locked ones.
func (l lister) setFields(object *toolschema.Value, fields []Param, locked []toolschema.Property) {
	byName := make(map[string]*Param, len(fields))
	for i := range fields {
		byName[fields[i].Name] = &fields[i]
	}
	properties := &toolschema.Value{Kind: toolschema.Object}
	required := &toolschema.Value{Kind: toolschema.Array}
	for _, property := range locked {
		field := byName[property.Name]
		if field == nil {
			continue
		}
		properties.Add(field.Name, l.param(field, property.Node))
		if field.Required() {
			required.Items = append(required.Items, toolschema.Text(field.Name))
		}
	}
	object.Set("properties", properties)
	if len(required.Items) > 0 {
		object.Set("required", required)
	}
	object.Set("additionalProperties", &toolschema.Value{Kind: toolschema.Boolean, Text: "false"})
}

func (l lister) param(p *Param, locked *toolschema.Node) *toolschema.Value {
	var listed *toolschema.Value
	if p.List {
		flat, _ := locked.Flat()
		listed = l.writer.Write(flat, "items")
		listed.Set("type", toolschema.Text("array"))
		listed.Set("items", l.item(p, flat.Child("items")))
	} else {
		listed = l.item(p, locked)
	}
	if p.Description != "" {
		listed.Set("description", toolschema.Text(p.Description))
	}
	// The locked default and examples are shown only if a call may send them.
	if fallback := listed.Get("default"); fallback != nil && (p.Required() || !p.takes(fallback)) {
		listed.Delete("default")
	}
	if p.Default != "" {
		listed.Set("default", p.Default.tree())
	}
	if examples := listed.Get("examples"); examples != nil && !p.takes(examples.Items...) {
		listed.Delete("examples")
	}
	return listed
}

// takes reports whether the values are valid for the parameter. A null that stands for leaving it out is not.
func (p *Param) takes(values ...*toolschema.Value) bool {
	for _, value := range values {
		if p.Check(JSON(value.String())) != nil || value.Kind == toolschema.Null && p.Type != TypeJSON {
			return false
		}
	}
	return true
}

// item returns the schema of a parameter that is no list, or of one item of a list. locked is nil if it allows anything.
func (l lister) item(p *Param, locked *toolschema.Node) *toolschema.Value {
	if locked == nil {
		locked = &toolschema.Node{}
	}
	flat, _ := locked.Flat()
	var listed *toolschema.Value
	switch p.Type {
	case TypeJSON:
		listed = l.writer.Write(locked)
	case TypeObject:
		listed = l.writer.Write(flat, "properties", "required", "additionalProperties", "patternProperties")
		l.setFields(listed, p.Fields, flat.Properties())
	default:
		listed = l.writer.Write(flat)
	}
	// A policy may narrow a number to an integer, but a locked integer stays one.
	if isInteger := listed.Get("type").String() == `"integer"`; p.Type != TypeJSON && !isInteger {
		listed.Set("type", toolschema.Text(typeNames[p.Type].inSchema))
	}
	narrow(listed, p.schemaOfItem())
	return listed
}

// narrow adds the policy's constraints to a locked schema.
func narrow(listed *toolschema.Value, own schema) {
	if len(own.Enum) > 0 {
		choices := &toolschema.Value{Kind: toolschema.Array}
		for _, choice := range own.Enum {
			choices.Items = append(choices.Items, JSON(choice).tree())
		}
		listed.Set("enum", choices)
	}
	const lower, higher = -1, 1
	tighten(listed, "minimum", JSON(own.Minimum), higher)
	tighten(listed, "maximum", JSON(own.Maximum), lower)
	if own.MaxLength > 0 {
		tighten(listed, "maxLength", JSON(toolschema.Count(own.MaxLength).Text), lower)
	}
	if own.Pattern != "" {
		listed.Constrain("pattern", toolschema.Text(own.Pattern))
	}
}

// tighten sets a bound, unless the locked one lies further in the tighter direction.
func tighten(listed *toolschema.Value, keyword string, bound JSON, tighter int) {
	if bound == "" {
		return
	}
	if locked := listed.Get(keyword); locked == nil || bound.Compare(JSON(locked.Text)) == tighter {
		listed.Set(keyword, bound.tree())
	}
}

// tree reads a value from the policy.
func (j JSON) tree() *toolschema.Value {
	value, err := toolschema.Decode(string(j))
	if err != nil {
		panic("policy: a parameter holds a value that " + err.Error())
	}
	return value
}
