package toolschema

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

// collectParams works out [Schema.Params]. It leaves out a key whose schema is "false".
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
