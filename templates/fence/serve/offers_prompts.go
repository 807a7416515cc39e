package serve

import (
	"bufio"
	"context"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// modelImageTypes are those that models take as images. Their APIs reject a conversation that holds another.
var modelImageTypes = []string{"image/gif", "image/jpeg", "image/png", "image/webp"}

func (o *offers) answerPrompts(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		switch request := request.(type) {
		case *mcp.ListPromptsRequest:
			return o.listPrompts(request), nil
		case *mcp.GetPromptRequest:
			return o.getPrompt(ctx, request)
		}
		return next(ctx, method, request)
	}
}

// listPrompts lists the prompts that the caller's roles allow, all on one page.
func (o *offers) listPrompts(request *mcp.ListPromptsRequest) mcp.Result {
	var prompts []*mcp.Prompt
	for _, tool := range o.guarded.OffersFor(ExchangeOf(request).Caller) {
		if tool.Prompt() != nil && tool.Refusal == nil {
			prompts = append(prompts, declarePrompt(tool.Prompt()))
		}
	}
	return privateReply(request, 0, func(out *bufio.Writer) { writeList(out, "prompts", prompts, writeJSON) })
}

func declarePrompt(prompt *policy.Prompt) *mcp.Prompt {
	declared := &mcp.Prompt{Name: prompt.Name, Description: prompt.Description}
	for _, param := range prompt.Params {
		declared.Arguments = append(declared.Arguments, &mcp.PromptArgument{
			Name:        param.Name,
			Description: param.Description,
			Required:    param.Required(),
		})
	}
	return declared
}

func (o *offers) getPrompt(ctx context.Context, request *mcp.GetPromptRequest) (mcp.Result, error) {
	name := request.Params.Name
	tool := o.guarded.OffersFor(ExchangeOf(request).Caller).Prompt(name)
	if tool == nil {
		o.guarded.RecordUnknown(ctx, "prompt."+name, guardRequestOf(request, nil))
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("unknown prompt %q", o.guarded.Blank(name))}
	}
	prompt := tool.Prompt()
	result := o.call(ctx, request, tool, guardRequestOf(request, prompt.ArgumentsFrom(request.Params.Arguments)))
	if result.IsError {
		return nil, errorOf(result, jsonrpc.CodeInvalidParams)
	}
	return reply(request, result.Offered.Size(), func(out *bufio.Writer) { writePrompt(out, prompt, result.Offered) }), nil
}

// writePrompt writes a message for each attachment, and then one for the text. Models do better if the task comes last.
func writePrompt(out *bufio.Writer, prompt *policy.Prompt, filled *guard.Offered) {
	if prompt.Description != "" {
		out.WriteString(`"description":`)
		writeString(out, prompt.Description)
		out.WriteString(",")
	}
	out.WriteString(`"messages":[`)
	for _, content := range filled.Contents {
		out.WriteString(`{"role":"user","content":{`)
		if slices.Contains(modelImageTypes, content.MIMEType) {
			out.WriteString(`"type":"image",`)
			writeMedia(out, &content.Media, "data")
		} else {
			out.WriteString(`"type":"resource","resource":`)
			writeFile(out, content)
		}
		out.WriteString("}},")
	}
	out.WriteString(`{"role":"user","content":{"type":"text","text":`)
	writeString(out, filled.Text)
	out.WriteString("}}]")
}
