package serve

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// codeResourceNotFound is the code of the revisions before the modern one, which has "invalid params" in its place.
const codeResourceNotFound = -32002

// Offers makes a server answer for the policy's resources and prompts. Subscriptions end when serving is done.
// It returns nil unless the policy has a resource.
type Offers func(serving context.Context, server *mcp.Server, p *policy.Policy, guarded *guard.Guard) RenewSubscriptions

// RenewSubscriptions lets a session's subscriptions go on under a token that came with no message.
// It does nothing to another user's session.
type RenewSubscriptions func(sessionID string, caller guard.Caller)

// offers answers the methods of resources and prompts. None is registered with the SDK,
// whose lists are the same for every caller, and which would refuse a URI without an audit.
type offers struct {
	policy  *policy.Policy
	guarded *guard.Guard
	watches *watches
	// lists has a unit for each page of resources/list that may be made at one time.
	lists *semaphore.Weighted
}

// capabilitiesOf advertises only the features that the policy uses.
func capabilitiesOf(p *policy.Policy) *mcp.ServerCapabilities {
	capabilities := &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}
	if len(p.Resources) > 0 {
		capabilities.Resources = &mcp.ResourceCapabilities{Subscribe: true}
	}
	if len(p.Prompts) > 0 {
		capabilities.Prompts = &mcp.PromptCapabilities{}
	}
	return capabilities
}

// AnswerOffers is [Server.Offers]. Only a generated main may name it, so that the linker
// leaves this code out of a server that has neither a resource nor a prompt.
func AnswerOffers(serving context.Context, server *mcp.Server, p *policy.Policy, guarded *guard.Guard) RenewSubscriptions {
	o := &offers{policy: p, guarded: guarded, lists: semaphore.NewWeighted(maxLists)}
	if len(p.Prompts) > 0 {
		server.AddReceivingMiddleware(o.answerPrompts)
	}
	if len(p.Resources) == 0 {
		return nil
	}
	o.watches = newWatches(serving, server, guarded)
	// answerSubscriptions runs before the other two, since any request renews its session's subscriptions.
	server.AddReceivingMiddleware(o.answerSubscriptions, o.answerResources)
	return o.watches.renewByID
}

// call passes a request to an offer's tool. If the token lacks a scope, it tells the transport which to ask for.
func (o *offers) call(ctx context.Context, request mcp.Request, tool *guard.Tool, sent guard.Request) guard.Result {
	exchange := ExchangeOf(request)
	ctx, cancel := exchange.whileAwaited(ctx)
	defer cancel()
	result := tool.Call(ctx, sent)
	switch {
	case tool.LacksScopes(exchange.Caller):
		exchange.attach(attachment{neededScopes: tool.Scopes()})
	case result.Offered != nil && result.Offered.NeededScopes != nil:
		// A client may ask for a new token with only the scopes that it is told.
		exchange.attach(attachment{neededScopes: union(tool.Scopes(), result.Offered.NeededScopes)})
	}
	return result
}

// guardRequestOf returns what the guard is told of a request.
func guardRequestOf(request mcp.Request, arguments []byte) guard.Request {
	exchange := ExchangeOf(request)
	return guard.Request{
		Arguments:     arguments,
		Caller:        exchange.Caller,
		TraceParent:   cmp.Or(exchange.Traceparent(), request.GetExtra().Header.Get("Traceparent")),
		AfterDelivery: exchange.afterDelivery,
	}
}

// errorOf returns the JSON-RPC error for a call that was refused or has failed. code is
// for one that asked for the wrong thing. Any other gets the code of an internal error.
func errorOf(result guard.Result, code int64) *jsonrpc.Error {
	switch result.Reason() {
	case policy.ReasonPath, policy.ReasonArgument, policy.ReasonScope, policy.ReasonMode:
	default:
		if result.Offered == nil || !result.Offered.IsMissing {
			code = jsonrpc.CodeInternalError
		}
	}
	return &jsonrpc.Error{Code: code, Message: result.Text}
}

// errorOfURI is errorOf for a request that names a resource's file.
func (o *offers) errorOfURI(request mcp.Request, uri string, result guard.Result) *jsonrpc.Error {
	var notFound int64 = codeResourceNotFound
	if ExchangeOf(request).IsModern() {
		notFound = jsonrpc.CodeInvalidParams
	}
	problem := errorOf(result, notFound)
	problem.Data, _ = json.Marshal(map[string]string{"uri": cutEcho(o.guarded.Blank(uri))}) // Strings always encode.
	return problem
}

// reply attaches the members of a result to the request's exchange, and returns the rest of the result.
func reply(request mcp.Request, size int, encode func(out *bufio.Writer)) *strippedResult {
	exchange := ExchangeOf(request)
	exchange.attach(attachment{size: size, encode: encode})
	rest := &strippedResult{}
	if exchange.IsModern() {
		rest.ResultType = "complete"
	}
	return rest
}

// privateReply is reply for a result that says how it may be cached. It is for this caller only, and is stale at once.
func privateReply(request mcp.Request, size int, encode func(out *bufio.Writer)) *strippedResult {
	rest := reply(request, size, encode)
	if ExchangeOf(request).IsModern() {
		rest.Cacheable = &mcp.Cacheable{CacheScope: "private"}
	}
	return rest
}

// writeList writes a member whose value is an array.
func writeList[T any](out *bufio.Writer, name string, items []T, writeItem func(*bufio.Writer, T)) {
	out.WriteString(`"` + name + `":[`)
	for i, item := range items {
		if i > 0 {
			out.WriteString(",")
		}
		writeItem(out, item)
	}
	out.WriteString("]")
}

// writeFile writes the contents of a resource.
func writeFile(out *bufio.Writer, content guard.Content) {
	out.WriteString(`{"uri":`)
	writeString(out, content.URI)
	out.WriteString(",")
	if content.IsText {
		out.WriteString(`"mimeType":`)
		writeString(out, content.MIMEType)
		out.WriteString(`,"text":`)
		writeString(out, content.Text)
	} else {
		writeMedia(out, &content.Media, "blob")
	}
	out.WriteString("}")
}

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}
