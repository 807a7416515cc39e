package toolschema

import "slices"

// Flat returns a view of the node without the wrappers that generators put around a plain
// schema: a $ref that is not recursive, an allOf of one, and a union with null. It also
// reports whether it took null away. A wrapper stays if its keywords clash with those inside.
func (n *Node) Flat() (flat *Node, nullable bool) {
	flat = &Node{id: n.id, keywords: slices.Clone(n.keywords), isFalse: n.isFalse, recursive: n.recursive}
	for {
		wrapper, inner, dropsNull := flat.wrapped()
		if inner == nil || !flat.absorb(wrapper, inner) {
			break
		}
		nullable = nullable || dropsNull
	}
	kinds := flat.Types()
	if len(kinds) == 2 && slices.Contains(kinds, Null) && kinds[0] != kinds[1] {
		other := kinds[1-slices.Index(kinds, Null)]
		flat.replace("type", Text(string(other)))
		nullable = true
	}
	if choices := flat.Value("enum"); choices != nil && len(choices.Items) > 1 && slices.ContainsFunc(choices.Items, isNull) {
		flat.replace("enum", &Value{Kind: Array, Items: slices.DeleteFunc(slices.Clone(choices.Items), isNull)})
		nullable = true
	}
	return flat, nullable
}

func isNull(v *Value) bool { return v.Kind == Null }

// wrapped returns the keyword that wraps one other schema, and that schema. It is nil if there is none.
func (n *Node) wrapped() (wrapper string, inner *Node, dropsNull bool) {
	if n.Has("$ref") && !n.recursive {
		return "$ref", n.Child("$ref"), false
	}
	for _, name := range []string{"allOf", "anyOf", "oneOf"} {
		branches := n.Children(name)
		if len(branches) == 1 {
			return name, branches[0], false
		}
		isOnlyNull := func(branch *Node) bool { return slices.Equal(branch.Types(), []Kind{Null}) }
		if i := slices.IndexFunc(branches, isOnlyNull); i >= 0 && len(branches) == 2 && name != "allOf" {
			return name, branches[1-i], true
		}
	}
	return "", nil, false
}

// absorb puts the keywords of inner in place of the wrapper, and reports whether that was possible.
func (n *Node) absorb(wrapper string, inner *Node) bool {
	merged := slices.DeleteFunc(slices.Clone(n.keywords), func(k keyword) bool { return k.name == wrapper })
	for _, k := range inner.keywords {
		outer := n.keyword(k.name)
		switch {
		case outer.name == "" || k.name == wrapper:
			merged = append(merged, k)
		case forms[k.name] == formAnnotation:
			// The outer annotation is the more specific one.
		case k.value == nil || k.value.String() != outer.value.String():
			return false
		}
	}
	n.keywords = merged
	n.isFalse = n.isFalse || inner.isFalse
	n.recursive = n.recursive || inner.recursive
	return true
}

func (n *Node) replace(name string, value *Value) {
	n.keywords[slices.IndexFunc(n.keywords, func(k keyword) bool { return k.name == name })].value = value
}
