package dsl

import (
	"encoding/json"
	"strconv"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// asStrings returns a prompt's arguments with every value as a string, which is how a client sends them.
func asStrings(args policy.JSON) (sent map[string]string, isObject bool) {
	var values map[string]json.RawMessage
	if json.Unmarshal([]byte(args), &values) != nil {
		return nil, false
	}
	sent = map[string]string{}
	for name, value := range values {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		sent[name] = text
	}
	return sent, true
}

// promptArguments returns what a server would make of a prompt's arguments. It leaves anything but an object to be refused.
func promptArguments(prompt *policy.Prompt, args policy.JSON) policy.JSON {
	sent, isObject := asStrings(args)
	if !isObject {
		return args
	}
	return policy.JSON(prompt.ArgumentsFrom(sent))
}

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
