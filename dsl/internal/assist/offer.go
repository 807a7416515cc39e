package assist

// This file has what is particular to resources and prompts. No reference names a resource: the scheme of a URI does.

import (
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/markdown"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// promptParamTypes are the types that a user can fill in as text.
var promptParamTypes = []string{"string", "integer", "number", "bool"}

func (b *block) isOffer() bool { return b.keyword.text == "resource" || b.keyword.text == "prompt" }

func (b *block) isInPrompt() bool { return b.topLevel().keyword.text == "prompt" }

// holdsURIs reports whether the frame is inside an attribute whose strings are URIs of resources.
func (f *frame) holdsURIs() bool { return f.isIn("prompt", "attach") || f.isIn("test", "uri") }

// uriStarts offers how the URIs of each resource start.
func (c *cursor) uriStarts() []Completion {
	var found []Completion
	for _, m := range c.topLevelMembers("resource") {
		// A name that is not yet valid may hold what would end the string.
		if hclsyntax.ValidIdentifier(m.name()) {
			start := m.name() + ":///"
			found = append(found, Completion{Label: start, Kind: KindValue, Detail: m.noun(), Help: m.help(), Text: start})
		}
	}
	return found
}

// resourceAt returns the resource of the URI whose quote is at an index, and where the text that starts the URI is.
func (c *cursor) resourceAt(i int) (m member, at Span, ok bool) {
	t := c.tokens[i]
	if t.kind != hclsyntax.TokenOQuote || !t.in.holdsURIs() || c.kindAt(i+1) != hclsyntax.TokenQuotedLit {
		return member{}, Span{}, false
	}
	at = c.tokens[i+1].Span
	scheme, _, hasScheme := strings.Cut(c.source(at), ":")
	if !hasScheme || c.offset < at.Start || c.offset > at.End {
		return member{}, Span{}, false
	}
	m, ok = named(c.topLevelMembers("resource"), strings.ToLower(scheme))
	return m, at, ok
}

// describeOffer says what a resource or a prompt is in each build of the last valid policy.
func (c *cursor) describeOffer(b *block) string {
	keyword := b.keyword.text
	name := b.label().text
	if !c.wasCompiled(keyword, name) {
		return ""
	}
	return c.perEnvironment(func(build *dsl.Build) string {
		tool := build.Policy.OfferTool(keyword + "." + name)
		switch {
		case tool == nil:
			return "It is left out of the build."
		case tool.Resource != nil:
			return paragraphs(describeResource(build.Policy, tool.Resource), strings.Join(callerNeeds(tool), " "))
		}
		return paragraphs("A prompt, in every mode.", paramsHelp(tool.Params), strings.Join(callerNeeds(tool), " "))
	})
}

func describeResource(p *policy.Policy, resource *policy.Resource) string {
	root := markdown.Code(resource.Root)
	text := "In every mode it offers the files of root " + root + " that match " + markdown.Code(resource.Glob) +
		" and are not denied, as " + markdown.Code(resource.URITemplate()) + "."
	if roles := p.Root(resource.Root).Roles; len(roles) > 0 {
		text += " For root " + root + ", a remote caller needs one of the roles " + codeList(roles) + "."
	}
	return text
}

// resourcesIn names the resources that offer files of a root, or returns "" if there is none.
func resourcesIn(p *policy.Policy, root string) string {
	var names []string
	for _, resource := range p.Resources {
		if resource.Root == root {
			names = append(names, resource.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "Resources that offer its files: " + codeList(names) + "."
}
