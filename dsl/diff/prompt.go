package diff

import (
	"slices"

	"github.com/fencegen/fencegen/dsl/internal/expr"
	"github.com/fencegen/fencegen/dsl/internal/offered"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func (c *comparison) addPrompt(tool *policy.Tool) {
	attachments := "nothing"
	if len(tool.Prompt.Attach) > 0 {
		attachments = commaList(attachmentsOf(tool.Prompt))
	}
	at := c.now.positionOf(tool.Address())
	c.addAt(Wider, at, Text{New: expr.Template(tool.Prompt.Text)}, "%s is new: it puts this text before the model, and attaches %s", subjectOf(tool), attachments).
		withDetails(tool).withExample(hint{tool: tool})
}

// addPromptTexts shows the text of each prompt of a new build.
func (c *comparison) addPromptTexts() {
	for _, tool := range c.now.offers {
		if tool.Prompt != nil {
			c.addText(c.now.positionOf(tool.Address()+".text"), "the text of "+subjectOf(tool), Text{New: expr.Template(tool.Prompt.Text)}, "")
		}
	}
}

func (c *comparison) comparePrompt(old, now *policy.Tool) {
	c.compareParams(paramRef{tool: now}, old.Params, now.Params)
	c.compareAttachments(old, now)
	if !slices.Equal(old.Prompt.Text, now.Prompt.Text) {
		text := Text{Old: expr.Template(old.Prompt.Text), New: expr.Template(now.Prompt.Text)}
		c.addAt(Wording, c.now.positionOf(now.Address()+".text"), text, "the text of %s changes, and the model reads it", subjectOf(now))
	}
}

// attachmentsOf returns each attachment as a policy writes it.
func attachmentsOf(prompt *policy.Prompt) []string { return texts(prompt.Attach, policy.Word.String) }

// attachmentsOnlyIn returns the attachments that the one prompt has and the other lacks.
func attachmentsOnlyIn(prompt, other *policy.Prompt) []policy.Word {
	return slices.DeleteFunc(slices.Clone(prompt.Attach), func(uri policy.Word) bool {
		return slices.ContainsFunc(other.Attach, func(kept policy.Word) bool { return slices.Equal(uri, kept) })
	})
}

// compareAttachments reports a new attachment as wider, although its caller could read that file anyway, since
// the model now gets it unasked. A lost one can be wider too, since a prompt is refused if an attachment is.
func (c *comparison) compareAttachments(old, now *policy.Tool) {
	at := now.Address() + ".attach"
	subject := subjectOf(now)
	added := attachmentsOnlyIn(now.Prompt, old.Prompt)
	removed := attachmentsOnlyIn(old.Prompt, now.Prompt)
	addedList := commaList(texts(added, policy.Word.String))
	removedList := commaList(texts(removed, policy.Word.String))
	mayRefuse := func(uri policy.Word) bool { return c.old.mayRefuseAttachment(old.Prompt, uri) }
	switch {
	case len(added) > 0 && len(removed) > 0:
		c.wider(at, "%s now attaches %s, and no longer %s", subject, addedList, removedList).withExample(hint{tool: now})
	case len(added) > 0:
		c.wider(at, "%s now attaches %s", subject, addedList)
	case slices.ContainsFunc(removed, mayRefuse):
		c.wider(at, "%s no longer attaches %s, so its text is also given where that could not be read", subject, removedList).
			withExample(hint{tool: now})
	case len(removed) > 0:
		c.narrower(at, "%s no longer attaches %s", subject, removedList)
	case !slices.Equal(attachmentsOf(old.Prompt), attachmentsOf(now.Prompt)):
		c.wording(at, "%s attaches the same files, now listed as %s", subject, commaList(attachmentsOf(now.Prompt)))
	}
}

// mayRefuseAttachment reports false only if every caller of the prompt may read the URI, whatever its arguments are.
func (s side) mayRefuseAttachment(prompt *policy.Prompt, uri policy.Word) bool {
	if s.layout == nil || len(uri) != 1 || uri[0].Param != "" {
		return true
	}
	resource := s.ResourceOf(uri[0].Text)
	if resource == nil {
		return true
	}
	if !s.audience(resource.Roles).everyone || !s.rootAudience(resource.Root).everyone || !isSubset(resource.Scopes, prompt.Scopes) {
		return true
	}
	return offered.Refusal(s.Policy, s.layout, resource, uri[0].Text) != nil
}
