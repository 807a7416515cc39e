package policy

import (
	"encoding/json"
	"time"
)

// An offer is a resource or a prompt. Each is served by a tool that no client can list or call,
// so it passes the same guard, and is judged by the same functions, as every other call.

// The parameters of a resource's tool. A call that has no URI lists the files.
const (
	// URIParam is the URI of the file to read.
	URIParam = "uri"
	// AfterParam is the path of the last file that an earlier page has listed.
	AfterParam = "after"
)

// An offer's tool is named by the address of its block. No tool of a policy has a dot in its name.
const (
	resourcePrefix = "resource."
	promptPrefix   = "prompt."
)

const (
	// maxOfferResult is the limit of a result that is sent whole.
	maxOfferResult = 5 * MiB
	// promptTimeout bounds the reading of all of a prompt's attachments. Each also has the limit of its resource.
	promptTimeout = time.Minute
)

// OfferTools returns the tool of each resource, and then that of each prompt. They are not among the policy's Tools.
func (p *Policy) OfferTools() []*Tool {
	var tools []*Tool
	for i := range p.Resources {
		tools = append(tools, p.ResourceTool(&p.Resources[i]))
	}
	for i := range p.Prompts {
		tools = append(tools, p.PromptTool(&p.Prompts[i]))
	}
	return tools
}

// ResourceTool returns the tool that lists and reads the files of a resource. It is live in every mode.
func (p *Policy) ResourceTool(r *Resource) *Tool {
	return &Tool{
		Name: resourcePrefix + r.Name,
		Kind: KindResource,
		Params: []Param{
			{Name: URIParam, Type: TypePath, Optional: true},
			{Name: AfterParam, Optional: true, MaxLength: MaxPathLength},
		},
		Description: r.Description,
		Roots:       []string{r.Root},
		Modes:       p.modeNames(),
		Timeout:     r.Timeout,
		MaxResult:   maxOfferResult,
		Scopes:      r.Scopes,
		Roles:       r.Roles,
		Resource:    r,
	}
}

// PromptTool returns the tool that fills in a prompt. It is live in every mode.
func (p *Policy) PromptTool(prompt *Prompt) *Tool {
	return &Tool{
		Name:        promptPrefix + prompt.Name,
		Kind:        KindPrompt,
		Params:      prompt.Params,
		Description: prompt.Description,
		Modes:       p.modeNames(),
		Timeout:     promptTimeout,
		MaxResult:   maxOfferResult,
		Scopes:      prompt.Scopes,
		Roles:       prompt.Roles,
		Prompt:      prompt,
	}
}

// OfferTool returns the one of [Policy.OfferTools] that has the name, or nil.
func (p *Policy) OfferTool(name string) *Tool {
	for _, tool := range p.OfferTools() {
		if tool.Name == name {
			return tool
		}
	}
	return nil
}

// Address returns the address of the tool's block, such as "tool.read_file" or "resource.runbooks".
func (t *Tool) Address() string {
	if t.Resource != nil || t.Prompt != nil {
		return t.Name
	}
	return "tool." + t.Name
}

// URIArguments returns the arguments with which a resource's tool reads a URI.
func URIArguments(uri string) []byte {
	encoded, _ := json.Marshal(map[string]string{URIParam: uri}) // Strings always encode.
	return encoded
}

func (p *Policy) modeNames() []string {
	names := make([]string, len(p.Modes))
	for i, mode := range p.Modes {
		names[i] = mode.Name
	}
	return names
}
