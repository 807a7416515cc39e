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

// declaration is all that the root and its combinators say of one key.
type declaration struct {
	// always are the schemas that the key must meet, and sometimes those of the branches that declare it.
	always, sometimes []child
	required          bool
}

// collector gathers the declarations of the root's keys.
type collector struct {
	names        []string
	declarations map[string]*declaration
}

func (s *Schema) collectParams() []Property {
	c := collector{declarations: map[string]*declaration{}}
	c.visit(s.Root, true)
	var params []Property
	for _, name := range c.names {
		declared := c.declarations[name]
		n := s.combined("allOf", declared.always)
		if len(declared.always) == 0 {
			n = s.combined("anyOf", declared.sometimes)
		}
		if !n.isFalse {
			params = append(params, Property{Name: name, Node: n, Required: declared.required})
		}
	}
	return params
}

// combined returns one node for several.
func (s *Schema) combined(combinator string, children []child) *Node {
	switch len(children) {
	case 0:
		return s.newNode()
	case 1:
		return children[0].node
	}
	return s.newNode(keyword{name: combinator, children: children})
}

// visit notes the keys of a node. always says whether every valid object meets that node.
func (c *collector) visit(n *Node, always bool) {
	for _, property := range n.keyword("properties").children {
		declared := c.declaration(property.name)
		if always {
			declared.always = append(declared.always, child{node: property.node})
		} else {
			declared.sometimes = append(declared.sometimes, child{node: property.node})
		}
	}
	for _, name := range n.Required() {
		declared := c.declaration(name)
		declared.required = declared.required || always
	}
	for _, k := range n.keywords {
		if !k.appliesInPlace() || k.name == "not" || k.name == "if" {
			continue
		}
		for _, branch := range k.children {
			c.visit(branch.node, always && (k.name == "$ref" || k.name == "allOf"))
		}
	}
}

func (c *collector) declaration(name string) *declaration {
	if c.declarations[name] == nil {
		c.names = append(c.names, name)
		c.declarations[name] = &declaration{}
	}
	return c.declarations[name]
}
