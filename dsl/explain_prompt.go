package dsl

import (
	"strconv"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// judgeAttachments returns the refusal of the first attachment that the caller could not read by itself, or nil.
func (who identity) judgeAttachments(p *policy.Policy, layout *policy.Layout, prompt *policy.Prompt, call *policy.Call) *policy.Refusal {
	for _, uri := range prompt.Attachments(call.Texts()) {
		resource := p.ResourceOf(uri)
		if resource == nil {
			return prompt.RefuseAttachment(uri)
		}
		_, refusal := who.judge(layout, p.ResourceTool(resource), policy.JSON(policy.URIArguments(uri)))
		if refusal != nil {
			return refusal
		}
	}
	return nil
}

// addMessage says what the client would be given.
func (e *Explanation) addMessage(prompt *policy.Prompt, call *policy.Call) {
	values := call.Texts()
	e.add("Text", prompt.Render(values))
	for _, uri := range prompt.Attachments(values) {
		e.add("Sends", strconv.Quote(uri))
	}
}
