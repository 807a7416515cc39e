package serve

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// A page of resources/list that has this many files, or bytes, does not go on to the next resource.
	fullPage      = 500
	fullPageBytes = 512 << 10
	// maxLists bounds the pages that are being made. Each holds some of the guard's memory for replies while
	// it waits to list its next resource. If they held all of it, they would wait for each other until their time limit.
	maxLists = 8
)

var errBadCursor = &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "Refused (argument): the cursor is not valid. List from the start."}

func (o *offers) answerResources(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		switch request := request.(type) {
		case *mcp.ListResourcesRequest:
			return o.listResources(ctx, request)
		case *mcp.ListResourceTemplatesRequest:
			return o.listTemplates(request), nil
		case *mcp.ReadResourceRequest:
			return o.readResource(ctx, request)
		}
		return next(ctx, method, request)
	}
}

// resourcesFor returns the tools of the resources that the caller's roles allow.
func (o *offers) resourcesFor(caller guard.Caller) []*guard.Tool {
	return slices.DeleteFunc(slices.Clone(o.guarded.OffersFor(caller)), func(tool *guard.Tool) bool {
		return tool.Resource() == nil || tool.Refusal != nil
	})
}

func (o *offers) listTemplates(request *mcp.ListResourceTemplatesRequest) mcp.Result {
	var templates []*mcp.ResourceTemplate
	for _, tool := range o.resourcesFor(ExchangeOf(request).Caller) {
		resource := tool.Resource()
		templates = append(templates, &mcp.ResourceTemplate{
			Name:        resource.Name,
			Description: resource.Description,
			URITemplate: resource.URITemplate(),
		})
	}
	return privateReply(request, 0, func(out *bufio.Writer) { writeList(out, "resourceTemplates", templates, writeJSON) })
}

func (o *offers) readResource(ctx context.Context, request *mcp.ReadResourceRequest) (mcp.Result, error) {
	uri := request.Params.URI
	result, err := o.callWithURI(ctx, request, uri, guardRequestOf(request, policy.URIArguments(uri)))
	if err != nil {
		return nil, err
	}
	return privateReply(request, result.Offered.Size(), func(out *bufio.Writer) {
		writeList(out, "contents", result.Offered.Contents, writeFile)
	}), nil
}

// callWithURI passes a request to the tool of the resource that the URI belongs to.
func (o *offers) callWithURI(ctx context.Context, request mcp.Request, uri string, sent guard.Request) (guard.Result, error) {
	tool := o.guarded.OffersFor(sent.Caller).ResourceOf(uri)
	if tool == nil {
		return guard.Result{}, o.errorOfURI(request, uri, o.guarded.RefuseURI(ctx, uri, sent))
	}
	result := o.call(ctx, request, tool, sent)
	if result.IsError {
		return guard.Result{}, o.errorOfURI(request, uri, result)
	}
	return result, nil
}

func (o *offers) listResources(ctx context.Context, request *mcp.ListResourcesRequest) (mcp.Result, error) {
	caller := ExchangeOf(request).Caller
	// The names of files need the scopes too. A challenge here would stop every client that lists when it connects.
	tools := slices.DeleteFunc(o.resourcesFor(caller), func(tool *guard.Tool) bool { return tool.LacksScopes(caller) })
	var from position
	if request.Params != nil && request.Params.Cursor != "" {
		from = positionOf(request.Params.Cursor)
		first := slices.IndexFunc(tools, func(tool *guard.Tool) bool { return tool.Resource().Name == from.resource })
		if first < 0 {
			o.guarded.RecordRefusedResource(ctx, guardRequestOf(request, nil), policy.ReasonArgument)
			return nil, errBadCursor
		}
		tools = tools[first:]
	}

	ctx, cancel := ExchangeOf(request).whileAwaited(ctx)
	defer cancel()
	if err := o.lists.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer o.lists.Release(1)
	return o.listPage(ctx, request, tools, from.after)
}

// listPage lists the files of the first tool that come after the path, and goes on to the other tools until the page is full.
func (o *offers) listPage(ctx context.Context, request mcp.Request, tools []*guard.Tool, after string) (mcp.Result, error) {
	var files []*mcp.Resource
	var size int
	var nextCursor string
	for _, tool := range tools {
		resource := tool.Resource()
		if len(files) >= fullPage || size >= fullPageBytes {
			nextCursor = position{resource: resource.Name}.cursor()
			break
		}
		arguments, _ := json.Marshal(map[string]string{policy.AfterParam: after}) // Strings always encode.
		after = ""
		result := o.call(ctx, request, tool, guardRequestOf(request, arguments))
		if result.IsError {
			return nil, errorOf(result, jsonrpc.CodeInvalidParams)
		}
		size += result.Offered.Size()
		for _, file := range result.Offered.Files {
			files = append(files, &mcp.Resource{URI: file.URI, Name: file.Path, MIMEType: file.MIMEType, Size: file.Size, Description: resource.Description})
		}
		if result.Offered.HasMore {
			nextCursor = position{resource: resource.Name, after: files[len(files)-1].Name}.cursor()
			break
		}
	}
	rest := privateReply(request, size, func(out *bufio.Writer) { writeList(out, "resources", files, writeJSON) })
	rest.NextCursor = nextCursor
	return rest, nil
}

// position is where a page starts. Its cursor is not sealed, so that it works on any replica. It holds only what
// the caller has been listed, and a forged one does no more than skip files: it is compared with names, and never opened.
type position struct {
	resource string
	// after is the path of the last file that was listed, or "" at the start of the resource.
	after string
}

func (p position) cursor() string {
	return base64.RawURLEncoding.EncodeToString([]byte(p.resource + ":" + p.after))
}

// positionOf returns the zero position if the text is no cursor.
func positionOf(cursor string) position {
	decoded, err := base64.RawURLEncoding.DecodeString(cursor)
	resource, after, hasColon := strings.Cut(string(decoded), ":")
	if err != nil || !hasColon {
		return position{}
	}
	return position{resource: resource, after: after}
}
