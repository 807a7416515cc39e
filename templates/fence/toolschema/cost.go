package toolschema

// The validator cannot be interrupted, tries every branch of a union, and prints the value into
// the error of each that fails. A recursive schema can so take time that is exponential in the depth
// of a value. The work is therefore estimated first, in steps of about a microsecond.
const (
	maxSteps = 2_000_000
	// bytesPerStep charges for the copies of a value in errors.
	bytesPerStep = 64
	// matchesPerStep is how often one instruction of a pattern is applied to one byte in a step.
	matchesPerStep = 256
	// maxCallDepth bounds the validator's recursion.
	maxCallDepth = 500
)

// Budget bounds the validation of many small values. Together they may take as
// many steps as one call's arguments, and each a hundredth of that. The zero value is a full budget.
type Budget struct{ spent int }

func (b *Budget) limit() int { return min(maxSteps-b.spent, maxSteps/100) }

// meter counts the steps of one validation.
type meter struct {
	schema *Schema
	steps  int
	limit  int
	// sizes has the size of each array and object that has been measured.
	sizes map[*Value]int
}

// cost returns the steps that it takes to validate the value. It stops counting at the limit, and then reports false.
func (s *Schema) cost(n *Node, value *Value, limit int) (steps int, affordable bool) {
	m := meter{schema: s, limit: limit, sizes: map[*Value]int{}}
	affordable = m.apply(n, value, 0) && m.steps <= limit
	return m.steps, affordable
}

// apply charges for every subschema that could be applied, and reports false as soon as that is too much.
func (m *meter) apply(n *Node, value *Value, depth int) bool {
	m.steps += 1 + m.size(value)/bytesPerStep
	if m.steps > m.limit || depth > maxCallDepth {
		return false
	}
	for _, k := range n.keywords {
		if forms[k.name] == formData {
			// An enum, for one, is compared item by item and printed whole.
			m.steps += m.size(k.value) / bytesPerStep
		}
		if k.name == "pattern" {
			m.chargeMatch(k.value.Text, value.Text)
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

// chargeMatch charges for running a pattern on a text, where each instruction may be applied to each byte.
func (m *meter) chargeMatch(pattern, text string) {
	if len(text) < matchesPerStep || m.schema.Compile() != nil {
		return
	}
	m.steps += m.schema.patternSizes[pattern] * (len(text) / matchesPerStep)
}

func (m *meter) applyProperties(properties []child, value *Value, depth int) bool {
	if value.Kind != Object {
		return true
	}
	m.steps += len(properties) * (16 + len(value.Members)) / 256
	if m.steps > m.limit {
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
		for _, member := range value.Members {
			if k.name == "patternProperties" {
				m.chargeMatch(k.children[index].name, member.Name)
			}
			// The schema "false" ends the validation at its first use.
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
