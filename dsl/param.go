package dsl

import (
	"regexp/syntax"
	"strings"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

var paramBlock = &blockType{
	name:      "param",
	help:      "A parameter of a command, a handler or a prompt, or a [rule for one](language.md#narrowing-a-parameter) of an upstream's tool.",
	label:     "name",
	repeats:   true,
	recursive: true,
}

var (
	paramType = paramBlock.fieldType("type", typesOfParams(),
		"One of these, or `list(…)` of one. An `object` has `param` blocks inside, and is not for commands. Required, except for an upstream's tool.")
	paramDescription = paramBlock.text("description", "For the model.")
	paramDefault     = paramBlock.json("default", ValueAny, "Lets a call leave it out, and is then its value.")
	paramOptional    = paramBlock.flag("optional", "`true` lets a call leave it out.")
	paramEnum        = paramBlock.jsonList("enum", `"a", "b"`, "The only values allowed.")
	paramPattern     = paramBlock.text("pattern", "[RE2](https://pkg.go.dev/regexp/syntax) that the whole value must match.")
	paramNotPattern  = paramBlock.text("not_pattern", "RE2 that no part of the value may match.")
	paramMin         = paramBlock.json("min", ValueNumber, "The smallest number allowed.")
	paramMax         = paramBlock.json("max", ValueNumber, "The largest number allowed.")
	paramMaxLength   = paramBlock.count("max_length", 1, 1<<30, "The most characters that a string or a path may have.")
	paramExample     = paramBlock.json("example", ValueAny, "A valid value, where the generated suite cannot make one up.")
	paramAccess      = choice(paramBlock, "access", "For a path: what the tool does to it.", map[string]policy.Access{
		"read":  policy.Read,
		"write": policy.Write,
	}).withDefault("read")
	paramAllowDash = paramBlock.flag("allow_dash", "`true` lets the value start an element of `argv` with `-`.")
	paramValue     = paramBlock.json("value", ValueAny, "For an upstream's tool: hides the parameter, and sends this constant.")
	paramOmit      = paramBlock.flag("omit", "For an upstream's tool: `true` hides the parameter, and refuses a call that gives it.")
)

// decodeParams decodes the param blocks in a tool of the given kind, or in an object parameter of one.
func decodeParams(b *body, kind policy.Kind) []policy.Param {
	return decodeFields(b, paramBlock, func(param *body) policy.Param { return decodeParam(param, kind) })
}

func decodeParam(b *body, kind policy.Kind) policy.Param {
	p := policy.Param{
		Name:        b.label(),
		Description: paramDescription.read(b),
		Optional:    paramOptional.read(b),
	}
	b.forbid("It hides a parameter of an upstream's tool, and this tool's parameters are your own.", paramValue, paramOmit)
	written, ok := paramType.read(b)
	if !ok {
		return p
	}
	p.Type = written.item
	p.List = written.list
	p.Fields = decodeParams(b, kind)
	if p.Type == policy.TypeObject && kind == policy.KindCommand {
		b.reportInvalid(paramType, "argv is flat, so a command takes no object. Make each field a parameter.")
	} else {
		paramType.checkFields(b, &p)
	}
	forbidConstraintsOfOtherTypes(b, p.Type, kind)
	if b.valid() {
		decodeConstraints(b, &p)
	}
	if b.valid() {
		decodeValues(b, &p)
	}
	return p
}

func forbidConstraintsOfOtherTypes(b *body, t policy.Type, kind policy.Kind) {
	textual := t == policy.TypeString || t == policy.TypePath
	numeric := t == policy.TypeInteger || t == policy.TypeNumber
	if !textual {
		b.forbid("It is for a string or a path.", paramPattern, paramNotPattern, paramMaxLength)
	}
	if !numeric {
		b.forbid("It is for an integer or a number.", paramMin, paramMax)
	}
	if t != policy.TypePath {
		b.forbid("It is for a path.", paramAccess)
	}
	if !textual && !numeric {
		b.forbid("It is for a string, a path or a number.", paramEnum)
	}
	canLookLikeOption := kind == policy.KindCommand && (t == policy.TypeString || numeric)
	if !canLookLikeOption {
		b.forbid("It is for a string or a number in a command's argv.", paramAllowDash)
	}
}

func decodeConstraints(b *body, p *policy.Param) {
	unconstrained := &policy.Param{Name: p.Name, Type: p.Type}
	p.Min = readSendable(b, paramMin, unconstrained)
	p.Max = readSendable(b, paramMax, unconstrained)
	if p.Min != "" && p.Max != "" && p.Min.Compare(p.Max) > 0 {
		b.reportInvalid(paramMax, "It is below min, so no value could pass.")
	}
	p.Pattern = paramPattern.readChecked(b, regexpProblem)
	p.NotPattern = paramNotPattern.readChecked(b, regexpProblem)
	p.MaxLength = paramMaxLength.read(b)
	p.Access = paramAccess.read(b)
	p.AllowDash = paramAllowDash.read(b)
}

// decodeValues reads enum, example and default, which must meet the parameter's own constraints.
func decodeValues(b *body, p *policy.Param) {
	item := *p
	item.List = false
	item.Optional = false
	for _, value := range paramEnum.read(b) {
		if checkSendable(b, paramEnum, value, &item) {
			p.Enum = append(p.Enum, value)
		}
	}
	if b.has(paramEnum) && len(p.Enum) == 0 && b.valid() {
		b.reportInvalid(paramEnum, "It is empty, so no value could pass.")
	}
	p.Example = readSendable(b, paramExample, p)
	p.Default = readSendable(b, paramDefault, p)
	if b.has(paramDefault) && b.has(paramOptional) && !p.Optional {
		b.reportInvalid(paramOptional, "A parameter with a default may always be left out. Remove one of the two.")
	}
	_, hasSample := sample.Item(p)
	if !hasSample && b.valid() && p.Type != policy.TypeObject {
		b.require(paramExample, `"a value that passes, for the generated tests"`)
	}
}

// readSendable reads a value that a call must be able to send for p. It returns "" for any other.
func readSendable(b *body, a jsonAttribute, p *policy.Param) policy.JSON {
	value := a.read(b)
	if value == "" || !checkSendable(b, a, value, p) {
		return ""
	}
	return value
}

// checkSendable returns whether a call could send the value for p. If not, it reports the attribute.
func checkSendable(b *body, a anyAttribute, value policy.JSON, p *policy.Param) bool {
	if err := p.Check(value); err != nil {
		b.reportInvalid(a, "A call could not send it: %v.", err)
		return false
	}
	return true
}

func regexpProblem(expression string) string {
	if _, err := syntax.Parse(expression, syntax.Perl); err != nil {
		return "Write a regular expression in Go's syntax: " + strings.TrimPrefix(err.Error(), "error parsing regexp: ") + "."
	}
	// The guard wraps a pattern in a group to anchor it, and an open \Q would swallow the closing parenthesis.
	if _, err := syntax.Parse("^(?:"+expression+")$", syntax.Perl); err != nil {
		return `Close each \Q with \E.`
	}
	return emptyProblem(expression)
}
