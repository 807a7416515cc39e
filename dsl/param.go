package dsl

import (
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

var (
	paramSchema  = schema("type description default optional enum pattern not_pattern min max max_length example access allow_dash", "param:name")
	outputSchema = schema("type description optional", "output:name")
)

// paramUse is what a list of parameters belongs to.
type paramUse int

const (
	forCommand paramUse = iota
	forHandler
	forOutput
)

// params decodes the param or output blocks of a body.
func (b *body) params(kind string, use paramUse) []policy.Param {
	schema := paramSchema
	if use == forOutput {
		schema = outputSchema
	}
	var params []policy.Param
	declared := map[string]hcl.Range{}
	for _, block := range b.content.Blocks.OfType(kind) {
		name := block.Labels[0]
		if first, twice := declared[name]; twice {
			b.problems.duplicate(kind, name, block.DefRange, first)
			continue
		}
		if declared[name] = block.DefRange; !plainName.MatchString(name) {
			b.problems.add(block.LabelRanges[0], "Invalid "+kind+" name", `Use up to 60 ASCII letters, digits, "_" and "-", starting with a letter.`)
		}
		param, constant := b.constants[block.Body]
		if lookUps := b.lookUps; !constant {
			child := b.open(block, b.address+"."+kind+"."+name, schema)
			param = child.param(use)
			if b.values[kind+"."+name] = child.outcome(); child.sound() && b.lookUps == lookUps {
				b.constants[block.Body] = param
			}
		}
		params = append(params, param)
	}
	return params
}

func (b *body) param(use paramUse) policy.Param {
	p := policy.Param{Name: b.label(), Description: b.text("description"), Optional: b.flag("optional", false)}
	if !b.decodeType(&p) {
		return p
	}
	kind := b.block.Type
	switch p.Fields = b.params(kind, use); {
	case p.Type == policy.TypeObject && use == forCommand:
		b.invalid("type", "argv is flat, so a command takes no object. Make each field a parameter.")
	case p.Type == policy.TypePath && use == forOutput:
		b.invalid("type", "A result holds no guarded path. Use string.")
	case p.Type == policy.TypeObject && len(p.Fields) == 0:
		b.invalid("type", "An object needs a %s block for each of its fields.", kind)
	case p.Type != policy.TypeObject && len(p.Fields) > 0:
		b.invalid("type", "Only an object, or a list(object), has %s blocks inside.", kind)
	}
	if use != forOutput {
		b.decodeConstraints(&p, use)
	}
	return p
}

var typeNames = []string{"string", "integer", "number", "bool", "path", "object"}

func (b *body) decodeType(p *policy.Param) bool {
	attribute := b.content.Attributes["type"]
	if attribute == nil {
		b.require("type", "string")
		return false
	}
	expression := attribute.Expr
	if call, _ := hcl.ExprCall(expression); call != nil && call.Name == "list" && len(call.Arguments) == 1 {
		p.List, expression = true, call.Arguments[0]
	}
	name := hcl.ExprAsKeyword(expression)
	switch i := slices.Index(typeNames, name); {
	case i >= 0:
		p.Type = policy.Type(i)
		return true
	case name == "" || name == "list":
		b.invalid("type", "Write one of %s, without quotes, or a list of one, as in list(string).", strings.Join(typeNames, ", "))
	default:
		b.invalid("type", "%s", Suggest(name, typeNames))
	}
	return false
}

func (b *body) decodeConstraints(p *policy.Param, use paramUse) {
	textual, numeric := p.Type == policy.TypeString || p.Type == policy.TypePath, p.Type == policy.TypeInteger || p.Type == policy.TypeNumber
	if !textual {
		b.forbid("It is for a string or a path.", "pattern", "not_pattern", "max_length")
	}
	if !numeric {
		b.forbid("It is for an integer or a number.", "min", "max")
	}
	if p.Type != policy.TypePath {
		b.forbid("It is for a path.", "access")
	}
	if !textual && !numeric {
		b.forbid("It is for a string, a path or a number.", "enum")
	}
	if use != forCommand || p.Type != policy.TypeString && !numeric {
		b.forbid("It is for a string or a number in a command's argv.", "allow_dash")
	}
	if !b.sound() {
		return
	}
	item := policy.Param{Name: p.Name, Type: p.Type}
	p.Min, p.Max = b.conforming("min", b.json("min"), &item), b.conforming("max", b.json("max"), &item)
	if p.Min != "" && p.Max != "" && p.Min.Compare(p.Max) > 0 {
		b.invalid("max", "It is below min, so no value could pass.")
	}
	p.Pattern, p.NotPattern = b.checked("pattern", expressionProblem), b.checked("not_pattern", expressionProblem)
	p.MaxLength = b.count("max_length", 1, 1<<30, 0)
	p.Access = policy.Access(b.choice("access", "read", "write"))
	p.AllowDash = b.flag("allow_dash", false)
	if b.sound() {
		b.decodeValues(p)
	}
}

// decodeValues reads the values that must meet the parameter's own constraints.
func (b *body) decodeValues(p *policy.Param) {
	item := *p
	item.List, item.Optional = false, false
	for _, choice := range b.items("enum", `"a", "b"`) {
		if encoded := b.conforming("enum", b.encode("enum", choice), &item); encoded != "" {
			p.Enum = append(p.Enum, encoded)
		}
	}
	if b.has("enum") && len(p.Enum) == 0 && b.sound() {
		b.invalid("enum", "It is empty, so no value could pass.")
	}
	p.Example, p.Default = b.conforming("example", b.json("example"), p), b.conforming("default", b.json("default"), p)
	if b.has("default") && b.has("optional") && !p.Optional {
		b.invalid("optional", "A parameter with a default may always be left out. Remove one of the two.")
	}
	if _, ok := sample.Item(p); !ok && b.sound() && p.Type != policy.TypeObject {
		b.require("example", `"a value that passes, for the generated tests"`)
	}
}

func (b *body) conforming(name string, value policy.JSON, p *policy.Param) policy.JSON {
	if value == "" {
		return ""
	}
	if err := p.Check(value); err != nil {
		b.invalid(name, "A call could not send it: %v.", err)
		return ""
	}
	return value
}

func expressionProblem(expression string) string {
	if _, err := syntax.Parse(expression, syntax.Perl); err != nil {
		return "Write a regular expression in Go's syntax: " + strings.TrimPrefix(err.Error(), "error parsing regexp: ") + "."
	}
	if _, err := syntax.Parse("^(?:"+expression+")$", syntax.Perl); err != nil {
		return `Close each \Q with \E.`
	}
	return emptyProblem(expression)
}

// checkSample makes sure that some call can pass, which also finds a default or an enum that starts with a dash.
func (t *declaredTool) checkSample() {
	if t.Exec == nil || !slices.ContainsFunc(t.Params, statesRiskyValue) {
		return
	}
	for _, slot := range sample.Slots(&t.Tool) {
		item, _ := sample.Item(slot.Param)
		for _, value := range append([]policy.JSON{"", item}, slot.Param.Enum...) {
			if _, refusal := t.ParseArguments([]byte(slot.Args(value, nil))); refusal != nil {
				t.problems.add(t.build.Range(refusal.Rule), "The guard would refuse the policy's own value", "%s. Set allow_dash = true if an option is meant.", refusal.Cause)
				return
			}
		}
	}
}

// statesRiskyValue reports whether a value that the policy gives is empty, or has a dash or an escape such as that of NUL.
func statesRiskyValue(p policy.Param) bool {
	return slices.ContainsFunc(append([]policy.JSON{p.Default, p.Example, p.Max, p.Min}, p.Enum...), func(value policy.JSON) bool {
		return strings.ContainsAny(string(value), `-\`) || strings.Contains(string(value), `""`)
	})
}
