package policy

import (
	"encoding/json"
	"net/url"
	"strings"
)

// Prompt is a message that a user picks in the client, and fills in.
type Prompt struct {
	Name        string
	Description string
	// Params are strings, numbers and bools, and never lists.
	Params []Param
	Text   Word
	// Attach has the URIs of the resources that are sent with the text.
	Attach []Word
	// Scopes and Roles are as for a [Tool].
	Scopes []string
	Roles  []string
}

// Prompt returns the named prompt, or nil.
func (p *Policy) Prompt(name string) *Prompt {
	return find(p.Prompts, func(prompt Prompt) bool { return prompt.Name == name })
}

// ArgumentsFrom turns what a client sends into the arguments of the prompt's tool. A client sends
// every value as a string, and an empty one for a field that the user has left blank.
func (p *Prompt) ArgumentsFrom(sent map[string]string) []byte {
	arguments := map[string]json.RawMessage{}
	for name, text := range sent {
		param := find(p.Params, func(param Param) bool { return param.Name == name })
		switch {
		case param != nil && text == "":
		case param != nil && param.Type != TypeString && json.Valid([]byte(text)):
			arguments[name] = json.RawMessage(text)
		default:
			arguments[name], _ = json.Marshal(text) // A string always encodes.
		}
	}
	encoded, _ := json.Marshal(arguments) // Each value is valid JSON.
	return encoded
}

// Render returns the text for the values of a call's parameters, by name. A parameter with no value adds nothing.
func (p *Prompt) Render(values map[string]string) string {
	var text strings.Builder
	for _, piece := range p.Text {
		text.WriteString(piece.Text)
		text.WriteString(values[piece.Param])
	}
	return text.String()
}

// Attachments returns the URIs to attach. They are not yet checked. One that has a parameter with no value is left out.
func (p *Prompt) Attachments(values map[string]string) []string {
	var uris []string
	for _, word := range p.Attach {
		if uri, isComplete := word.asURI(values); isComplete {
			uris = append(uris, uri)
		}
	}
	return uris
}

// RefuseAttachment refuses the prompt for an attachment whose URI has the scheme of no resource.
func (p *Prompt) RefuseAttachment(uri string) *Refusal {
	refusal := RefuseURI(uri)
	refusal.Rule = promptPrefix + p.Name + ".attach"
	return refusal
}

// asURI fills in a word. A parameter that stands alone is a whole URI. Any other stays within one element of the path.
func (w Word) asURI(values map[string]string) (uri string, isComplete bool) {
	var text strings.Builder
	for _, piece := range w {
		value, isGiven := values[piece.Param]
		switch {
		case piece.Param == "":
			text.WriteString(piece.Text)
		case !isGiven:
			return "", false
		case len(w) == 1:
			text.WriteString(value)
		default:
			text.WriteString(url.PathEscape(value))
		}
	}
	return text.String(), true
}

// Texts returns the text of each argument, by name, as [Prompt.Render] takes them.
func (a *Arguments) Texts() map[string]string {
	texts := map[string]string{}
	for name, value := range a.Fields {
		if value != nil {
			texts[name] = value.Text
		}
	}
	return texts
}
