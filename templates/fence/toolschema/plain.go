package toolschema

import "slices"

// Most tools' schemas only name types and required keys. Such a value is accepted here, since
// the validator takes longer for it than all the guard's other checks. All other values go to the validator.

// isPlainlyValid reports whether the value is sure to meet the node. If it reports false, the value may still meet it.
func isPlainlyValid(n *Node, value *Value) bool {
	for _, k := range n.keywords {
		if !k.plainlyHolds(n, value) {
			return false
		}
	}
	return true
}

func (k keyword) plainlyHolds(n *Node, value *Value) bool {
	switch k.name {
	case "type":
		isInteger := k.value.Text == string(Integer) && value.Kind == Number && IsWhole(value.Text)
		return isInteger || k.value.Text == string(value.Kind)
	case "required":
		lacks := func(name *Value) bool { return value.Get(name.Text) == nil }
		return len(value.Members) <= maxPlainMembers && !slices.ContainsFunc(k.value.Items, lacks)
	case "properties":
		return k.plainlyHoldsForMembers(value, n.Has("additionalProperties"))
	case "additionalProperties":
		// The case above has refused a key that is not declared.
		return n.Has("properties")
	case "items":
		isDoubtful := func(item *Value) bool { return !isPlainlyValid(k.children[0].node, item) }
		return !slices.ContainsFunc(value.Items, isDoubtful)
	}
	return forms[k.name] == formAnnotation
}

// maxPlainMembers bounds the keys that are compared with each other.
const maxPlainMembers = 64

func (k keyword) plainlyHoldsForMembers(value *Value, mustBeDeclared bool) bool {
	if len(value.Members) > maxPlainMembers || len(k.children) > maxPlainMembers {
		return false
	}
	for _, member := range value.Members {
		i := slices.IndexFunc(k.children, func(c child) bool { return c.name == member.Name })
		if i < 0 && mustBeDeclared {
			return false
		}
		if i >= 0 && !isPlainlyValid(k.children[i].node, member.Value) {
			return false
		}
	}
	return true
}
