package dsl

import (
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/internal/offered"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

var promptBlock = &blockType{
	name:      "prompt",
	help:      "An [MCP prompt](resources.md): a message that the user picks in the client, and fills in.",
	label:     "name",
	repeats:   true,
	blocks:    []*blockType{paramBlock},
	innerHelp: map[string]string{paramBlock.name: "A field that the user fills in: a `string`, `integer`, `number` or `bool`."},
}

var (
	promptDescription = promptBlock.text("description", "For the user. Required.")
	promptText        = promptBlock.template("text", "The message. It may hold `${param.name}`. Required.")
	promptAttach      = promptBlock.templates("attach", "URIs of resources to send with it. Each may be a parameter, or hold some.")
	promptEnabled     = promptBlock.flag("enabled", "`false` leaves it out of the build.").trueByDefault()
	promptScopes      = promptBlock.texts("scopes", `"docs:read"`, "OAuth scopes that a remote caller needs. On stdio none is checked.")
	promptRoles       = promptBlock.references("roles", "role", "A remote caller needs one of them. Without it, every caller.")
)

// maxAttachments bounds the size of a prompt's reply, since each attachment is sent whole.
const maxAttachments = 8

// decodePrompts needs the resources.
func (d *decoder) decodePrompts() {
	for _, block := range d.doc.blocksOf(promptBlock) {
		b := d.openLabeled(promptBlock, block)
		prompt := decodePrompt(b)
		if !promptEnabled.read(b) {
			continue
		}
		if b.valid() {
			checkAttachments(b, prompt.Attach)
		}
		d.policy.Prompts = append(d.policy.Prompts, prompt)
	}
}

func decodePrompt(b *body) policy.Prompt {
	b.require(promptDescription, `"What the prompt is for."`)
	params := decodeFields(b, paramBlock, decodePromptParam)
	prompt := policy.Prompt{
		Name:        b.label(),
		Description: promptDescription.read(b),
		Params:      params,
		Text:        promptText.read(b, params),
		Attach:      promptAttach.read(b, params),
		Scopes:      readScopes(b, promptScopes),
		Roles:       readRoles(b, promptRoles),
	}
	if !b.valid() {
		return prompt
	}
	if len(prompt.Text) == 0 {
		b.problems.add(b.rangeOf(promptText), "Missing text", `Give the prompt its message, as in: text = "Summarize ${param.topic}."`)
		return prompt
	}
	for _, name := range unusedInPrompt(prompt) {
		b.problems.add(b.build.Range(b.address+".param."+name), "Unused parameter "+quoted(name), "Put ${param.%s} in the text, or remove it.", name)
	}
	return prompt
}

// unusedInPrompt returns the names of the parameters that neither the text nor an attachment holds.
func unusedInPrompt(prompt policy.Prompt) []string {
	pieces := slices.Concat(prompt.Text, slices.Concat(prompt.Attach...))
	isUsed := func(name string) bool {
		return slices.ContainsFunc(pieces, func(piece policy.Piece) bool { return piece.Param == name })
	}
	return slices.DeleteFunc(paramNames(prompt.Params), isUsed)
}

func decodePromptParam(b *body) policy.Param {
	param := decodeParam(b, policy.KindPrompt)
	if param.List || param.Type == policy.TypePath || param.Type == policy.TypeObject {
		b.reportInvalid(paramType, "A user fills it in as text, so it is a string, an integer, a number or a bool. To send a file, attach a resource.")
	}
	return param
}

// checkAttachments reports a URI that no arguments could make one of the build's resources.
func checkAttachments(b *body, uris []policy.Word) {
	switch {
	case len(uris) > maxAttachments:
		b.reportInvalid(promptAttach, "A prompt has at most %d attachments.", maxAttachments)
		return
	case len(uris) > 0 && len(b.policy.Resources) == 0:
		b.reportInvalid(promptAttach, "An attachment is a file that a resource block offers, and the build has none.")
		return
	}
	for i, uri := range uris {
		if problem := attachmentProblem(b, uri); problem != "" {
			b.problems.add(b.rangeOfItem(promptAttach, i), "Invalid attachment", "%s", problem)
		}
	}
}

func attachmentProblem(b *body, uri policy.Word) string {
	if len(uri) == 1 && uri[0].Param != "" {
		return ""
	}
	var start string
	if len(uri) > 0 {
		start = uri[0].Text
	}
	resource := b.policy.ResourceOf(start)
	if resource == nil {
		return "It must be one parameter, or start with " + strings.Join(URIPrefixes(b.policy), " or ") + "."
	}
	if slices.ContainsFunc(uri, func(piece policy.Piece) bool { return strings.Contains(piece.Text, "*") }) {
		return `An attachment is one file, and takes no glob. For a "*" in a name, write "%2A".`
	}
	hasParam := slices.ContainsFunc(uri, func(piece policy.Piece) bool { return piece.Param != "" })
	// After another mistake the policy may not be whole enough to judge a call.
	if hasParam || len(b.problems) > 0 {
		return ""
	}
	layout, err := b.policy.Layout(Nowhere)
	if err != nil {
		return ""
	}
	if refusal := offered.Refusal(b.policy, layout, resource, start); refusal != nil {
		return "It would always be refused: " + refusal.Cause + "."
	}
	return ""
}
