package assist

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// namespaces are the words that start a reference, in the order in which they are offered.
var namespaces = []string{
	"param", "var", "local", "import", "preset", "environment",
	"root", "mode", "sandbox", "secret", "role", "upstream", "tool", "prompt",
}

// keywordOf returns the type of the blocks that declare the members of a namespace.
func keywordOf(namespace string) string {
	switch namespace {
	case "var":
		return "variable"
	case "local":
		return "locals"
	}
	return namespace
}

// member is something that a reference can name.
type member struct {
	// path is the whole reference, as in ["import", "acme", "deny"].
	path []string
	// file is nil if the language itself gives the member. Otherwise block or local declares it there.
	file  *outline
	block *block
	local *attribute
}

func (m member) name() string { return m.path[len(m.path)-1] }

// members returns what may follow a path, such as ["root"] or ["import", "acme"], in a frame of the cursor's file.
func (c *cursor) members(in *frame, path []string) []member {
	namespace := path[0]
	switch {
	case !c.canSee(in, namespace):
		return nil
	case len(path) == 2 && namespace == "import" && path[1] != "":
		return localsOf(c.filesOf(path[1]), path)
	case len(path) > 1:
		return nil
	case namespace == "local":
		return localsOf(c.siblings, path)
	case namespace == "param":
		return c.labeled(in.block.topLevel(), namespace)
	case namespace == "preset":
		return given(namespace, slices.Sorted(maps.Keys(language().Presets))...)
	}
	found := c.topLevelMembers(namespace)
	switch {
	case namespace == "environment":
		return append(given(namespace, "name"), found...)
	case namespace == "mode" && len(found) == 0:
		return given(namespace, "readonly")
	}
	return found
}

// canSee reports whether an expression in the frame may use a namespace.
func (c *cursor) canSee(in *frame, namespace string) bool {
	keyword := in.block.topLevel().keyword.text
	switch {
	case c.Import != "":
		return namespace == "local" || namespace == "preset"
	case c.isCeiling():
		return namespace == "local" || namespace == "preset" || namespace == "import"
	case keyword == "import":
		return false
	case namespace == "param":
		return keyword == "tool" || keyword == "prompt"
	case namespace == "var", namespace == "local":
		// Variables get their values first.
		return keyword != "variable" && !in.isIn("environment", "variables")
	}
	return slices.Contains(namespaces, namespace)
}

// find returns the member that a whole reference names.
func (c *cursor) find(in *frame, path []string) (member, bool) {
	last := len(path) - 1
	return named(c.members(in, path[:last]), path[last])
}

func named(members []member, name string) (member, bool) {
	for _, m := range members {
		if m.name() == name {
			return m, true
		}
	}
	return member{}, false
}

// topLevelMembers returns the members that the top-level blocks of the cursor's siblings give a namespace.
func (c *cursor) topLevelMembers(namespace string) []member {
	var found []member
	for _, file := range c.siblings {
		found = append(found, file.labeled(file.top.block, namespace)...)
	}
	return found
}

// labeled returns the members that the blocks directly inside outer give a namespace.
func (o *outline) labeled(outer *block, namespace string) []member {
	var found []member
	for _, b := range outer.blocksOf(keywordOf(namespace)) {
		if name := b.label().text; name != "" {
			found = append(found, member{path: []string{namespace, name}, file: o, block: b})
		}
	}
	return found
}

func localsOf(files []*outline, path []string) []member {
	var found []member
	for _, file := range files {
		for _, b := range file.top.block.blocksOf("locals") {
			for _, local := range b.attributes {
				found = append(found, member{path: append(slices.Clone(path), local.name.text), file: file, local: local})
			}
		}
	}
	return found
}

// given returns members that no block declares.
func given(namespace string, names ...string) []member {
	var found []member
	for _, name := range names {
		found = append(found, member{path: []string{namespace, name}})
	}
	return found
}

// keys returns what the keys of the object in an attribute may name: variables in an environment, and parameters in a test.
func (c *cursor) keys(in *frame) []member {
	if in.isIn("environment", "variables") {
		return c.topLevelMembers("var")
	}
	if !in.isIn("test", "args") {
		return nil
	}
	if prompt, ok := c.subjectOfTest(in, "prompt"); ok {
		return prompt.file.labeled(prompt.block, "param")
	}
	tool, ok := c.subjectOfTest(in, "tool")
	if !ok {
		return nil
	}
	found := tool.file.labeled(tool.block, "param")
	if builtin := tool.file.builtinOf(tool.block); builtin != nil {
		for _, param := range builtin.Params {
			found = append(found, given("param", param.Name)...)
		}
	}
	return found
}

// subjectOfTest returns the tool or the prompt that the test around the frame calls. Its attribute is named like the namespace.
func (c *cursor) subjectOfTest(in *frame, namespace string) (member, bool) {
	written := in.block.attribute(namespace)
	if written == nil {
		return member{}, false
	}
	r, ok := c.referenceFrom(written.value)
	if !ok || r.path[0] != namespace {
		return member{}, false
	}
	return c.find(in, r.path)
}

// builtinOf returns the built-in that a tool block serves, or nil.
func (o *outline) builtinOf(tool *block) *policy.Builtin {
	hasArgv := func(exec *block) bool { return exec.attribute("argv") != nil }
	if tool.attribute("upstream") != nil || len(tool.blocksOf("handler")) > 0 || slices.ContainsFunc(tool.blocksOf("exec"), hasArgv) {
		return nil
	}
	if written := tool.attribute("builtin"); written != nil {
		name, _ := o.plainString(written)
		return policy.FindBuiltin(name.text)
	}
	return policy.FindBuiltin(tool.label().text)
}

// spell writes a path as a reference. A name that cannot follow a dot, such as that of tool "7z", goes in brackets.
func spell(path []string) string {
	text := path[0]
	for _, name := range path[1:] {
		if hclsyntax.ValidIdentifier(name) {
			text += "." + name
		} else {
			text += "[" + quote(name) + "]"
		}
	}
	return text
}
