package dsl

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// paramRule is a param block of an upstream or of its tool, as it is written. A narrowing holds it against the lock.
type paramRule struct {
	// Param has what the block sets, with no value checked. Its Type and List count only if hasType is set.
	policy.Param
	hasType bool
	// required is set by optional = false.
	required bool
	value    policy.JSON
	omit     bool
	fields   []*paramRule
	body     *body
	// shared is whether the block stands in the upstream block, and so binds each of its tools.
	shared bool
	// valid is whether the block has no mistake that shows without the lock.
	valid bool
}

func (r *paramRule) isPath() bool { return r.hasType && r.Type == policy.TypePath }

// constrains reports whether the rule says anything about the type or the values that a call may give.
func (r *paramRule) constrains() bool {
	hasBound := r.Min != "" || r.Max != "" || r.MaxLength > 0
	hasPattern := r.Pattern != "" || r.NotPattern != ""
	return r.hasType || hasBound || hasPattern || len(r.Enum) > 0 || len(r.fields) > 0
}

// decodeParamRules decodes the param blocks of an upstream or of its tool.
func decodeParamRules(b *body) []*paramRule {
	return decodeRulesIn(b, b.blockType == upstreamBlock)
}

// decodeRulesIn takes any label, since it is the upstream that names its parameters.
func decodeRulesIn(outer *body, shared bool) []*paramRule {
	var rules []*paramRule
	declared := map[string]hcl.Range{}
	for _, block := range outer.blocksOf(paramBlock) {
		name := outer.doc.standIns.restore(block.Labels[0])
		if first, twice := declared[name]; twice {
			outer.problems.duplicate(paramBlock.name, name, block.DefRange, first)
			continue
		}
		declared[name] = block.DefRange
		b := outer.open(paramBlock, block, outer.address+"."+paramBlock.name+"."+name)
		rule := &paramRule{Param: policy.Param{Name: name}, body: b, shared: shared}
		if outer.blockType == paramBlock {
			b.forbid("Only a top-level parameter can be hidden. To hold a field to one value, use enum and default.", paramValue, paramOmit)
			rule.readConstraints()
		} else {
			rule.readTopLevel()
		}
		rule.valid = b.valid()
		outer.dependOn(b)
		rules = append(rules, rule)
	}
	return rules
}

func (r *paramRule) readTopLevel() {
	b := r.body
	r.value = paramValue.read(b)
	r.omit = paramOmit.read(b)
	switch {
	case paramValue.isLiteralNull(b):
		b.reportInvalid(paramValue, "An attribute that is null counts as absent, so the parameter would stay open. To send nothing, write omit = true.")
	case b.has(paramValue):
		b.forbid("A parameter is sent as a constant, or not at all.", paramOmit)
		r.forbidConstraints(paramValue.Name)
	case r.omit:
		r.forbidConstraints(paramOmit.Name)
	default:
		r.readConstraints()
	}
}

// forbidConstraints reports all that stands beside the attribute which hides the parameter.
func (r *paramRule) forbidConstraints(hiddenBy string) {
	b := r.body
	reason := "With " + hiddenBy + " the parameter is hidden, so no call gives it."
	if b.isWritten(paramType) {
		written, ok := paramType.read(b)
		switch {
		case !ok:
			// It has been reported.
		case written.item == policy.TypePath && hiddenBy == paramValue.Name:
			b.reportInvalid(paramType, "A constant is sent as it is written, and the guard does not check it. For a guarded path, write default and enum in place of value.")
		default:
			b.reportInvalid(paramType, "%s Remove the type.", reason)
		}
	}
	b.forbid(reason, paramDescription, paramDefault, paramOptional, paramEnum, paramPattern, paramNotPattern,
		paramMin, paramMax, paramMaxLength, paramExample, paramAccess, paramAllowDash)
	for _, inner := range b.blocksOf(paramBlock) {
		b.problems.add(inner.DefRange, `Unusable block "param"`, "%s Remove the block.", reason)
	}
}

func (r *paramRule) readConstraints() {
	b := r.body
	if b.isWritten(paramType) {
		written, ok := paramType.read(b)
		r.hasType = ok
		r.Type = written.item
		r.List = written.list
	}
	r.Description = paramDescription.read(b)
	optional, stated := paramOptional.stated(b)
	r.Optional = optional
	r.required = stated && !optional
	r.Default = paramDefault.read(b)
	r.Example = paramExample.read(b)
	r.Enum = paramEnum.read(b)
	if b.has(paramEnum) && len(r.Enum) == 0 && b.valid() {
		b.reportInvalid(paramEnum, "It is empty, so no value could pass.")
	}
	r.Min = paramMin.read(b)
	r.Max = paramMax.read(b)
	r.Pattern = paramPattern.readChecked(b, regexpProblem)
	r.NotPattern = paramNotPattern.readChecked(b, regexpProblem)
	r.MaxLength = paramMaxLength.read(b)
	r.Access = paramAccess.read(b)
	if r.required && b.has(paramDefault) {
		b.reportInvalid(paramOptional, "A parameter with a default may always be left out. Remove one of the two.")
	}
	typeHasMistake := b.isWritten(paramType) && !r.hasType
	if !r.isPath() && !typeHasMistake {
		b.forbid("It is for a parameter with type = path or list(path).", paramAccess)
	}
	b.forbid("It is for a string or a number in a command's argv.", paramAllowDash)
	r.fields = decodeRulesIn(b, r.shared)
}

// isLiteralNull reports whether the attribute is written as null, and not computed to be null.
func (a jsonAttribute) isLiteralNull(b *body) bool {
	written := b.syntax(a)
	if written == nil {
		return false
	}
	literal, ok := written.Expr.(*hclsyntax.LiteralValueExpr)
	return ok && literal.Val.IsNull()
}
