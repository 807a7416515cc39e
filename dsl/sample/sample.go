// Package sample makes up valid calls to a tool, for generated tests and for the examples of a diff.
package sample

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/dsl/internal/printjson"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Slot is one place in a tool's arguments that holds a single value.
type Slot struct {
	// Name is the dotted path of parameter names, as in "edits.oldText".
	// A name that itself has a dot or a quotation mark, as an upstream's may, is quoted.
	Name  string
	Param *policy.Param
	// Action is the command that the call chooses, for a tool that has several.
	Action string
	// Access is what the call does to a path in this slot.
	Access policy.Access

	tool *policy.Tool
}

// Slots returns every place for a value: once for each action that takes it.
func Slots(t *policy.Tool) []Slot {
	var slots []Slot
	for _, call := range Calls(t) {
		slots = append(slots, call.below(t.Parameters())...)
	}
	return slots
}

// Calls returns a slot with no name or parameter for each action, or just one. Its Args is a plain call.
func Calls(t *policy.Tool) []Slot {
	if len(t.Actions()) == 0 {
		return []Slot{{tool: t}}
	}
	var calls []Slot
	for _, action := range t.Actions() {
		calls = append(calls, Slot{tool: t, Action: action.Name, Access: action.Access})
	}
	return calls
}

func (s Slot) action() policy.Action {
	actions := s.tool.Actions()
	return actions[slices.IndexFunc(actions, func(a policy.Action) bool { return a.Name == s.Action })]
}

func (s Slot) field(p *policy.Param) Slot {
	name := p.Name
	if strings.ContainsAny(name, `."`) {
		name = strconv.Quote(name)
	}
	s.Name = strings.TrimPrefix(s.Name+"."+name, ".")
	s.Param = p
	if s.Action == "" {
		s.Access = p.Access
	}
	return s
}

func (s Slot) below(params []policy.Param) []Slot {
	var slots []Slot
	for i := range params {
		field := s.field(&params[i])
		switch {
		case s.Action != "" && !slices.Contains(slices.Concat(s.action().Needs, s.action().Takes), field.Name):
		case field.Param.Type == policy.TypeObject:
			slots = append(slots, field.below(field.Param.Fields)...)
		default:
			slots = append(slots, field)
		}
	}
	return slots
}

// Args returns a call with the value in this slot, and made-up values wherever else one
// is required. With "" the slot is treated like the others. In a list the value
// is the second item, to show that each is checked. If paths is not nil, it
// chooses the other paths, those with a default too.
func (s Slot) Args(value policy.JSON, paths func(Slot) string) policy.JSON {
	return s.ArgsWith(value, paths, nil)
}

// ArgsWith is [Slot.Args], and also sends the given values. They are keyed by the names of their slots.
func (s Slot) ArgsWith(value policy.JSON, paths func(Slot) string, given map[string]policy.JSON) policy.JSON {
	f := filler{value: value, paths: paths, given: given, forUpstream: s.tool.Abilities().Upstream != nil}
	if value != "" {
		f.target = s.Name
	}
	top := Slot{tool: s.tool, Action: s.Action, Access: s.Access}
	if f.forUpstream {
		f = f.fitted(top, s)
	}
	return f.object(top, s.tool.Parameters())
}

// filler writes the arguments of one call.
type filler struct {
	// target names the slot that gets the value, or is empty.
	target string
	value  policy.JSON
	paths  func(Slot) string
	given  map[string]policy.JSON

	// forUpstream is set if a locked schema also judges the call.
	forUpstream bool
	// extra names optional slots that are sent.
	extra []string
	// alone makes the value the only item of its list.
	alone bool
}

// aimsAt reports whether the slot is the target, or an object that holds it.
func (f filler) aimsAt(s Slot) bool { return strings.HasPrefix(f.target+".", s.Name+".") }

// sends reports whether the call has a value in the slot.
func (f filler) sends(s Slot) bool {
	isNeeded := s.Param.Required() || s.Action != "" && slices.Contains(s.action().Needs, s.Name)
	isChosenPath := f.paths != nil && s.Param.Type == policy.TypePath && s.Param.Default != ""
	return isNeeded || isChosenPath || f.given[s.Name] != "" || f.aimsAt(s) || slices.Contains(f.extra, s.Name)
}

func (f filler) object(s Slot, params []policy.Param) policy.JSON {
	var members []string
	for i := range params {
		field := s.field(&params[i])
		if !f.sends(field) {
			continue
		}
		members = append(members, string(String(field.Param.Name)+":"+f.whole(field)))
	}
	return policy.JSON("{" + strings.Join(members, ",") + "}")
}

// whole returns the value of a parameter, which may be a list.
func (f filler) whole(s Slot) policy.JSON {
	if f.usesExample(s) {
		return s.Param.Example
	}
	last := f.item(s)
	if !s.Param.List {
		return last
	}
	list := policy.JSON("[")
	for _, item := range f.itemsBefore(s) {
		list += item + ","
	}
	return list + last + "]"
}

func (f filler) item(s Slot) policy.JSON {
	switch {
	case s.Name == f.target:
		return f.value
	case f.given[s.Name] != "":
		return f.given[s.Name]
	case s.Param.Type == policy.TypeObject:
		return f.object(s, s.Param.Fields)
	case s.Action != "" && s.Name == policy.ActionParam:
		return String(s.Action)
	case s.Param.Type == policy.TypePath && f.paths != nil:
		return String(f.paths(s))
	}
	value, _ := Item(s.Param) // a valid policy has one
	return value
}

var guesses = map[policy.Type][]policy.JSON{
	policy.TypeString:  {`"sample"`, `"a"`, `"1"`},
	policy.TypePath:    {`"sample"`, `"a"`, `"1"`},
	policy.TypeInteger: {"1"},
	policy.TypeNumber:  {"1"},
	policy.TypeBool:    {"false"},
	policy.TypeJSON:    {`"sample"`, "1"},
}

// Item returns a valid value for a parameter that is no object, or for one item of a list.
func Item(p *policy.Param) (policy.JSON, bool) {
	var candidates []policy.JSON
	for _, stated := range []policy.JSON{p.Example, p.Default} {
		var items []json.RawMessage
		if p.List && json.Unmarshal([]byte(stated), &items) == nil && len(items) > 0 {
			stated = policy.JSON(items[0])
		}
		candidates = append(candidates, stated)
	}
	candidates = slices.Concat(candidates, p.Enum, guesses[p.Type], []policy.JSON{p.Max, p.Min})
	i := slices.IndexFunc(candidates, func(value policy.JSON) bool { return value != "" && Accepts(p, value) })
	if i < 0 {
		return "", false
	}
	return candidates[i], true
}

// Accepts reports whether a value meets a parameter, or would as an item of its list.
func Accepts(p *policy.Param, value policy.JSON) bool {
	item := *p
	item.List = false
	return item.Check(value) == nil
}

// String returns text as a JSON string.
func String(text string) policy.JSON { return printjson.Compact(text) }

// Text is Item for a string or a path, as text.
func Text(p *policy.Param) (text string) {
	value, _ := Item(p)
	_ = json.Unmarshal([]byte(value), &text) // a valid policy has one
	return text
}
