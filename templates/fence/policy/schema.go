package policy

import (
	"bytes"
	"encoding/json"
)

// schema is the part of JSON Schema that every client takes: one type, no
// combinators, items on each array, and properties even when there are none.
type schema struct {
	Type        string            `json:"type,omitempty"`
	Description string            `json:"description,omitempty"`
	Properties  *properties       `json:"properties,omitempty"`
	Required    []string          `json:"required,omitempty"`
	Additional  *bool             `json:"additionalProperties,omitempty"`
	Items       *schema           `json:"items,omitempty"`
	Enum        []json.RawMessage `json:"enum,omitempty"`
	Minimum     json.RawMessage   `json:"minimum,omitempty"`
	Maximum     json.RawMessage   `json:"maximum,omitempty"`
	MaxLength   int               `json:"maxLength,omitempty"`
	Pattern     string            `json:"pattern,omitempty"`
	Default     json.RawMessage   `json:"default,omitempty"`
}

// properties keep their declared order, in which models tend to fill them.
type properties []Param

func (params properties) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(params))
	for i := range params {
		member, err := json.Marshal(map[string]schema{params[i].Name: params[i].schema()})
		if err != nil {
			return nil, err
		}
		// Without its braces, an object of one member is that member.
		members[i] = member[1 : len(member)-1]
	}
	return []byte("{" + string(bytes.Join(members, []byte(","))) + "}"), nil
}

// InputSchema returns the JSON Schema of the tool's arguments.
// That of an upstream's tool is the locked one, as the policy narrows it.
func (t *Tool) InputSchema() json.RawMessage {
	if t.Upstream != nil {
		return t.Upstream.inputSchema(t.Params)
	}
	return objectSchema(t.Parameters())
}

// OutputSchema returns the JSON Schema of the tool's typed result, or nil.
func (t *Tool) OutputSchema() json.RawMessage {
	if t.Upstream != nil {
		return t.Upstream.outputSchema()
	}
	if t.Handler == nil || len(t.Handler.Output) == 0 {
		return nil
	}
	return objectSchema(t.Handler.Output)
}

func objectSchema(fields []Param) json.RawMessage {
	encoded, err := json.Marshal((&Param{Type: TypeObject, Fields: fields}).schema())
	if err != nil {
		panic("policy: a parameter holds a value that is not JSON: " + err.Error())
	}
	return encoded
}

// schemaOfItem returns the type and the constraints of one value, without an object's fields.
func (p *Param) schemaOfItem() schema {
	s := schema{
		Type:      typeNames[p.Type].inSchema,
		Minimum:   json.RawMessage(p.Min),
		Maximum:   json.RawMessage(p.Max),
		MaxLength: p.MaxLength,
	}
	if p.Pattern != "" && isPortable(p.Pattern) {
		s.Pattern = anchored(p.Pattern)
	}
	listed := map[JSON]bool{}
	for _, choice := range p.Enum {
		// JSON Schema forbids a choice that is listed twice.
		if !listed[choice] {
			s.Enum = append(s.Enum, json.RawMessage(choice))
		}
		listed[choice] = true
	}
	return s
}

func (p *Param) schema() schema {
	s := p.schemaOfItem()
	if p.Type == TypeObject {
		s.Properties = new(properties(p.Fields))
		s.Additional = new(false)
		for _, field := range p.Fields {
			if field.Required() {
				s.Required = append(s.Required, field.Name)
			}
		}
	}
	if p.List {
		s = schema{Type: "array", Items: new(s)}
	}
	s.Description = p.Description
	s.Default = json.RawMessage(p.Default)
	return s
}
