package assist

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/dsl"
)

// completeMember offers the names that may follow a dot.
func (r *request) completeMember() []Completion {
	path := r.pathBefore(r.previous)
	if path == nil {
		return nil
	}
	var found []Completion
	for _, m := range r.unlisted(r.members(r.in, path)) {
		if hclsyntax.ValidIdentifier(m.name()) {
			found = append(found, Completion{Label: m.name(), Kind: KindReference, Detail: m.noun(), Help: m.help(), Text: m.name()})
		}
	}
	return found
}

// fittingNamespaces returns those whose members the attribute takes as they are.
func (r *request) fittingNamespaces() []string {
	declared := r.in.attribute.declared
	switch {
	case declared == nil:
		return nil
	case r.in.isIn("exec", "argv"), r.in.isIn("prompt", "text"), r.in.isIn("prompt", "attach"):
		return []string{"param"}
	case r.in.inString:
		return nil
	case r.in.isIn("exec", "dir"):
		return []string{"root", "param"}
	case r.in.kind == frameObject && declared.Name == "env":
		return []string{"secret"}
	case declared.RefersTo != "":
		return []string{declared.RefersTo}
	case slices.Contains(namespaces, declared.Alternative):
		return []string{declared.Alternative}
	}
	return nil
}

// fittingReferences offers whole references to the kinds of block that the attribute takes.
func (r *request) fittingReferences() []Completion {
	var fitting []member
	for _, namespace := range r.fittingNamespaces() {
		fitting = append(fitting, r.members(r.in, []string{namespace})...)
	}
	isUnfit := func(m member) bool {
		if m.path[0] == "param" && r.in.isIn("exec", "dir") {
			return !m.isPathParam()
		}
		// environment.name is a string, and no environment.
		return m.path[0] == "environment" && m.block == nil
	}
	return references(r.unlisted(slices.DeleteFunc(fitting, isUnfit)))
}

func (m member) isPathParam() bool {
	written := m.block.attribute("type")
	if written == nil {
		return false
	}
	name, _ := m.file.wordAt(written.value)
	return name.text == "path"
}

func references(members []member) []Completion {
	var found []Completion
	for _, m := range members {
		text := spell(m.path)
		found = append(found, Completion{Label: text, Kind: KindReference, Detail: m.noun(), Help: m.help(), Text: text})
	}
	return found
}

// unlisted leaves out the members that the list of references around the cursor already has.
func (r *request) unlisted(members []member) []member {
	declared := r.in.attribute.declared
	if r.in.kind != frameList || declared == nil || declared.RefersTo == "" {
		return members
	}
	listed := map[string]bool{}
	for i := r.in.opener + 1; i < len(r.tokens) && r.tokens[i].Start < r.in.attribute.extent.End; i++ {
		if r.tokens[i].in != r.in || r.source(r.tokens[i].Span) != declared.RefersTo {
			continue
		}
		if name, last, ok := r.stepAt(i + 1); ok && r.tokens[last].Span != r.replace {
			listed[name] = true
		}
	}
	return slices.DeleteFunc(members, func(m member) bool { return m.path[0] == declared.RefersTo && listed[m.name()] })
}

// namespaceNames offers the namespaces that have a member which could be of use here.
func (r *request) namespaceNames() []Completion {
	var found []Completion
	for _, namespace := range namespaces {
		if r.isOfUse(namespace) && len(r.members(r.in, []string{namespace})) > 0 {
			found = append(found, Completion{Label: namespace, Kind: KindReference, Detail: "namespace", Help: namespaceHelp(namespace), Text: namespace})
		}
	}
	return found
}

func (r *request) isOfUse(namespace string) bool {
	declared := r.in.attribute.declared
	holdsAnything := declared == nil || r.in.isIn("variable", "default") || r.in.isIn("environment", "variables")
	switch {
	case slices.Contains(r.fittingNamespaces(), namespace):
		return true
	case namespace == "var", namespace == "local", namespace == "import", namespace == "environment":
		return true
	case namespace == "param", namespace == "secret":
		return false
	case namespace == "preset":
		return holdsAnything || declared.List && declared.Type == dsl.ValueString
	}
	// A reference to a block is no text, but a local or a variable can pass it on.
	return holdsAnything && !r.in.inString
}
