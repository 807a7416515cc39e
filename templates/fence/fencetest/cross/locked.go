package cross

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Locked is what an upstream's schema says of one value. It has only the common keywords,
// and is read here by hand, since no expected answer may come from the guard's validator.
type Locked struct {
	Type      json.RawMessage   `json:"type"`
	Enum      []json.RawMessage `json:"enum"`
	Minimum   json.Number       `json:"minimum"`
	Maximum   json.Number       `json:"maximum"`
	MinLength int               `json:"minLength"`
	MaxLength int               `json:"maxLength"`
	Pattern   string            `json:"pattern"`
}

// schemaNode has the keywords that lead from one schema to another.
type schemaNode struct {
	Ref        string                     `json:"$ref"`
	AnyOf      []json.RawMessage          `json:"anyOf"`
	Items      json.RawMessage            `json:"items"`
	Properties map[string]json.RawMessage `json:"properties"`
}

// LockedOf returns the rules for the parameter with a dotted name, or for an item if that is a list.
// It returns the zero value for a tool that has no upstream, and where the schema has an unusual form.
func LockedOf(tool *policy.Tool, dotted string) Locked {
	upstream := tool.Abilities().Upstream
	if upstream == nil {
		return Locked{}
	}
	root := json.RawMessage(upstream.Tool.InputSchema)
	schema := root
	params := tool.Params
	for dotted != "" {
		name, rest, _ := cutName(dotted)
		i := slices.IndexFunc(params, func(p policy.Param) bool { return p.Name == name })
		if i < 0 {
			return Locked{}
		}
		param := params[i]
		schema = follow(root, decode[schemaNode](schema).Properties[name])
		if param.List {
			schema = follow(root, decode[schemaNode](schema).Items)
		}
		params = param.Fields
		dotted = rest
	}
	return decode[Locked](schema)
}

// follow goes through local references, and through a choice between null and one other schema.
func follow(root, schema json.RawMessage) json.RawMessage {
	const mostSteps = 32
	isNull := func(choice json.RawMessage) bool { return string(decode[Locked](choice).Type) == `"null"` }
	for range mostSteps {
		node := decode[schemaNode](schema)
		choices := slices.DeleteFunc(node.AnyOf, isNull)
		pointer, isLocal := strings.CutPrefix(node.Ref, "#/")
		switch {
		case isLocal:
			schema = root
			for key := range strings.SplitSeq(pointer, "/") {
				schema = decode[map[string]json.RawMessage](schema)[key]
			}
		case len(choices) == 1:
			schema = choices[0]
		default:
			return schema
		}
	}
	return nil
}

// decode leaves at zero whatever has another form than T expects, as the schema true does.
func decode[T any](schema json.RawMessage) T {
	var value T
	_ = json.Unmarshal(schema, &value)
	return value
}

// Refuses reports whether a value of the right type breaks one of the rules. The value is as for [Breaks].
func (l Locked) Refuses(of policy.Type, value string) bool {
	rules := policy.Param{Type: of}
	for _, choice := range l.Enum {
		rules.Enum = append(rules.Enum, policy.JSON(choice))
	}
	if of == policy.TypeInteger || of == policy.TypeNumber {
		rules.Min = policy.JSON(l.Minimum)
		rules.Max = policy.JSON(l.Maximum)
		return len(Breaks(&rules, value)) > 0
	}
	rules.MaxLength = l.MaxLength
	if len(Breaks(&rules, value)) > 0 || utf8.RuneCountInString(value) < l.MinLength {
		return true
	}
	// A schema's pattern may match any part of the text.
	pattern, err := regexp.Compile(l.Pattern)
	return err == nil && !pattern.MatchString(value)
}

// LimitsText reports whether the rules refuse some text other than the empty one.
func (l Locked) LimitsText() bool {
	return len(l.Enum) > 0 || l.MinLength > 1 || l.MaxLength > 0 || l.Pattern != ""
}
