package generator

// This file describes the resources, the prompts, and the variables that handlers can read.

import (
	"fmt"
	"strings"

	"github.com/fencegen/fencegen/dsl/markdown"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func (b *buildReview) resourceFacts() factList {
	var resources factList
	for i := range b.policy.Resources {
		resource := &b.policy.Resources[i]
		tool := b.policy.ResourceTool(resource)
		var facts factList
		facts.addCode("Description", resource.Description)
		facts.add("Offers", "the files of root "+markdown.Code(resource.Root)+" that match "+markdown.Code(resource.Glob))
		facts = append(facts, b.offeredRootFacts(resource.Root)...)
		facts.addCode("URIs", resource.URITemplate())
		facts = append(facts, b.audienceFacts(tool)...)
		facts.add("Limits", fmt.Sprintf("%s, and %s for a file", policy.FormatDuration(tool.Timeout), tool.MaxResult))
		resources.addList("Resource "+markdown.Code(resource.Name), "", facts)
	}
	return resources
}

// offeredRootFacts says where a resource offers less, or other files, than its root's folder holds.
func (b *buildReview) offeredRootFacts(name string) factList {
	var facts factList
	if isDenied(b.layout, name) {
		facts.add("**Out of reach**", b.describeRestriction(name))
	}
	root := b.policy.Root(name)
	if root == nil {
		return facts
	}
	facts.add("But no file of the roots inside it", codeSpans(b.policy.Nested(root)))
	if root.Env != "" {
		facts.add("Folder", "the first of those in "+markdown.Code(root.Env)+", if whoever starts the server sets that")
	}
	return facts
}

// audienceFacts says who gets the resource or the prompt that the tool serves.
func (b *buildReview) audienceFacts(tool *policy.Tool) factList {
	facts := b.toolRoleFacts(tool)
	facts.add("Scopes, over HTTP", codeSpans(tool.Scopes))
	if len(facts) == 0 {
		facts.add("Offered to", "every caller")
	}
	return facts
}

func (b *buildReview) promptFacts() factList {
	var prompts factList
	for i := range b.policy.Prompts {
		prompt := &b.policy.Prompts[i]
		var facts factList
		facts.addCode("Description", prompt.Description)
		facts = append(facts, fact{label: "Text, line by line", items: lineFacts(prompt.Text), ordered: true})
		facts.addList("Parameters", "", paramFacts("", prompt.Params))
		if len(prompt.Attach) > 0 {
			facts = append(facts, fact{label: "Attaches", items: b.attachmentFacts(prompt), ordered: true})
		}
		facts = append(facts, b.audienceFacts(b.policy.PromptTool(prompt))...)
		prompts.addList("Prompt "+markdown.Code(prompt.Name), "", facts)
	}
	return prompts
}

// lineFacts has a fact for each line of a text, so that a change to a long prompt changes only that line of the page.
// Each is quoted as in a policy, which tells a parameter from a text that is spelled like one.
func lineFacts(text policy.Word) factList {
	var lines []string
	var current policy.Word
	for _, piece := range text {
		for part := range strings.Lines(piece.Text) {
			current = append(current, policy.Piece{Text: part})
			if strings.HasSuffix(part, "\n") {
				lines = append(lines, current.String())
				current = nil
			}
		}
		if piece.Param != "" {
			current = append(current, policy.Piece{Param: piece.Param})
		}
	}
	if len(current) > 0 {
		lines = append(lines, current.String())
	}
	return codeFacts(lines)
}

func (b *buildReview) attachmentFacts(prompt *policy.Prompt) factList {
	var facts factList
	for _, uri := range prompt.Attach {
		source := "a file of **whichever resource the user names**"
		if len(uri) > 0 {
			if resource := b.policy.ResourceOf(uri[0].Text); resource != nil {
				source = "a file of resource " + markdown.Code(resource.Name)
			}
		}
		facts.add(markdown.Code(uri.String()), source)
	}
	return facts
}

// handlerVariableFacts gives each value as JSON, which tells a number from a string.
func (b *buildReview) handlerVariableFacts() factList {
	var facts factList
	for _, variable := range b.policy.Variables {
		facts.add(markdown.Code(variable.Name), markdown.Code(string(variable.Value))+", of type "+markdown.Code(variable.Type))
	}
	return facts
}

// offerGapFacts says what the guard cannot bind in the resources and the prompts.
func (b *buildReview) offerGapFacts() factList {
	var facts factList
	if len(b.policy.Resources) > 0 {
		facts = append(facts, fact{label: "Whatever a resource offers can reach the model, since a client may read it without asking the user."})
	}
	if len(b.policy.Prompts) > 0 {
		facts = append(facts, fact{label: "A prompt's arguments and attachments reach the model as the user's own message, and can hold instructions."})
	}
	return facts
}
