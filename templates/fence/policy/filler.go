package policy

import (
	"encoding/json"
	"slices"
)

// Some models and clients fill in every parameter of a schema, and send "", 0 or []
// for those that they do not mean. A built-in takes such a filler for an absent
// argument wherever it could not use the value, so no call changes its meaning.

// rejectsFiller reports whether the token is a filler that an optional parameter has no use for.
func (p *Param) rejectsFiller(token json.Token) bool {
	if p.Required() || p.List {
		return false
	}
	text, ok := p.Type.canonical(token)
	if !ok || text != p.Type.zero() {
		return false
	}
	if p.Type == TypePath && p.Default != "" {
		return true
	}
	return p.violation(text) != ""
}

// isFiller reports whether the value is its type's zero, or a list of nothing else.
func (v *Value) isFiller() bool {
	if v.Items != nil {
		return !slices.ContainsFunc(v.Items, func(item *Value) bool { return !item.isFiller() })
	}
	return v.Text == v.Param.Type.zero()
}

// zero returns the canonical text of the type's empty value.
func (t Type) zero() string {
	switch t {
	case TypeInteger, TypeNumber:
		return "0"
	case TypeBool:
		return "false"
	default:
		return ""
	}
}
