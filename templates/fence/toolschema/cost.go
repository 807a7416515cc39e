package toolschema

// The validator cannot be interrupted, tries every branch of a union, and prints the value into
// the error of each that fails. A recursive schema can so take time that is exponential in the depth
// of a value. The work is therefore estimated first, in steps of about a microsecond.
const (
	maxSteps = 2_000_000
	// bytesPerStep charges for the copies of a value in errors.
	bytesPerStep = 64
	// maxCallDepth bounds the validator's recursion.
	maxCallDepth = 500
)

// meter counts the steps of one validation.
type meter struct {
	steps int
	// sizes has the size of each array and object that has been measured.
	sizes map[*Value]int
}

// affordable reports whether validating the value stays within the bounds.
func affordable(n *Node, value *Value) bool {
	m := meter{sizes: map[*Value]int{}}
	return m.apply(n, value, 0)
}

// apply charges for every subschema that could be applied, and reports false as soon as that is too much.
func (m *meter) apply(n *Node, value *Value, depth int) bool {
	m.steps += 1 + m.size(value)/bytesPerStep
	if m.steps > maxSteps || depth > maxCallDepth {
		return false
	}
	for _, k := range n.keywords {
		if forms[k.name] == formData {
			// An enum, for one, is compared item by item and printed whole.
			m.steps += m.size(k.value) / bytesPerStep
		}
		if k.name == "properties" {
			if !m.applyProperties(k.children, value, depth+1) {
				return false
			}
			continue
		}
		for i, c := range k.children {
			if !m.applyChild(k, i, c.node, value, depth+1) {
				return false
			}
		}
	}
	return true
}

func (m *meter) applyProperties(properties []child, value *Value, depth int) bool {
	if value.Kind != Object {
		return true
	}
	m.steps += len(properties) * (16 + len(value.Members)) / 256
	if m.steps > maxSteps {
		return false
	}
	for _, property := range properties {
		if member := value.Get(property.name); member != nil && !m.apply(property.node, member, depth) {
			return false
		}
	}
	return true
}

// applyChild charges for the subschema at an index of the keyword.
func (m *meter) applyChild(k keyword, index int, n *Node, value *Value, depth int) bool {
	switch k.name {
	case "prefixItems":
		return index >= len(value.Items) || m.apply(n, value.Items[index], depth)
	case "items", "contains", "unevaluatedItems":
		for _, item := range value.Items {
			if !m.apply(n, item, depth) {
				return false
			}
		}
		return true
	case "propertyNames":
		for _, member := range value.Members {
			if !m.apply(n, Text(member.Name), depth) {
				return false
			}
		}
		return true
	case "patternProperties", "additionalProperties", "unevaluatedProperties":
		// The schema "false" ends the validation at its first use.
		for _, member := range value.Members {
			if !n.isFalse && !m.apply(n, member.Value, depth) {
				return false
			}
		}
		return true
	}
	return m.apply(n, value, depth)
}

// size is [Value.Size], which would take quadratic time if it were called at each level of a value.
func (m *meter) size(v *Value) int {
	if len(v.Items)+len(v.Members) == 0 {
		return v.Size()
	}
	size, ok := m.sizes[v]
	if ok {
		return size
	}
	for _, item := range v.Items {
		size += m.size(item)
	}
	for _, member := range v.Members {
		size += len(member.Name) + m.size(member.Value)
	}
	m.sizes[v] = punctuation + size
	return punctuation + size
}
